"""A search for a proof among Lean's own tactics, with no model."""

import asyncio
import re
import textwrap
from contextlib import suppress
from functools import partial

from lean_repl import Checker, Status, Verdict
from oprover.assist.enumeration import by_enumeration
from oprover.assist.feedback import ProofState, run_until
from oprover.assist.moves import Moves
from oprover.prover.goal import Goal
from oprover.prover.site import Site

_DEEPEST = 3
_MOST_CASES = 12
_SECONDS_FOR_A_TACTIC = 0.1
"""As a share of the whole search's."""
_SUGGESTION = re.compile(r"Try this:\s*(?:\[apply\] )?(.*)", re.DOTALL)
_CITED = re.compile(r"`([^`]+)`")


class Automation:
    """For one goal. It remembers what it has tried on each proof state."""

    def __init__(self, checker: Checker, goal: Goal, moves: Moves, seconds: float) -> None:
        self._checker, self._problem, self._moves = checker, goal.problem, moves
        self._seconds = max(1.0, seconds * _SECONDS_FOR_A_TACTIC)
        self._closed: dict[ProofState, str | None] = {}
        self._opened: dict[tuple[ProofState, str], list[ProofState] | None] = {}
        self.conditional: tuple[str, Verdict] | None = None
        """The first tactic that closed the whole goal by resting on an open hole."""
        self.nearest: tuple[str, Verdict] | None = None
        """The last tactic that made headway on the whole goal, or else the first that failed."""

    @classmethod
    async def at(cls, checker: Checker, goal: Goal, seconds: float) -> Automation:
        definitions = await checker.definitions(goal.problem)
        has_mathlib = checker.toolchain.has_mathlib
        return cls(checker, goal, Moves(definitions, has_mathlib), seconds)

    async def prove(self, site: Site, seconds: float, deepest: int = _DEEPEST) -> str | None:
        """Tactics for the first goal at the site."""
        focused = site.within("(· ", ")")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if not (goals := await self.goals(focused)):
                    return None
                state, names = goals[0].named()
                inner = focused.within(f"rename_i {' '.join(names)}\n") if names else focused
                for depth in range(deepest + 1):
                    proof = await self._prove(inner, state, depth, is_first=True)
                    if depth == 0 and deepest:
                        proof = proof or await self._enumerate(inner, state)
                    if depth == 1:
                        proof = proof or await self._library_search(inner)
                    if proof:
                        return (
                            f"rename_i {' '.join(names)}\n{proof}" if _uses(proof, names) else proof
                        )
        return None

    async def goals(self, site: Site, tactics: str = "") -> list[ProofState] | None:
        reached = await run_until(self._checker, self._problem, site, tactics, self._seconds)
        return reached and reached[0]

    async def close_all(
        self, site: Site, lead: str, goals: list[ProofState], depth: int
    ) -> str | None:
        """`lead`, then tactics for each of the goals that it leaves."""
        proofs: list[str] = []
        for index, goal in enumerate(goals):
            state, names = goal.named()
            earlier = f"{lead}\n" + "sorry\n" * index
            inner = site.within(f"{earlier}{_case(names)} ".lstrip("\n"), "\nall_goals sorry")
            if not (proof := await self._prove(inner, state, depth)):
                return None
            proofs.append(f"{_case(names)}\n{proof}" if _uses(proof, names) else f"·\n{proof}")
        return _script(lead, proofs)

    async def _prove(
        self, site: Site, state: ProofState, depth: int, is_first: bool = False
    ) -> str | None:
        if state not in self._closed:
            self._closed[state] = await self._close(site, state, is_first)
        for opening in self._moves.openings(state) if depth else ():
            if self._closed[state]:
                break
            if (state, opening) not in self._opened:
                self._opened[state, opening] = await self.goals(site, opening)
            goals = self._opened[state, opening]
            if goals is not None and len(goals) <= _MOST_CASES and state not in goals:
                # Introducing costs nothing, so it does not count towards the depth.
                below = depth - (opening != "intros")
                self._closed[state] = await self.close_all(site, opening, goals, below)
        return self._closed[state]

    async def _close(self, site: Site, state: ProofState, is_first: bool) -> str | None:
        for tactic in self._moves.closers(is_first):
            is_closed, verdict = await self._try(site, tactic)
            if verdict.status is Status.CONDITIONAL:
                if is_first and not self.conditional:
                    self.conditional = tactic, verdict
                # It may have used an open step only because that was at hand.
                cited = [n for n in _CITED.findall(verdict.feedback) if n in dict(state.variables)]
                if cited:
                    is_closed, _ = await self._try(
                        site, tactic := f"clear {' '.join(cited)}\n{tactic}"
                    )
            if is_closed:
                return tactic
            if is_first and (not self.nearest or "unsolved goals" in verdict.feedback):
                self.nearest = tactic, verdict
        return None

    async def _library_search(self, site: Site) -> str | None:
        """What `exact?` finds. Its first use in a process indexes the library, which takes long."""
        if reached := await run_until(self._checker, self._problem, site, "exact?"):
            for found in filter(None, (_SUGGESTION.search(message.text) for message in reached[1])):
                if (await self._try(site, tactic := " ".join(found[1].split())))[0]:
                    return tactic
        return None

    async def _enumerate(self, site: Site, state: ProofState) -> str | None:
        proof = await by_enumeration(state, partial(self.goals, site))
        return proof if proof and (await self._try(site, proof))[0] else None

    async def _try(self, site: Site, tactics: str) -> tuple[bool, Verdict]:
        return await site.judge(self._checker, self._problem, site.filled(tactics), self._seconds)


def _case(names: tuple[str, ...]) -> str:
    return f"next {' '.join(names)} =>" if names else "·"


def _uses(proof: str, names: tuple[str, ...]) -> bool:
    return not set(names).isdisjoint(re.findall(r"[\w']+", proof))


def _script(lead: str, cases: list[str]) -> str:
    """As a person would lay it out. Each case is its opener, a line break and its proof."""
    parts = [case.partition("\n")[::2] for case in cases]
    if len(parts) == 1:
        [(opener, proof)] = parts
        naming = opener.replace("next", "rename_i", 1).removesuffix(" =>") * (opener != "·")
        return "\n".join(filter(None, [lead, naming, proof]))
    if len(set(cases)) == 1 and parts[0][0] == "·" and "\n" not in parts[0][1]:
        return f"{lead} <;> {parts[0][1]}" if lead else f"all_goals {parts[0][1]}"
    lines = [
        f"{opener} {textwrap.indent(proof, '  ').lstrip()}"
        if opener == "·" or "\n" not in proof
        else f"{opener}\n{textwrap.indent(proof, '  ')}"
        for opener, proof in parts
    ]
    return "\n".join(filter(None, [lead, *lines]))
