"""Text analysis: tokenizing, case folding, stop words and stemming."""
