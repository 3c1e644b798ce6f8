"""Discourse. `posts` maps one post to a row, for saved JSON (`export`), live events (`webhook`) and the API
(`connector`). `channels` writes to a forum, and `api` is the client that it shares with the connector.
"""
