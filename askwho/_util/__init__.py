"""Small helpers that know nothing of questions or people."""
