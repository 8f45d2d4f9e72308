"""Documents for pretraining, streamed from a hub dataset, from files or from the corpus."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import PositiveFloat

from lean_repl import normalize
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.settings import Settings

CORPUS = "corpus"
_BLOCK = 1000
_WHOLE_FILES = ("text", {"sample_by": "document"})
_READERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".jsonl": ("json", {}),
    ".json": ("json", {}),
    ".parquet": ("parquet", {}),
    ".lean": _WHOLE_FILES,
    ".md": _WHOLE_FILES,
    ".txt": _WHOLE_FILES,
}


class TextSource(Settings):
    path: str
    """`corpus` for the run's own proofs, a file, a pattern, a dataset's folder or a hub name."""
    weight: PositiveFloat = 1
    name: str | None = None
    split: str = "train"
    field: str = "text"


class Texts:
    def __init__(self, name: str, dataset: Any, field: str = "text") -> None:
        self.name, self._dataset, self._field = name, dataset, field

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> "Texts":
        """Its proofs, a file at a time. Whole files would give hidden proofs away."""
        from datasets import Dataset

        files = groupby(corpus.proofs.values(), lambda p: corpus.statements[p.statement].source)
        texts = ["\n\n".join(proof.code for proof in proofs) for _, proofs in files]
        return cls(CORPUS, Dataset.from_dict({"text": texts}).to_iterable_dataset())

    @classmethod
    def of_source(cls, source: TextSource) -> "Texts":
        """Reads the first block, so that a mistake shows at once."""
        with _blaming(source.path):
            texts = cls(source.path, _stream(source), source.field)
        if not next(texts.blocks(None), None):
            raise UserError(f"the source {source.path} has no text to train on")
        return texts

    def blocks(self, start: Any) -> Iterator[tuple[list[str], Any]]:
        """Some documents at a time, each time with the `start` of the rest."""
        dataset = self._dataset.with_format(None)  # A copy, with no position of its own.
        if start:
            dataset.load_state_dict(start)
        with _blaming(self.name):
            for block in dataset.iter(_BLOCK):
                yield self._texts(block), dataset.state_dict()

    def _texts(self, block: dict[str, list[Any]]) -> list[str]:
        columns = {name.strip().lower(): values for name, values in block.items()} | block
        values = columns.get(self._field, columns.get(self._field.lower()))
        if values is None or not all(isinstance(value, str | None) for value in values):
            raise UserError(
                f"the source {self.name} has no text in `{self._field}`: "
                f"set its `field` to a column of text ({', '.join(block)})"
            )
        return [normalize(text) for text in values if text and not text.isspace()]


def _stream(source: TextSource) -> Any:
    from datasets import load_dataset

    path = Path(source.path).expanduser()
    found = [path] if path.is_file() else map(Path, glob.glob(str(path), recursive=True))
    files = sorted(file for file in found if file.is_file())
    if not files:
        if glob.has_magic(source.path) or path.suffix.lower() in _READERS:
            raise FileNotFoundError("no such file")
        return load_dataset(str(path), source.name, split=source.split, streaming=True)
    suffixes = {Path(file.name.lower().removesuffix(".gz")).suffix for file in files}
    readers = [_READERS.get(suffix) for suffix in suffixes]
    if readers[0] is None or readers.count(readers[0]) < len(readers):
        raise ValueError(f"expected files of one kind, among {', '.join(_READERS)}")
    builder, options = readers[0]
    names = [glob.escape(str(file.absolute())) for file in files]
    return load_dataset(builder, data_files=names, split="train", streaming=True, **options)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # `datasets` passes on what any of its readers raises.
        raise UserError(f"cannot read the source {name}: {error}") from error
