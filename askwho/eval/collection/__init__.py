"""Evaluation on one's own test collection: topics, graded judgements and pools to re-rank."""
