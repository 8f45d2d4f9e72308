import os
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(
    label: str | None, items: Iterable[T] | None = None, total: int | None = None
) -> "tqdm[T]":
    """A bar on standard error: on the first process only, and redrawn rarely in a log file."""
    return tqdm(
        items,  # type: ignore[arg-type]
        desc=label,
        total=total,
        mininterval=0.2 if sys.stderr.isatty() else 20,
        maxinterval=60,
        dynamic_ncols=True,
        disable=label is None or os.environ.get("RANK", "0") != "0",
    )
