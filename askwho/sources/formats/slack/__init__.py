"""Slack. `posts` maps one message to a row, and `export` reads the files of a workspace export."""
