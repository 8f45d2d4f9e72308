import os
import sys
from collections.abc import Iterable, Iterator, Sized
from typing import NoReturn

from tqdm import tqdm


def progress(label: str | None, total: int | None = None, done: int = 0) -> tqdm[NoReturn]:
    """A bar on standard error: on the first process only, and redrawn rarely in a log file."""
    return tqdm(
        desc=label,
        total=total,
        initial=done,
        mininterval=0.2 if sys.stderr.isatty() else 20,
        maxinterval=60,
        dynamic_ncols=True,
        disable=label is None or os.environ.get("RANK", "0") != "0",
    )


def tracked[T](label: str | None, items: Iterable[T]) -> Iterator[T]:
    with progress(label, len(items) if isinstance(items, Sized) else None) as bar:
        for item in items:
            yield item
            bar.update()
