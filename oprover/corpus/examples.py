"""The rows of an export: what of a corpus is fit to train on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oprover.corpus.benchmarks import Benchmarks
from oprover.corpus.lessons import taught_reply
from oprover.corpus.repairs import repair_lesson
from oprover.corpus.rows import Proof, Repair, Statement, identify
from oprover.corpus.selection import Mask, is_flagged, originals
from oprover.corpus.store import Corpus
from oprover.corpus.table import Table
from oprover.progress import progress
from oprover.prover.goal import SKETCH, Goal
from oprover.prover.prompt import State, Template
from oprover.prover.rollout import Retrieve, no_references

type Example = dict[str, Any]


@dataclass(frozen=True)
class Examples:
    corpus: Corpus
    template: Template
    verified_only: bool = False
    references: int = 0
    retrieve: Retrieve = no_references
    max_characters: int = 35_000

    def in_oproofs_columns(self) -> Iterator[Example]:
        for proof, goal, state, known in self._proofs():
            yield {
                "formal_statement": goal.shown_context + goal.statement + SKETCH,
                "formal_proof": goal.shown_context + proof.code,
                "cot_proof": proof.reply,
                "prompt": self.template.messages(state)[-1]["content"],
            } | known

    def as_chats(self) -> Iterator[Example]:
        def chat(state: State, reply: str) -> Example:
            answer = {"role": "assistant", "content": reply}
            return {"messages": [*self.template.messages(state), answer]}

        for proof, goal, state, known in self._proofs():
            yield chat(state, taught_reply(self.template, goal, proof.code, proof.reply)) | known
        for batch in self._fit(self.corpus.repairs):
            for repair, goal, known in batch:
                if not self._benchmarks.are_stated_in("\n\n".join(repair.references)):
                    lesson = repair_lesson(repair, goal)
                    yield chat(lesson.state, lesson.reply) | known

    def _proofs(self) -> Iterator[tuple[Proof, Goal, State, Example]]:
        for batch in self._fit(self.corpus.proofs):
            batch = [
                (proof, goal, known)
                for proof, goal, known in batch
                if not (proof.trusted and (self.verified_only or self._is_verified_too(proof)))
                and not self._benchmarks.are_lemmas_of(proof.code)
            ]
            found = self.retrieve(
                [goal for _, goal, _ in batch], self.references, self.max_characters
            )
            for (proof, goal, known), references in zip(batch, found, strict=True):
                yield proof, goal, State.of(goal, references), known

    def _fit[R: (Proof, Repair)](self, table: Table[R]) -> Iterator[list[tuple[R, Goal, Example]]]:
        """The rows whose statements are not flagged."""
        corpus = self.corpus
        with progress(f"Exporting {table.name}" if len(table) else None, len(table)) as bar:
            for batch in table.batches():
                positions = corpus.statements.find(batch["statement"].to_pylist())
                is_fit = ~self._is_flagged[positions]
                statements = corpus.statements.take(positions[is_fit].tolist())
                labels = self._labels(self._originals[positions[is_fit]])
                rows, goals = table.decode(batch.filter(is_fit)), corpus.goals(statements)
                about = map(_about, rows, statements, labels, strict=True)
                yield list(zip(rows, goals, about, strict=True))
                bar.update(len(batch))

    def _is_verified_too(self, proof: Proof) -> bool:
        return bool(self.corpus.proofs.find([identify(proof.statement, proof.code)])[0] >= 0)

    def _labels(self, statements: Any) -> Sequence[Any]:
        if not len(labels := self.corpus.labels):
            return [None] * len(statements)
        positions = labels.find(self.corpus.statements.ids(statements))
        found = iter(labels.take(positions[positions >= 0].tolist()))
        return [next(found) if position >= 0 else None for position in positions]

    @cached_property
    def _is_flagged(self) -> Mask:
        return is_flagged(self.corpus)

    @cached_property
    def _originals(self) -> Any:
        return originals(self.corpus)

    @cached_property
    def _benchmarks(self) -> Benchmarks:
        return Benchmarks(list(self.corpus.benchmarks))


def _about(row: Proof | Repair, statement: Statement, label: Any) -> Example:
    return {
        "kind": "repair" if isinstance(row, Repair) else "proof",
        "name": statement.name,
        "origin": statement.origin,
        "licence": row.licence,
        "lean_version": row.lean_version,
        "policy": row.policy,
        "trusted": isinstance(row, Proof) and row.trusted,
        "domain": label and label.domain,
        "level": label and label.level,
    }
