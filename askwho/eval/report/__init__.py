"""The presentation of evaluation results: a text table, and an HTML page with charts."""
