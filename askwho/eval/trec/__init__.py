"""TREC run, qrels and topic files, and scoring by the rules of trec_eval."""
