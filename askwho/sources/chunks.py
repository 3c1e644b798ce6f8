"""Works on large Polars tables without copying them.

Polars keeps a column as a list of chunks, such as one for each row group of a Parquet file. `select`, `drop`
and `filter` share a frame's text if all its columns are cut at the same rows, and otherwise copy all of it.
A chunk is freed when nothing refers to any of its rows.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

# A step that makes temporary columns takes this many rows at a time.
SLICE_ROWS = 250_000


def aligned(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the frame with all its columns cut into chunks at the same rows. No value is copied."""
    if max(frame.n_chunks("all"), default=1) == 1 or frame.is_empty():
        return frame
    cuts = sorted({0}.union(*(accumulate(column.chunk_lengths()) for column in frame)))
    lengths = [end - start for start, end in pairwise(cuts)]
    return pl.DataFrame(
        [
            column
            if column.chunk_lengths() == lengths
            else pl.concat([column[start:end] for start, end in pairwise(cuts)], rechunk=False)
            for column in frame
        ]
    )


def rows_sharing_a_hash(column: pl.Series) -> pl.Series:
    """Return the numbers, in order, of the rows whose value has the same hash as another row's.

    They include every repeated value. Sorting hashes takes a fifth of the memory of a hash table of strings.
    """
    hashes = np.empty(len(column), np.uint64)
    starts = range(0, len(column), SLICE_ROWS)
    for start in starts:
        hashes[start : start + SLICE_ROWS] = column.slice(start, SLICE_ROWS).hash().to_numpy()
    hashes.sort()
    shared = hashes[1:][hashes[1:] == hashes[:-1]]
    del hashes
    if not len(shared):
        return pl.Series(dtype=pl.UInt32)
    return column.hash().is_in(pl.Series(shared).implode()).arg_true()


def copy_of_rows(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Return the rows with these numbers as a frame that keeps none of `frame` in memory."""
    parts = [pl.DataFrame(schema=frame.schema)]
    for start in range(0, frame.height, SLICE_ROWS):
        within = rows.filter(rows.is_between(start, start + SLICE_ROWS, closed="left")).sort() - start
        # The values pass through Python, because selected rows share the text buffers of the whole.
        values = frame.slice(start, SLICE_ROWS)[within].to_dict(as_series=False)
        parts.append(pl.DataFrame(values, frame.schema))
    return pl.concat(parts, rechunk=True)[rows.arg_sort().arg_sort()]


def with_values_at(column: pl.Series, rows: pl.Series, values: pl.Series) -> pl.Series:
    """Return the column with new values at these row numbers. Slices without any are not copied."""
    parts = [column.clear()]
    for start in range(0, len(column), SLICE_ROWS):
        part = column.slice(start, SLICE_ROWS)
        if (within := rows.is_between(start, start + SLICE_ROWS, closed="left")).any():
            positions = np.arange(len(part))
            positions[(rows.filter(within) - start).to_numpy()] = len(part) + np.arange(int(within.sum()))
            # Gathering from one chunk shares its text.
            part = pl.concat([part, values.filter(within)], rechunk=True)[positions]
        parts.append(part)
    return pl.concat(parts, rechunk=False)


def reorder_in_place(frame: pl.DataFrame, order: pl.Series) -> None:
    """Put a frame's rows in the order of these row numbers, one column at a time.

    If nothing else refers to the columns, each is freed before the next is copied.
    """
    for index, name in enumerate(frame.columns):
        # Gathering would copy the text of a column that has several chunks, and fill a column of nulls.
        if frame[name].count():
            frame.replace_column(index, frame[name].rechunk())
            frame.replace_column(index, frame[name].gather(order))
        else:
            frame.replace_column(index, frame[name].clear(frame.height))


def drain(frame: pl.DataFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Yield a frame in slices, and let go of each chunk once its last row has been yielded.

    Args:
        frame: The table, which is left without columns. Its memory is freed only if no other frame or
            series refers to it.
        rows: The number of rows in a slice.
    """
    rest = pl.DataFrame([frame.drop_in_place(name) for name in frame.columns])
    while rest.height:
        part, rest = rest.head(rows), rest.slice(rows)
        yield part
