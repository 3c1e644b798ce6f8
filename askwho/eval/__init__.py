"""Offline evaluation: test sets, protocols, metrics, significance tests, TREC files and the report.

`experiment.evaluate` is the entry point. It builds a `TestSet`, ranks people for each test question, and
returns an `Evaluation`.
"""
