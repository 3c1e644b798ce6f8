"""Signals that several methods use: personalised PageRank, and nearest neighbours in topic space."""
