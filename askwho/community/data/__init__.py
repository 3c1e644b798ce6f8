"""A community's posts as arrays, and the structures that say what was known of them at any time."""
