"""What automation may try on a goal. A tactic that a project lacks just fails."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lean_repl import Definition
from oprover.assist.feedback import ProofState
from oprover.problems.lexer import tokens

_MATHLIB = ("norm_num", "linarith", "positivity", "nlinarith", "field_simp", "ring", "aesop")
_NOT_DATA = re.compile(r"[=≠<>≤≥∣∈∉∧∨↔¬∀∃→~]|\A(?:Type|Sort|Prop|True|False)\b")
_UNSPLITTABLE = ("Int", "ℤ", "Rat", "ℚ", "ℝ", "ℂ", "String", "Char", "Float")
_MOST_DEFINITIONS = 16


@dataclass(frozen=True)
class Moves:
    definitions: Sequence[Definition]
    has_mathlib: bool = False

    def closers(self, is_first: bool) -> Iterator[str]:
        """The cheapest first. The first goal is worth more tries than each of its many cases."""
        own, every = self._listed(only_own=True), self._listed(only_own=False)
        found = ["rfl", "omega", *["decide"] * is_first, f"simp{own}", f"simp_all{own}"]
        found += _MATHLIB * self.has_mathlib
        found += [f"grind{own}", f"simp_all{every}", f"simp_all{every} <;> omega"]
        if is_first:
            found += ["simp", "simp_all", "grind", f"grind{every}", "decide +kernel"]
        yield from dict.fromkeys(found)

    def openings(self, state: ProofState) -> Iterator[str]:
        """Each leaves goals that may be easier."""
        target = state.target
        data = self._data(state)
        if target.startswith(("∀", "¬")) or " → " in target:
            yield "intros"
        words = {
            word.lstrip(".") for word in tokens(" ".join([target, *dict(state.variables).values()]))
        }
        used = [one for one in self.definitions if one.name.rpartition(".")[2] in words]
        for name in data:
            others = " ".join(other for other in data if other != name)
            yield f"induction {name}" + f" generalizing {others}" * bool(others)
        yield from (f"fun_induction {one.name}" for one in used if one.is_recursive)
        yield from (f"cases {name}" for name in data)
        if " ∧ " in target or " ↔ " in target:
            yield "constructor <;> intros"
        if " = " in target:
            yield "ext"
        yield "split"
        yield f"simp_all{self._listed(only_own=True)}"
        yield from (f"unfold {one.name}" for one in used)
        yield from (f"cases {name}" for name, kind in state.variables if _is_taken_apart(kind))

    def _data(self, state: ProofState) -> list[str]:
        """The variables that could be split into cases: those of the target first."""
        bound = {name for name, _ in state.variables}
        names = [
            name
            for name, kind in state.variables
            if not _NOT_DATA.search(kind)
            and kind not in (*_UNSPLITTABLE, *bound)
            and not name.startswith("inst")
        ]
        mentioned = set(tokens(state.target))
        return sorted(names, key=lambda name: name not in mentioned)

    def _listed(self, only_own: bool) -> str:
        names = [one.name for one in self.definitions if one.is_own or not only_own]
        return f" [{', '.join(names[:_MOST_DEFINITIONS])}]" if names else ""


def _is_taken_apart(kind: str) -> bool:
    return kind.startswith("∃") or (" ∨ " in kind and not kind.startswith("∀"))
