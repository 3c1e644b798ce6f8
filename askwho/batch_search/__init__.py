"""Routing many questions from a file to a file, as `askwho run` does."""
