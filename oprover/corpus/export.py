"""Writes examples as a dataset, with its card."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from oprover.corpus.examples import Example
from oprover.corpus.stats import tally
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.files import replacing, write_text
from oprover.prover.macros import Macros

_CARD = Path(__file__).parent / "card.jinja"
_MARK = "<!-- oprover export, format 1 -->"
_COUNTED = ("kind", "origin", "licence", "lean_version", "policy", "trusted", "domain", "level")
_TYPES = {
    "trusted": pa.bool_(),
    "messages": pa.list_(pa.struct([("role", pa.string()), ("content", pa.string())])),
}


def export(corpus: Corpus, examples: Iterator[Example], output: Path) -> int:
    """`output` is a folder, or a `.parquet` or `.jsonl` file. Returns the number of rows."""
    is_file = output.suffix.lower() in (".parquet", ".jsonl")
    data = output if is_file else output / "train.parquet"
    card = output.with_suffix(".md") if is_file else output / "README.md"
    is_ours = card.is_file() and _MARK.encode() in card.read_bytes()
    if not is_ours and (taken := next(filter(Path.exists, (data, card)), None)):
        raise UserError(f"{taken} exists and is no export of OProver's: choose another --output")
    if output.resolve().is_relative_to(corpus.folder.resolve()):
        raise UserError("an export cannot lie inside its corpus: choose another --output")
    if not (first := next(examples, None)):
        raise UserError(f"the corpus {corpus.folder} has no proof to export")
    counts: dict[str, Counter[Any]] = {column: Counter() for column in _COUNTED}

    def counted() -> Iterator[Example]:
        for example in chain([first], examples):
            for column, count in counts.items():
                count[example[column]] += 1
            yield example

    with replacing(data) as draft:
        (_write_lines if data.suffix.lower() == ".jsonl" else _write_parquet)(counted(), draft)
        with draft.open("rb") as written:
            digest = hashlib.file_digest(written, "sha256").hexdigest()
        text = Macros(str(_CARD))(
            "card",
            mark=_MARK,
            file=json.dumps(data.name),
            digest=digest,
            columns=list(first),
            counts=counts,
            snapshot=corpus.snapshot,
            benchmarks=tally(corpus.benchmarks, "origin"),
            flagged=tally(corpus.flags, "reason"),
        )
        write_text(card, text + "\n")
    return counts["kind"].total()


def _write_lines(examples: Iterator[Example], file: Path) -> None:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(example, ensure_ascii=False) + "\n" for example in examples)


def _write_parquet(examples: Iterator[Example], file: Path) -> None:
    batches = batched(examples, 4096, strict=False)
    first = next(batches)
    schema = pa.schema([(name, _TYPES.get(name, pa.string())) for name in first[0]])
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in chain([first], batches):
            writer.write_table(pa.Table.from_pylist(batch, schema))
