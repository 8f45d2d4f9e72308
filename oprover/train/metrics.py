"""A stage's metrics on disk: a JSON line for each step. Reading them needs no torch."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from oprover.files import append_row, read_rows, write_rows

FORMAT = 1

type Metrics = dict[str, float]


def read_metrics(path: Path) -> Iterator[Metrics]:
    return read_rows(path, FORMAT, whole_lines_only=True)


def write_metrics(path: Path, rows: Iterable[Metrics]) -> None:
    write_rows(path, FORMAT, rows)


def append_metrics(path: Path, row: Metrics) -> None:
    append_row(path, FORMAT, row)
