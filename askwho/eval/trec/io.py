"""TREC run and qrels files."""

import io
import lzma
import math
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

import numpy as np
import polars as pl

from askwho.errors import InputError
from askwho.eval.trec.run import Run
from askwho.sources.files.archives import allowed_size, too_large
from askwho.sources.files.compression import decompressing
from askwho.sources.rows import one_line

_UNSAFE = re.compile(r"[\s%\x00-\x1f\ufeff]")
_PIECE_SIZE = 2**20
_LINES_PER_BLOCK = 250_000


def file_name(method: str) -> str:
    """Return a method's name with the characters that a file's name cannot hold percent-encoded."""
    return quote(method, safe=" +,=()@")


def encode_id(text: str) -> str:
    """Percent-encode whitespace, control characters and `%`, so that an id is one field of a line."""
    if not text:
        raise InputError("an empty id cannot be written to a TREC file: give every question and person an id")
    return _UNSAFE.sub(lambda match: quote(match[0], safe=""), text)


def decode_id(field: str) -> str:
    """Reverse `encode_id`."""
    return unquote(field)


def write_run(path: str | Path, question_ids: Iterable[str], run: Run, tag: str) -> None:
    """Write a TREC run file.

    The scores count down from the depth, unless the run has the method's own. trec_eval sorts by score as
    a 32-bit float, so those can become ties there and change the order.

    Args:
        path: The file to write.
        question_ids: The id of the question for each of the run's lists.
        run: The ranked lists.
        tag: The run's name, for the last field of each line.
    """
    questions = pl.Series([f"{encode_id(question)} Q0" for question in question_ids], dtype=pl.String)
    people = pl.Series([encode_id(person) for person in run.people], dtype=pl.String)
    if len(questions) != len(run.lists):
        raise InputError(f"{path}: {len(run.lists)} lists for {len(questions)} questions: give one list each")
    step = max(_LINES_PER_BLOCK // max(run.depth, 1), 1)
    tag = encode_id(tag)
    # The fields that depend on the rank alone are formatted once.
    endings = pl.Series([f"{place + 1} {run.depth - place} {tag}" for place in range(run.depth)])
    with open_output(path) as file:
        for start in range(0, len(questions), step):
            block = run.lists[start : start + step]
            is_listed = block >= 0
            grids: Iterable[np.ndarray] = np.indices(block.shape, np.uint32)
            rows, places = (grid[is_listed] for grid in grids)
            lines = pl.DataFrame({"question": questions[start + rows], "person": people[block[is_listed]]})
            if run.scores is None:
                lines = lines.with_columns(ending=endings[places])
            else:
                scores = run.scores[start + rows, places]
                lines = lines.with_columns(rank=places + 1, score=scores, tag=pl.lit(tag))
            lines.write_csv(file, separator=" ", include_header=False, quote_style="never")


def write_qrels(
    path: str | Path, question_ids: Iterable[str], answerers: Sequence[Mapping[str, object]]
) -> None:
    """Write a TREC qrels file, in which each question's true answerers have relevance 1."""
    lines = (
        f"{encode_id(question)} 0 {encode_id(person)} 1\n"
        for question, true in zip(question_ids, answerers, strict=True)
        for person in true
    )
    with open_output(path) as file:
        file.write("".join(lines).encode())


def read_run(path: str | Path) -> pl.DataFrame:
    """Read a run file into the columns question, person and score. As in trec_eval, ids are not decoded."""
    # trec_eval ignores whatever follows the sixth field.
    return _read_fields(path, "QUESTION Q0 PERSON RANK SCORE TAG", "score", pl.Float64, more_allowed=True)


def read_qrels(path: str | Path) -> pl.DataFrame:
    """Read a qrels file into the columns question, person and relevance."""
    return _read_fields(path, "QUESTION 0 PERSON RELEVANCE", "relevance", pl.Int64, more_allowed=False)


def read_text(path: str | Path) -> str:
    """Read a UTF-8 file, which may be compressed, or raise an `InputError` that says why it cannot be."""
    with open_input(path) as (stream, is_compressed):
        limit = allowed_size(Path(path)) if is_compressed else math.inf
        content = io.BytesIO()
        while piece := stream.read(_PIECE_SIZE):
            content.write(piece)
            if content.tell() > limit:
                raise too_large(str(path))
    content.seek(0)
    try:
        return io.TextIOWrapper(content, encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}, byte {error.start}: not UTF-8 text: save it unpacked, as UTF-8") from None


@contextmanager
def open_input(path: str | Path) -> Iterator[tuple[BinaryIO, bool]]:
    """Yield a file's uncompressed bytes, and whether it is compressed. A failure becomes an `InputError`."""
    try:
        with open(path, "rb") as file:
            stream = decompressing(file, str(path))
            yield stream, stream is not file
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path}: cannot be read ({error.strerror}): check the path") from None
        raise InputError(f"{path}: cannot be unpacked ({one_line(error)}): download it again") from None


@contextmanager
def open_output(path: str | Path) -> Iterator[BinaryIO]:
    """Open a file for writing bytes, creating its folder. A failure becomes an `InputError`."""
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb") as file:
            yield file
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}): choose another --out"
        ) from None


def _read_fields(
    path: str | Path, layout: str, value: str, dtype: type[pl.DataType], more_allowed: bool
) -> pl.DataFrame:
    """Parse lines of the fields named in `layout`, keeping question, person and the number `value`."""
    names = layout.lower().split()
    fields = pl.col("text").str.extract_all(r"[^ \t]+")
    rows = (
        pl.LazyFrame({"text": read_text(path).split("\n")})
        .with_row_index("line", offset=1)
        .select("line", fields=fields)
        .select(
            "line",
            width=pl.col("fields").list.len(),
            **{
                name: pl.col("fields").list.get(names.index(name), null_on_oob=True)
                for name in ("question", "person", value)
            },
        )
        .filter(pl.col("question") != "#")  # also drops blank lines, whose first field is null
        .collect(engine="streaming")
    )
    if rows.is_empty():
        raise InputError(f"{path}: the file is empty: write lines of {layout}")

    def refuse(wrong: pl.Expr, problem: str) -> None:
        for row in rows.filter(wrong).head(1).iter_rows(named=True):
            raise InputError(f"{path}, line {row['line']}: {problem.format(**row)}")

    width, number = pl.col("width"), pl.col(value).cast(dtype, strict=False)
    refuse(
        width < len(names) if more_allowed else width != len(names),
        f"{{width}} fields where {len(names)} are needed: write {layout}, with spaces between",
    )
    refuse(
        number.is_null() | number.cast(pl.Float64).is_nan(),
        f"the {value} is {{{value}!r}}: write a number such as {'1' if dtype == pl.Int64 else '0.5'}",
    )
    refuse(
        ~pl.col("person").is_first_distinct().over("question"),
        "{person} appears twice for question {question}: keep one of the lines",
    )
    return rows.select("question", "person", number)
