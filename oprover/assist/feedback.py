"""Lean's messages and goals, read back from their text."""

import re
from dataclasses import dataclass
from itertools import batched

from lean_repl import Checker
from oprover.prover.site import Site

_HEAD = re.compile(
    r"^attempt\.lean:(\d+):(\d+): (?:(error|warning)(?:\([\w.]+\))?: )?", re.MULTILINE
)
_HERE = "oprover_goals"


@dataclass(frozen=True)
class Message:
    line: int
    column: int
    is_error: bool
    text: str


def messages(feedback: str) -> list[Message]:
    """Lean gives plain information no heading, so that joins the message before it, if any."""
    first, *parts = _HEAD.split(feedback)
    return [Message(1, 0, False, first.rstrip("\n"))] * bool(first) + [
        Message(int(line), int(column), kind == "error", text.rstrip("\n"))
        for line, column, kind, text in batched(parts, 4, strict=True)
    ]


@dataclass(frozen=True)
class ProofState:
    variables: tuple[tuple[str, str], ...]
    """The name and the type of each variable and hypothesis."""
    target: str

    @classmethod
    def of(cls, text: str) -> ProofState:
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", text)]
        typed = (entry.partition(" : ") for entry in entries[:-1] if " : " in entry)
        variables = tuple((name, kind) for names, _, kind in typed for name in names.split())
        return cls(variables, entries[-1].removeprefix("⊢").strip())

    def named(self) -> tuple[ProofState, tuple[str, ...]]:
        """With a name for each inaccessible variable, and those names as `rename_i` takes them."""
        taken = {name for name, _ in self.variables}
        names: dict[str, str] = {}
        for old in (name for name, _ in self.variables if "✝" in name):
            new = old.partition("✝")[0]
            while new in taken:
                new += "'"
            taken.add(names.setdefault(old, new))

        def renamed(text: str) -> str:
            return re.sub(r"[\w']+✝[⁰¹²³⁴-⁹]*", lambda found: names.get(found[0], found[0]), text)

        variables = tuple((renamed(name), renamed(kind)) for name, kind in self.variables)
        return ProofState(variables, renamed(self.target)), tuple(names.values())

    def as_theorem(self, name: str) -> str:
        binders = (f"[{k}]" if n.startswith("inst") else f"({n} : {k})" for n, k in self.variables)
        return f"{' '.join(['theorem', name, *binders])} :\n    {self.target}"


async def run_until(
    checker: Checker, problem: str, site: Site, tactics: str, seconds: float | None = None
) -> tuple[list[ProofState], list[Message]] | None:
    """The goals that `tactics` leave, and what they said on the way. None if they fail."""
    attempt = site.filled(f'{tactics}\nfail "{_HERE}"'.strip())
    said = messages((await checker.check(problem, attempt, seconds)).feedback)
    errors = [message for message in said if message.is_error]
    if not errors or not errors[0].text.startswith(_HERE):
        return None
    goals = errors[0].text.removeprefix(_HERE).split("\n\n")
    return [ProofState.of(goal.strip()) for goal in goals if "⊢" in goal], said
