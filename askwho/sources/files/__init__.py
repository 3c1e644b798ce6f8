"""Finds and unpacks files, and reads containers such as CSV and XML without knowing what their rows mean."""

from pathlib import Path

from askwho.sources.files import csv_file, jsonl_file, parquet_file

TABLE_FILES = {
    ".parquet": parquet_file,
    ".csv": csv_file,
    ".tsv": csv_file,
    ".jsonl": jsonl_file,
    ".ndjson": jsonl_file,
}


def side_path(posts_path: Path, table: str) -> Path:
    """Return the path of a side table: the people of posts.parquet are in posts.people.parquet."""
    return posts_path.with_name(f"{posts_path.stem}.{table}{posts_path.suffix}")
