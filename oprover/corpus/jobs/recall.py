"""`corpus recall`: the raw text that is like some seeds, by a classifier and then by embeddings."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, islice

from oprover.corpus.benchmarks import Benchmarks
from oprover.corpus.intake import Intake
from oprover.corpus.jobs.classifier import Classifier
from oprover.corpus.jobs.job import Job, Made, Report, skipping
from oprover.corpus.rows import Document, Provenance, Row, identify
from oprover.errors import UserError
from oprover.problems.rows import Refusal
from oprover.progress import tracked
from oprover.records import Input, Record
from retrieval.embedder import Embedder, Vectors

_SEEDS, _SAMPLE, _BLOCK = 10_000, 20_000, 512
_KEPT_CHARACTERS = 8000
_FIELDS = ("text", "content", "informal_statement", "problem", "formal_statement")


@dataclass(frozen=True)
class RecallSettings:
    field: str | None = None
    rounds: int = 3
    min_score: float = 0.5
    min_similarity: float = 0.3


@dataclass(frozen=True)
class Recalling:
    intake: Intake
    source: Input
    seeds: Input | None
    """By default the corpus's statements, in words where it has them."""
    embedder: Embedder
    settings: RecallSettings
    provenance: Provenance

    async def run(self) -> Report:
        benchmarks = Benchmarks(list(self.intake.corpus.benchmarks))

        async def rows(block: tuple[Record, ...]) -> Made:
            texts = list(map(self._text, block))
            made: list[Row | Refusal] = [
                Refusal(record.file, record.line, record.fault or "it has no text")
                for record, text in zip(block, texts, strict=True)
                if not text
            ]
            for index, score, similarity in self._recalled(texts):
                if benchmarks.are_stated_in(text := texts[index]):
                    made.append(
                        Refusal(block[index].file, block[index].line, "it states a benchmark")
                    )
                else:
                    key, origin = identify(text), self.provenance
                    made += [
                        Document(id=key, text=text, score=score, similarity=similarity, **origin)
                    ]
            return made

        blocks = batched(self.source, _BLOCK, strict=False)
        terms = self.source.version, self._seed_texts, self.embedder.name, self.settings
        job = Job(self.intake, "recall", self.source.place, (terms, self.provenance), in_flight=1)
        return await job.run(skipping(blocks), rows)

    def _recalled(self, texts: list[str]) -> Iterator[tuple[int, float, float]]:
        scores = self._classifier.scores(texts)
        kept = [i for i, text in enumerate(texts) if text and scores[i] >= self.settings.min_score]
        if kept:
            vectors = self.embedder.embed([texts[index][:_KEPT_CHARACTERS] for index in kept])
            for index, similarity in zip(
                kept, (vectors @ self._seed_vectors.T).max(1), strict=True
            ):
                if similarity >= self.settings.min_similarity:
                    yield index, float(scores[index]), float(similarity)

    def _text(self, record: Record) -> str:
        names = (self.settings.field.lower(),) if self.settings.field else _FIELDS
        cells = (record.fields.get(name) for name in (*names, "text"))
        return next((cell for cell in cells if isinstance(cell, str) and cell.strip()), "")

    @cached_property
    def _seed_texts(self) -> list[str]:
        own = (row.informal or row.text for row in self.intake.corpus.statements)
        if not (seeds := _sample(map(self._text, self.seeds) if self.seeds else own, _SEEDS)):
            raise UserError("there are no seeds: name a file of texts with --seeds")
        return seeds

    @cached_property
    def _seed_vectors(self) -> Vectors:
        return self.embedder.embed(self._seed_texts)

    @cached_property
    def _classifier(self) -> Classifier:
        # A hub's crawl may have no end in sight.
        records = self.source if self.source.files else islice(self.source, 10 * _SAMPLE)
        if not (sample := _sample(map(self._text, records), _SAMPLE)):
            raise UserError(f"{self.source.name} has no text: name its column with --field")
        return Classifier(self._seed_texts, sample, self.settings.rounds, self.settings.min_score)


def _sample(texts: Iterable[str], count: int) -> list[str]:
    """By their digests: at random, and yet the same whenever the job is resumed."""
    starts = (text[:_KEPT_CHARACTERS] for text in tracked("Sampling", texts) if text)
    return heapq.nsmallest(count, starts, key=identify)
