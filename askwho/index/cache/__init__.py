"""Arrays and models on disk. They are derived from the facts, so they have no format version to migrate."""
