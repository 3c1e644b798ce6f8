"""Jira. `posts` maps one issue or comment to a row, for both REST JSON (`export`) and CSV (`csv_export`)."""
