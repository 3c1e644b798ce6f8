"""Zulip. `posts` maps the messages of one topic to rows, and `export` reads saved JSON."""
