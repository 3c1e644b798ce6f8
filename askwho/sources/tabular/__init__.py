"""Interprets any table of posts: what its columns mean, which rows are replies, and each value's type."""
