"""The facts of a community, in SQLite: its posts with their text, its people, limits and assignments.

Everything else in an index's folder is a cache that can be rebuilt from them. docs/storage.md has the schema.
"""
