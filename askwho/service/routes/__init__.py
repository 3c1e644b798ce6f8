"""The routes of the JSON API, with a module for each view of the page.

A route's docstring is its description in Swagger UI. Every route is `async`, because FastAPI would
run a plain function on another thread.
"""
