"""Reading what users saved, and writing so that a kill leaves the old file or the new one."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oprover.errors import UserError


def read_text(path: Path) -> str:
    """The file exactly: with its byte-order mark and its line ends."""
    try:
        return path.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 (at byte {error.start}): save it as UTF-8") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields the place to write a file or a folder that then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        yield draft
        if draft.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            flush(draft)
        draft.replace(path)
    finally:
        if draft.is_file():
            draft.unlink()


def flush(path: Path) -> None:
    """Returns once a file or a folder's list is on the disk. A full disk may only show here."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keeps other processes out of a folder."""
    from filelock import FileLock, Timeout  # Slow to import.

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise UserError(f"another process is working on {folder}") from None
    with held:
        yield


def is_stream(path: Path) -> bool:
    """Such as a pipe or /dev/stdout, which must be written to and not replaced."""
    return path.exists() and not path.is_file()


def write_text(path: Path, text: str) -> None:
    if is_stream(path):
        path.write_bytes(text.encode())
        return
    with replacing(path.resolve()) as draft:
        draft.write_bytes(text.encode())
        if path.exists():
            shutil.copymode(path, draft)


def write_versioned(path: Path, version: int, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": version, **content}, indent=2) + "\n")


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    return _parse_versioned(path, version, path.read_bytes())


def write_rows(path: Path, version: int, rows: Iterable[dict[str, Any]]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(_line(version, row) for row in rows)


def append_row(path: Path, version: int, row: dict[str, Any]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(_line(version, row))


def read_rows(path: Path, version: int, whole_lines_only: bool = False) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line in file:
            if line.endswith(b"\n") or not whole_lines_only:
                yield _parse_versioned(path, version, line)


def _line(version: int, row: dict[str, Any]) -> str:
    return json.dumps({"format": version, **row}, ensure_ascii=False) + "\n"


def _parse_versioned(path: Path, version: int, text: bytes) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(text)
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error
    if (found := content.pop("format", None)) != version:
        raise UserError(f"{path} has format {found}; this release of OProver reads {version}")
    return content


def has_files(folder: Path) -> bool:
    """Locks and drafts do not count."""
    return folder.exists() and any(path.name[0] != "." for path in folder.iterdir())
