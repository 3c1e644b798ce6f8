"""Sharing questions out among people, within their limits."""
