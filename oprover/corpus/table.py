"""One append-only table: Parquet files of one schema, read as a whole or a row at a time."""

import dataclasses
import typing
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache
from pydantic import TypeAdapter

from oprover.corpus.keys import KeyIndex, Positions, keys_of
from oprover.corpus.rows import Row

# Small, because looking one row up reads its whole group.
_GROUP_BYTES = 512 << 10
_CACHED_BYTES = 128 << 20
_SCALARS = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class Part(NamedTuple):
    path: str
    rows: int


class Table[R: Row]:
    """A row's position is its number in the order of adding, and never changes."""

    def __init__(self, root: Path, name: str, kind: type[R]) -> None:
        self.name, self.kind = name, kind
        self.parts: list[Part] = []
        self._root = root
        self._ids = KeyIndex()
        self._id_column = pa.array([], pa.large_string())
        self._files: LRUCache[int, Any] = LRUCache(64)
        self._groups: LRUCache[object, Any] = LRUCache(_CACHED_BYTES, lambda t: min(t.nbytes, 1e8))

    def __len__(self) -> int:
        return sum(part.rows for part in self.parts)

    def __iter__(self) -> Iterator[R]:
        return self.rows()

    def rows(self, start: int = 0) -> Iterator[R]:
        for batch in self.batches(start):
            yield from self.decode(batch)

    def batches(self, start: int = 0, columns: Sequence[str] | None = None) -> Iterator[Any]:
        for path, rows in list(self.parts):
            if start < rows:
                file = pq.ParquetFile(self._root / path)
                size = file.metadata.row_group(0).num_rows * 8
                for batch in file.iter_batches(size, columns=columns, use_threads=False):
                    if start < len(batch):
                        yield batch.slice(start)
                    start = max(0, start - len(batch))
            else:
                start -= rows

    def column(self, name: str, start: int = 0) -> Any:
        chunks = [batch[name] for batch in self.batches(start, [name])]
        return pa.chunked_array(chunks, schema_of(self.kind).field(name).type)

    def find(self, ids: Sequence[str]) -> Positions:
        """-1 for an id that it lacks."""
        if new := [keys_of(b["id"].to_pylist()) for b in self.batches(len(self._ids), ["id"])]:
            self._ids.add(np.concatenate(new))
        return self._ids.find(keys_of(ids))

    def ids(self, positions: Positions) -> list[str]:
        """Much faster than `take` for rows far apart, since it keeps that column in memory."""
        if not len(positions):
            return []
        if len(self._id_column) < len(self):
            new = self.column("id", len(self._id_column)).cast(pa.large_string())
            self._id_column = pa.concat_arrays([self._id_column, *new.chunks])
        return list(self._id_column.take(positions).to_pylist())

    def get(self, ids: Sequence[str]) -> list[R]:
        if (positions := self.find(ids)).min(initial=0) < 0:
            raise KeyError(ids[int(positions.argmin())])
        return self.take(positions.tolist())

    def take(self, positions: Sequence[int]) -> list[R]:
        starts = [0, *accumulate(part.rows for part in self.parts)]
        groups: dict[tuple[int, int], dict[int, int]] = {}
        for position in sorted(set(positions)):
            part = bisect_right(starts, position) - 1
            group, row = divmod(position - starts[part], self._file(part)[1])
            groups.setdefault((part, group), {})[position] = row
        found: dict[int, R] = {}
        for (part, group), rows in groups.items():
            if (table := self._groups.get((part, group))) is None:
                table = self._file(part)[0].read_row_group(group, use_threads=False)
                self._groups[part, group] = table
            found |= zip(rows, self.decode(table.take(list(rows.values()))), strict=True)
        return [found[position] for position in positions]

    def unseen(self, rows: Sequence[R]) -> list[R]:
        """The first row of each id that the table lacks."""
        first: dict[str, R] = {}
        for row in rows:
            first.setdefault(row.id, row)
        known = (self.find(list(first)) >= 0).tolist() if first else []
        return [row for row, is_known in zip(first.values(), known, strict=True) if not is_known]

    def decode(self, batch: Any) -> list[R]:
        return self._adapter.validate_python(batch.to_pylist())

    def write(self, rows: Sequence[R], file: Path) -> None:
        table = pa.Table.from_pylist(self._adapter.dump_python(list(rows)), schema_of(self.kind))
        size = max(1, _GROUP_BYTES * len(table) // table.nbytes)
        pq.write_table(table, file, row_group_size=size, compression="zstd", write_statistics=False)

    def _file(self, part: int) -> tuple[Any, int]:
        """With the number of rows in each of its groups."""
        if part not in self._files:
            file = pq.ParquetFile(self._root / self.parts[part].path)
            self._files[part] = file, file.metadata.row_group(0).num_rows
        opened: tuple[Any, int] = self._files[part]
        return opened

    @cached_property
    def _adapter(self) -> TypeAdapter[list[R]]:
        return TypeAdapter(list[self.kind])  # type: ignore[name-defined]


def schema_of(kind: Any) -> Any:
    return pa.schema([(field.name, _arrow_type(field.type)) for field in dataclasses.fields(kind)])


def _arrow_type(hint: Any) -> Any:
    if dataclasses.is_dataclass(hint):
        return pa.struct(schema_of(hint))
    if arguments := typing.get_args(hint):
        inner = _arrow_type(arguments[0])
        return pa.list_(inner) if typing.get_origin(hint) is tuple else inner
    return _SCALARS.get(hint, pa.string())
