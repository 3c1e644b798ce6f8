"""The file that `askwho run --assign` writes. It keeps its earlier assignments until it is moved away."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from askwho.errors import InputError
from askwho.eval.lists import Listed, is_table, table_of, write_as_run
from askwho.eval.trec import decode_id, read_run
from askwho.retrieval.backlog import Waiting
from askwho.sources import write_table
from askwho.sources.files import TABLE_FILES
from askwho.sources.files.file import File

# From a question's id to the people who were assigned it in earlier runs.
Earlier = Callable[[str], Collection[str]]


def write_assignments(
    path: str, questions: Sequence[Waiting], new: Mapping[str, Listed], method: str, at: str, earlier: Earlier
) -> int:
    """Write new assignments, made at the ISO time `at`, after those that the file holds.

    Anything else in the file is replaced. Returns how many earlier assignments it keeps.
    """
    if is_table(path):
        table = table_of(path, questions, new.values()).with_columns(assigned_at=pl.lit(at))
        kept = _rows_in(Path(path), table.schema)
        kept = kept.filter(
            pl.Series(
                [who in earlier(id) for id, who in kept.select("question_id", "person").rows()],
                dtype=pl.Boolean,
            )
        )
        write_table(pl.concat([kept, table]), path)
        return len(kept)
    lists: dict[str, list[str]] = {}
    for question, person in _pairs_in_run(path):
        if person in earlier(question):
            lists.setdefault(question, []).append(person)
    count = sum(map(len, lists.values()))
    for question, people in new.items():
        lists.setdefault(question, []).extend(person.id for person in people)
    write_as_run(path, list(lists), lists.values(), method)
    return count


def _rows_in(path: Path, schema: pl.Schema) -> pl.DataFrame:
    """The file's rows, or none if it is missing or is no table with these columns."""
    with suppress(InputError, OSError, pl.exceptions.PolarsError):
        reader = TABLE_FILES[path.suffix.lower()]
        rows = reader.read_rows(File(path, str(path)), lambda header: dict(zip(header, header, strict=True)))
        frame = rows.frame
        if schema["reasons"] == pl.List and frame.schema.get("reasons") == pl.String:
            frame = frame.with_columns(pl.col("reasons").str.json_decode(schema["reasons"]))
        # The first release wrote no time.
        frame = frame.with_columns(assigned_at=frame.get_column("assigned_at", default=None))
        return frame.select(schema.names()).cast(schema)
    return pl.DataFrame(schema=schema)


def _pairs_in_run(path: str) -> list[tuple[str, str]]:
    """The questions and people of a TREC run, or none if the file is missing or is no run."""
    with suppress(InputError):
        return [(decode_id(question), decode_id(person)) for question, person, _ in read_run(path).rows()]
    return []
