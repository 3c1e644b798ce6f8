"""A saved model's folder: its files, their migration from format 1, and the cache of its weights."""
