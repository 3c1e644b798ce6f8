"""The HTTP service: a JSON API, webhooks, notifications and a web page over one index.

Requests and background work all run on one event loop, and no transaction spans an `await`. A request
therefore never sees another one half done. Start reading at `app.make_app`.
"""
