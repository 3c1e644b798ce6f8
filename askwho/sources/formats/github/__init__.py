"""GitHub. `posts` maps one post to a row, for saved JSON (`export`), pulls (`connector`) and live events
(`webhook`). `channels` writes to GitHub, and `api` and `discussions` make the requests.
"""
