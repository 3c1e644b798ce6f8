"""Lucene as a method and as a first stage, and the export of profiles for pyserini."""
