"""A write-through cache of the rows that fill an empty store, so that indexing need not read them back."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from askwho.store.schema import Changes, Row, Table

_TIME = attrgetter("created_at")


class WrittenRows:
    """Rows in the order of writing. It holds the whole store while `count` is the store's last change."""

    def __init__(self) -> None:
        self.count = 0
        self._rows: Changes = defaultdict(list)
        self._by_time: Changes = {}

    def add(self, table: Table, rows: Sequence[Row]) -> None:
        """Keep rows that have just been written under new ids."""
        self.count += len(rows)
        self._rows[table] += rows
        self._by_time.pop(table, None)

    def between(self, table: Table, start: int, end: int) -> list[Row]:
        """Return what `Facts.scan_by_time` would read."""
        if table not in self._by_time:
            dated = [row for row in self._rows[table] if row.created_at is not None and not row.absent]
            self._by_time[table] = sorted(dated, key=_TIME)
        rows = self._by_time[table]
        return rows[bisect_left(rows, start, key=_TIME) : bisect_left(rows, end, key=_TIME)]
