"""What a worker can call."""

from dataclasses import dataclass, replace

from lean_repl import Reason
from oprover.agent.budget import Budget
from oprover.agent.calls import Tool
from oprover.agent.events import Call, Checked, Done, Key
from oprover.agent.search import Search
from oprover.agent.workbench import Workbench
from oprover.assist.solver import Solver
from oprover.problems.lexer import has_hole, without_imports
from oprover.problems.theorem import theorems
from oprover.prover.goal import Goal
from oprover.prover.rollout import Caps

TOOLS = (
    Tool("lean_verify", ("code",)),
    Tool("lean_store", ("code",)),
    Tool("lean_search", ("query",)),
    Tool("prove_lemma", ("statement",)),
)

_LEMMA_SECONDS, _LEMMA_TOKENS = 600, 32_768


@dataclass(frozen=True)
class Tools:
    bench: Workbench
    search: Search
    solver: Solver
    budget: Budget

    async def __call__(self, key: Key, call: Call, prefix: str) -> Done:
        """`prefix` is what this worker has stored."""
        if call.fault:
            return Done(key, call.name, f"This call was not run: {call.fault}.")
        if call.name == "lean_search":
            return Done(key, call.name, await self.search(call.arguments["query"], self.bench))
        if call.name == "prove_lemma":
            return await self._prove(key, call.arguments["statement"], prefix)
        checked = await self.bench.check(code := call.arguments["code"], prefix)
        if checked.is_verified and call.name == "lean_store":
            return _stored(key, call.name, "Verified and stored.", checked)
        output = (
            await self.bench.output(code, prefix) if checked.is_verified and "#" in code else ""
        )
        text = checked.feedback or f"Verified.\n{output}".strip()
        return Done(key, call.name, text, checked=checked)

    async def _prove(self, key: Key, text: str, prefix: str) -> Done:
        title, found = "prove_lemma", theorems(without_imports(text))
        if len(found) != 1 or found[0].context.strip() or has_hole(found[0].statement):
            return Done(key, title, "Give one theorem, with a name and with no proof.")
        # The statement is about to be trusted as a problem, so it must first pass as an attempt.
        verdict = await self.bench.verdict(found[0].problem, prefix)
        if verdict.reason is not Reason.SORRY:
            return Done(key, title, f"The statement is refused.\n{verdict.feedback}")
        context = f"{self.bench.context}{prefix}\n"
        goal = Goal(found[0].name, context, len(context), found[0].statement)
        async with self.budget.loan(_LEMMA_TOKENS if self.solver.prover else 1) as lent:
            spent = lent if self.solver.prover else 0  # If it is cancelled.
            try:
                solver = replace(self.solver, caps=Caps(tokens=lent, seconds=_LEMMA_SECONDS))
                # To the end, since a cancelled reply could not be counted.
                outcome = await solver.solve(goal, until_solved=False)
                spent = outcome.group.tokens if outcome.group else 0
            finally:
                self.budget.charge(spent)
                self.budget.settle(spent)
        if outcome.solution and (proof := outcome.solution.proof):
            checked = await self.bench.check(proof.code, prefix)
            if checked.is_verified:
                return _stored(key, title, f"Proved and stored:\n{proof.code}", checked)
        if outcome.refutation:
            return Done(key, title, f"It is false:\n{outcome.refutation.code}")
        best = f"\n{outcome.best[0]}\n{outcome.best[1].feedback}" if outcome.best else ""
        return Done(key, title, f"Not proved.{best}")


def _stored(key: Key, title: str, text: str, checked: Checked) -> Done:
    return Done(key, title, text, stored=f"{checked.code}\n\n", checked=checked)
