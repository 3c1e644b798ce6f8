"""Experiments on a task: configuration, train and test splits, metrics and results."""
