"""What a row of a dataset or a benchmark poses, whatever its columns are called."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from lean_repl import normalize
from oprover.errors import UserError
from oprover.problems.lexer import THEOREMS, blanked, commands, has_hole
from oprover.problems.theorem import Theorem, last_theorem, theorems
from oprover.records import Record, suffix

# For each role, the columns that fill it, the likeliest first.
COLUMNS = {
    "statement": ("formal_statement", "lean4_code", "lean", "statement", "theorem", "problem"),
    "proof": ("formal_proof", "formal_ground_truth", "full_proof", "proof", "attempt"),
    "header": ("header",),
    "name": ("name", "problem_id", "id", "uuid"),
    "informal": ("informal_statement", "natural_language_statement", "informal", "problem"),
    "comment": ("informal_prefix",),
    "reply": ("cot_proof",),
    "licence": ("licence", "license"),
}
MATHLIB_HEADER = "import Mathlib\n\nopen BigOperators Real Nat Topology\n\n"

_ROWS_TO_FIND_A_COLUMN_IN = 1000
_NEEDS_MATHLIB = re.compile(r"[ℕℤℚℝℂ∑∏∫√]|\b(?:Finset|Real)\.")
_OPEN_ANSWER = re.compile(r"(\babbrev \S+_solution\b(?:(?!:=).)*:=\s*)sorry\s*--([^\n]*)", re.S)


class BadRow(Exception):
    """Why a row poses nothing."""


@dataclass(frozen=True)
class Posed:
    name: str
    theorem: Theorem
    file: str
    line: int
    proofs: tuple[str, ...] = ()
    """Unchecked. Each is a whole text, all that follows the statement, or bare tactics."""
    informal: str = ""
    reply: str = ""
    licence: str = ""


@dataclass(frozen=True)
class Refusal:
    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class Reading:
    columns: Mapping[str, str] = field(default_factory=dict)
    """By role, where it is none of the usual columns."""
    header: str | None = None
    """For rows that import nothing. By default Mathlib's, if they are written in its notation."""
    fill_answers: bool = True

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - COLUMNS.keys():
            raise UserError(f"{min(unknown)} is no role of a column: use {', '.join(COLUMNS)}")

    def __call__(self, records: Iterable[Record]) -> Iterator[Posed | Refusal]:
        first = list(islice(records := iter(records), _ROWS_TO_FIND_A_COLUMN_IN))
        known = {name for record in first for name in record.fields}
        for role, name in self.columns.items():
            if known and name.strip().lower() not in known:
                raise UserError(f"--column {role}={name}: the columns are {sorted(known)}")
        for record in _with_steps_joined(chain(first, records)):
            try:
                if record.fault:
                    raise BadRow(record.fault)
                if _is_lean(record.file):
                    yield from self._of_file(record)
                else:
                    yield self._of_row(record)
            except BadRow as error:
                yield Refusal(record.file, record.line, str(error))

    def texts(self, record: Record, role: str, also: Sequence[str] = ()) -> list[str]:
        chosen = self.columns.get(role, "").strip().lower()
        names = [chosen] if chosen else [*COLUMNS[role], *also]
        cells = (record.fields.get(name) for name in names)
        values = [one for cell in cells for one in (cell if isinstance(cell, list) else [cell])]
        if role == "name":
            values = [str(value) for value in values if value is not None]
        # A less likely column may mean something else. NaN is how pandas writes an empty cell.
        elif not isinstance(own := record.fields.get(names[0]), str | list | None) and own == own:
            raise BadRow(f"its {role} is not text: {repr(own)[:60]}")
        return [normalize(value) for value in values if isinstance(value, str) and value.strip()]

    def text(self, record: Record, role: str, also: Sequence[str] = ()) -> str:
        return next(iter(self.texts(record, role, also)), "")

    def _of_file(self, record: Record) -> Iterator[Posed]:
        source = self._answered(record.fields["text"])
        if not (found := theorems(source)):
            raise BadRow("it holds no theorem")
        line, position = 1, 0
        for theorem in found:
            line += source.count("\n", position, position := theorem.start)
            yield Posed(theorem.name, theorem, record.file, line, own_proof(theorem))

    def _of_row(self, record: Record) -> Posed:
        proofs = self.texts(record, "proof")
        if statement := self.text(record, "statement"):
            theorem = self._theorem(record, statement)
        else:
            theorem = self._theorem(record, _without_proofs(proofs[0]) if proofs else "")
        informal = self.text(record, "informal")
        return Posed(
            self.text(record, "name").strip() or theorem.name,
            theorem,
            record.file,
            record.line,
            tuple(dict.fromkeys([*proofs, *own_proof(theorem)])),
            "" if informal == statement else informal,
            self.text(record, "reply"),
            self.text(record, "licence"),
        )

    def _theorem(self, record: Record, text: str) -> Theorem:
        if not text:
            wanted = self.columns.get("statement", COLUMNS["statement"][0])
            raise BadRow(f"it has no text in `{wanted}`; its columns are {list(record.fields)}")
        text = self._answered(text)
        header, comment = self.text(record, "header"), self.text(record, "comment").strip()
        if not _imports(text):
            # As a plain comment it may stand before any command.
            comment = re.sub(r"\A/-[-!]", "/-", comment) if comment.startswith("/-") else ""
            if not header:
                header = _usual_header(text) if self.header is None else self.header
            before = [part.strip("\n") for part in (header, comment) if part.strip()]
            text = "\n\n".join([*before, text.lstrip("\n")])
        if not (theorem := last_theorem(text)) or ":" not in theorem.statement:
            raise BadRow("its statement is no Lean theorem")
        return replace(theorem, source=theorem.context)

    def _answered(self, text: str) -> str:
        """PutnamBench leaves an answer as `sorry`, and gives it in a comment."""
        if not self.fill_answers or "_solution" not in text:
            return text
        return _OPEN_ANSWER.sub(lambda found: found[1] + found[2].strip(), text)


def as_file(text: str, header: str | None = None) -> str:
    """Lean text with a hole, from a whole file, a theorem with no proof, or a bare proposition."""
    if not (text := text.encode(errors="replace").decode()).strip():
        raise UserError("the statement is empty")
    if not commands(normalize(text)):
        text = f"theorem goal : {text.strip()}"
    if (theorem := last_theorem(normalize(text))) and theorem.lacks_proof and not has_hole(text):
        text = theorem.problem
    header = _usual_header(text) if header is None else header
    return text if _imports(normalize(text)) or not header else f"{header.rstrip()}\n\n{text}"


def own_proof(theorem: Theorem) -> tuple[str, ...]:
    if theorem.lacks_proof or has_hole(theorem.proof):
        return ()
    return (theorem.statement + theorem.proof,)


def script(steps: Iterable[str]) -> str:
    return "\n".join(textwrap.dedent(step).strip() for step in steps)


@lru_cache(maxsize=1)
def _is_lean(file: str) -> bool:
    return suffix(Path(file)) == ".lean"


def _usual_header(text: str) -> str:
    return MATHLIB_HEADER if _NEEDS_MATHLIB.search(blanked(text)) else ""


def _imports(text: str) -> bool:
    return "import" in text and any(command.keyword == "import" for command in commands(text))


def _without_proofs(text: str) -> str:
    """The problem within a whole proof. Its lemmas belong to the proof, and so would an axiom."""
    if not (theorem := last_theorem(text)):
        return text
    context = theorem.context
    for command in reversed(commands(context)):
        if command.keyword in (*THEOREMS, "axiom") or command.keyword.startswith("#"):
            context = context[: command.start] + context[command.stop :].lstrip()
    return context + theorem.statement


def _with_steps_joined(records: Iterable[Record]) -> Iterator[Record]:
    """Lean-Workbook's table has a row for each tactic of a proof."""
    steps: list[Record] = []
    for record in records:
        is_step = "state_after" in record.fields and isinstance(record.fields.get("tactic"), str)
        if steps and (not is_step or _has_ended(steps[-1].fields, record.fields)):
            yield _joined(steps)
            steps = []
        if is_step:
            steps.append(record)
        else:
            yield record
    if steps:
        yield _joined(steps)


def _has_ended(last: Mapping[str, Any], following: Mapping[str, Any]) -> bool:
    is_other = last.get("formal_statement") != following.get("formal_statement")
    return is_other or last["state_after"] == "no goals"


def _joined(steps: list[Record]) -> Record:
    first = steps[0].fields
    # The tactics of a disproved row prove its negation.
    is_proved = first.get("status", "proved") == "proved"
    proof = script(step.fields["tactic"] for step in steps) if is_proved else None
    return replace(steps[0], fields={**first, "proof": proof})
