"""Documents for pretraining, streamed from a hub dataset, from files or from the corpus."""

import glob
import json
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveFloat

from lean_repl import normalize
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.records import DOCUMENTS, blaming, files_at, folded, suffix
from oprover.settings import Settings

CORPUS = "corpus"
_BLOCK = 1000
_PROOFS_IN_A_DOCUMENT = 64
_SUFFIXES = (".jsonl", ".json", ".parquet", *DOCUMENTS)


class TextSource(Settings):
    path: str
    """`corpus` for the run's own proofs, a file, a pattern, a dataset's folder or a hub name."""
    weight: PositiveFloat = 1
    name: str | None = None
    split: str = "train"
    field: str = "text"


class Texts:
    def __init__(
        self, name: str, dataset: Any, field: str = "text", is_json_lines: bool = False
    ) -> None:
        self.name, self._dataset, self._field = name, dataset, field
        self._is_json_lines = is_json_lines

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Texts:
        """Its proofs, a file at a time. Whole files would give hidden proofs away."""
        from datasets import Dataset

        statements = corpus.statements
        sources = (
            statements.column("source").dictionary_encode().combine_chunks().indices.to_numpy()
        )
        places = statements.find(corpus.proofs.column("statement").to_pylist())
        is_library = statements.column("library_rank").is_valid().to_numpy()[places]
        # All the statements of a dataset may share one header.
        runs = np.where(is_library, 0, np.arange(len(places)) // _PROOFS_IN_A_DOCUMENT)
        numbered = zip(sources[places], runs, corpus.proofs, strict=True)
        files = groupby(numbered, lambda entry: entry[:2])
        texts = ["\n\n".join(proof.code for *_, proof in proofs) for _, proofs in files]
        return cls(CORPUS, Dataset.from_dict({"text": texts}).to_iterable_dataset())

    @classmethod
    def of_source(cls, source: TextSource) -> Texts:
        """Reads the first block, so that a mistake shows at once."""
        with blaming(f"the source {source.path}"):
            texts = _open(source)
        if not any(block for block, _ in texts.blocks(None)):
            raise UserError(f"the source {source.path} has no text to train on")
        return texts

    def blocks(self, start: Any) -> Iterator[tuple[list[str], Any]]:
        """Some documents at a time, each time with the `start` of the rest."""
        dataset = self._dataset.with_format(None)  # A copy, with no position of its own.
        if start:
            dataset.load_state_dict(start)
        with blaming(f"the source {self.name}"):
            for block in dataset.iter(_BLOCK):
                texts = map(self._text, self._rows(block))
                yield [normalize(t) for t in texts if t.strip()], dataset.state_dict()

    def _rows(self, block: dict[str, list[Any]]) -> Iterator[Any]:
        if not self._is_json_lines:
            yield from (
                dict(zip(block, row, strict=True)) for row in zip(*block.values(), strict=True)
            )
            return
        for line in filter(str.strip, map(normalize, block["text"])):
            try:
                yield json.loads(line)
            except ValueError as error:
                raise ValueError(f"a line is not JSON ({error}): {line[:60]!r}") from error

    def _text(self, row: Any) -> str:
        cells = folded(row) if isinstance(row, dict) else {}
        value = cells.get(self._field, cells.get(self._field.lower(), False))
        if not isinstance(value, str | None):
            raise ValueError(f"a row has no text in `{self._field}`: {repr(row)[:120]}")
        return value or ""


def _open(source: TextSource) -> Texts:
    from datasets import load_dataset

    path = Path(source.path).expanduser()
    if not (files := _files(path)):
        if not path.is_dir() and (glob.has_magic(source.path) or suffix(path) in _SUFFIXES):
            raise FileNotFoundError("no such file")
        dataset = load_dataset(str(path), source.name, split=source.split, streaming=True)
        return Texts(source.path, dataset, source.field)
    names = [glob.escape(str(file.absolute())) for file in files]
    stream = partial(load_dataset, data_files=names, split="train", streaming=True)
    suffixes = set(map(suffix, files))
    if suffixes <= set(DOCUMENTS):
        return Texts(source.path, stream("text", sample_by="document"))
    if suffixes == {".jsonl"}:
        # Line by line, because the JSON reader stops where any other column changes its type.
        return Texts(source.path, stream("text"), source.field, is_json_lines=True)
    if suffixes == {".parquet"}:
        return Texts(source.path, stream("parquet", columns=[source.field]), source.field)
    if suffixes == {".json"}:
        return Texts(source.path, stream("json"), source.field)
    raise ValueError(f"expected files of one kind, among {', '.join(_SUFFIXES)}")


def _files(path: Path) -> list[Path]:
    """None for a dataset's folder, which `datasets` knows how to split."""
    if path.is_file():
        return [path]
    files = files_at(path)
    if not path.is_dir():
        return files
    has_rows = any(suffix(file) in (".jsonl", ".parquet") for file in files)
    documents = [file for file in files if suffix(file) in DOCUMENTS]
    return [] if has_rows or all(file.name == "README.md" for file in documents) else documents
