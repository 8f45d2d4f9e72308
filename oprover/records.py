"""Rows of users' files and of hub datasets, streamed. A bad row is handed on with its fault."""

import glob
import json
import re
from collections.abc import Callable, Iterator, Mapping
from compression import gzip, zstd
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from lean_repl import normalize
from oprover.errors import UserError

DOCUMENTS = (".lean", ".md", ".txt")
TABLES = (".jsonl", ".ndjson", ".json", ".parquet")
MAX_ROW_BYTES = 16 << 20

_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".zst": zstd.open}
_HUB_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*")
_NOT_DATA = re.compile(r"(?i)readme\.md|lakefile\.lean|lake-manifest\.json|dataset_infos?\.json")
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


@dataclass(frozen=True)
class Record:
    file: str
    line: int
    """In a JSON array, a Parquet file or a hub dataset: the number of the row."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """By names in lower case. A document is one row, with the field `text`."""
    fault: str = ""


@dataclass(frozen=True)
class Input:
    """A file, a folder, a pattern or a hub dataset."""

    name: str
    files: tuple[Path, ...] = ()
    config: str | None = None
    split: str = "train"

    @classmethod
    def named(cls, name: str, config: str | None = None, split: str = "train") -> Input:
        path = Path(name).expanduser()
        if path.exists() and not path.is_dir():
            if suffix(path) not in TABLES + DOCUMENTS:
                raise UserError(f"{name}: expected a file of {', '.join(TABLES + DOCUMENTS)}")
            return cls(name, (path,))
        found = files_at(path)
        corpora = {file.parent for file in found if _is_manifest(file) and path.is_dir()}
        found = [
            file
            for file in found
            if not _NOT_DATA.fullmatch(file.name) and corpora.isdisjoint(file.parents)
        ]
        # Beside rows or Lean, prose is only about them.
        for kinds in ((*TABLES, ".lean"), DOCUMENTS):
            if files := tuple(file for file in found if suffix(file) in kinds):
                return cls(name, files)
        is_local = path.parent.exists() or suffix(path) in TABLES + DOCUMENTS
        if is_local or not _HUB_NAME.fullmatch(name):
            raise UserError(f"{name}: no such file, or no data in it")
        return cls(name, (), config, split)

    @property
    def place(self) -> str:
        """The same from any working folder."""
        if self.files:
            return str(Path(self.name).expanduser().resolve())
        return f"{self.name} {self.config} {self.split}"

    @property
    def version(self) -> list[tuple[str, int, int]]:
        return [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in self.files]

    def __iter__(self) -> Iterator[Record]:
        if not self.files:
            yield from self._from_hub()
        for file in self.files:
            yield from read_file(file)

    def _from_hub(self) -> Iterator[Record]:
        from datasets import load_dataset

        with blaming(self.name):
            rows = load_dataset(self.name, self.config, split=self.split, streaming=True)
            yield from (_record(self.name, number, row) for number, row in enumerate(rows, 1))


def files_at(path: Path) -> list[Path]:
    """All within a folder, or all that a pattern matches."""
    pattern = f"{glob.escape(str(path))}/**" if path.is_dir() else str(path)
    return sorted(filter(Path.is_file, map(Path, glob.glob(pattern, recursive=True))))


def read_file(file: Path) -> Iterator[Record]:
    kind = suffix(file)
    reader = {".parquet": _parquet, ".json": _json}.get(kind, _json_lines)
    with blaming(str(file)):
        yield from (_document if kind in DOCUMENTS else reader)(file)


def folded(row: Mapping[str, Any]) -> dict[str, Any]:
    """With its keys also in lower case. Of two that differ in case alone, the lower one counts."""
    return {key.strip().lower(): value for key, value in row.items()} | dict(row)


def suffix(file: Path) -> str:
    name = Path(file.name.lower())
    return Path(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix


@contextmanager
def blaming(name: str) -> Iterator[None]:
    try:
        yield
    except UserError, ModuleNotFoundError:
        raise
    except Exception as error:  # Each library of readers has errors of its own.
        cause = " ".join((str(error) or repr(error)).split())
        raise UserError(f"cannot read {name}: {cause}") from error


def _is_manifest(file: Path) -> bool:
    """Of a corpus, which may lie in the folder that it is built from."""
    return file.name == "manifest.json" and (file.parent / "statements").is_dir()


def _open(file: Path) -> Any:
    return _DECOMPRESSORS.get(file.suffix.lower(), partial(open, mode="rb"))(file)


def _record(file: object, line: int, row: object) -> Record:
    if not isinstance(row, dict):
        return Record(str(file), line, fault=f"expected an object, not {repr(row)[:60]}")
    return Record(str(file), line, folded(row))


def _decoded(file: Path, line: int, data: bytes, is_json: bool) -> Record:
    try:
        if len(data) > MAX_ROW_BYTES:
            return Record(str(file), line, fault=f"it exceeds {MAX_ROW_BYTES >> 20} MB")
        text = data.decode("utf-8-sig")
        row = json.loads(text) if is_json else {"text": normalize(text)}
        if _SURROGATE.search(data):
            json.dumps(row, ensure_ascii=False).encode()  # Half of a pair cannot be stored.
        return _record(file, line, row)
    except (UnicodeDecodeError, UnicodeEncodeError) as error:
        return Record(str(file), line, fault=f"it is not UTF-8 ({error.reason}): save it as UTF-8")
    except (ValueError, RecursionError) as error:
        return Record(
            str(file),
            line,
            fault=f"expected one JSON object a line, or else a .json file ({error})",
        )


def _document(file: Path) -> Iterator[Record]:
    with _open(file) as stream:
        yield _decoded(file, 1, stream.read(MAX_ROW_BYTES + 1), is_json=False)


def _json_lines(file: Path) -> Iterator[Record]:
    with _open(file) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_ROW_BYTES + 1), b""), 1):
            if line.strip(b"\xef\xbb\xbf \t\r\n"):
                yield _decoded(file, number, line, is_json=True)
            while len(line) > MAX_ROW_BYTES and not line.endswith(b"\n"):
                line = stream.readline(MAX_ROW_BYTES + 1)


def _json(file: Path) -> Iterator[Record]:
    """An array of rows, or one row after another."""
    import ijson

    with _open(file) as stream:
        start = stream.read(1 << 12)
        stream.seek(skipped := len(start) - len(start.lstrip(b"\xef\xbb\xbf \t\r\n")))
        prefix = "item" if start[skipped : skipped + 1] == b"[" else ""
        number = 0
        try:
            for row in ijson.items(stream, prefix, multiple_values=True, use_float=True):
                yield _record(file, number := number + 1, row)
        except ijson.JSONError as error:
            cause = str(error).strip().partition("\n")[0][:200]
            yield Record(
                str(file), number + 1, fault=f"from here on it is not UTF-8 JSON ({cause})"
            )


def _parquet(file: Path) -> Iterator[Record]:
    import pyarrow.parquet as pq

    rows = (row for batch in pq.ParquetFile(file).iter_batches(1024) for row in batch.to_pylist())
    yield from (_record(file, number, row) for number, row in enumerate(rows, 1))
