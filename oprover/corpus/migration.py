"""Brings a corpus of format 1 to format 2, in place. It can be killed, and run again."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from oprover.corpus.rows import identify
from oprover.corpus.table import Table
from oprover.files import read_versioned, replacing, write_versioned

_LIBRARY = {"origin": "library", "licence": "Apache-2.0"}


def is_needed(manifest: Path) -> bool:
    try:
        return bool(json.loads(manifest.read_bytes())["format"] == 1)
    except ValueError, KeyError, TypeError:
        return False


def migrate(manifest: Path, tables: Mapping[str, Table[Any]]) -> None:
    if not is_needed(manifest):  # Another process was first.
        return
    commits = []
    for path in read_versioned(manifest, 1)["parts"]:
        file, table = manifest.parent / path, tables[Path(path).parent.name]
        old = pq.read_table(file)
        if "id" not in old.column_names:
            with replacing(file) as draft:
                table.write([table.kind(**_upgraded(row)) for row in old.to_pylist()], draft)
        commits.append({"snapshot": file.stem, "parts": {path: len(old)}})
    for name in (
        "index/vectors.faiss",
        "index/index.json",
        "index.lock",
    ):  # Made again when needed.
        (manifest.parent / name).unlink(missing_ok=True)
    write_versioned(manifest, 2, {"commits": commits, "jobs": {}})


def _upgraded(row: dict[str, Any]) -> dict[str, Any]:
    if "name" in row:
        return row | _LIBRARY | {"id": row["name"]}
    made = {"origin": "evolve", "policy": row["origin"]}
    provenance = _LIBRARY if row["origin"] == "library" else made
    return row | provenance | {"id": identify(row["statement"], row["code"])}
