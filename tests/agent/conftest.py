import json
from contextlib import asynccontextmanager

import pytest

from oprover.agent.controls import Controls
from oprover.agent.crew import Crew
from oprover.agent.events import Started
from oprover.agent.log import RunLog
from oprover.agent.settings import AgentSettings
from oprover.agent.workbench import Workbench

LEAN = """def twice (n : Nat) := n + n

/-- Mine. -/
theorem main (n : Nat) : twice n % 2 = 0 := by sorry
"""
EVEN = "theorem even (n : Nat) : 2 * n % 2 = 0"
DOUBLE = "theorem double (n : Nat) : twice n = 2 * n := by "
LATEX = r"Let $f \to \frac{a}{b} \neq \beta$, and $∀ n, 2 ∣ n + n$."


class Script:
    """Replies that depend on the request alone, so that a resumed run gets the same."""

    lean, latex = LEAN, LATEX

    @staticmethod
    def role(body):
        system = body["messages"][0]["content"]
        marks = {"planner": "You lead", "worker": "one task", "verifier": "You check"}
        return next((role for role, mark in marks.items() if mark in system), "other")

    @staticmethod
    def step(body):
        return (
            max([0, *(n for n in range(20) if f"Step {n}. " in body["messages"][1]["content"])]) + 1
        )

    @staticmethod
    def calls(body, *calls):
        """Native and in pieces if the request has tools, and else as tags."""
        if "tools" not in body:
            return "".join(
                f'<call name="{name}">{"".join(f"<{k}>{v}</{k}>" for k, v in given.items())}</call>'
                for name, given in calls
            )
        deltas = [{"reasoning_content": "PRIVATE"}]
        for index, (name, given) in enumerate(calls):
            text = json.dumps(given)
            for function in ({"name": name, "arguments": text[:5]}, {"arguments": text[5:]}):
                deltas.append({"tool_calls": [{"index": index, "function": function}]})
        return [*deltas, {"end": "tool_calls"}]

    def two_lemmas(self, body):
        role, last = self.role(body), body["messages"][-1]["content"]
        if role == "planner":
            return self.calls(body, *self.plans[self.step(body) - 1])
        if role != "worker":
            return "Fine.\n**VERDICT: CORRECT**"
        if "stored" in last:
            return "<think>PRIVATE</think>It is stored."
        if "EVEN" in last:
            return self.calls(body, ("prove_lemma", {"statement": EVEN}))
        proof = "simp [twice]; omega" if "Rejected" in last else "rfl"
        return self.calls(body, ("lean_store", {"code": DOUBLE + proof}))

    final = "[[step-2/worker-1]]\n[[step-2/worker-2]]\n" + LEAN.split("-/\n")[1].replace(
        "sorry", "rw [double]; exact even n"
    )
    plans = (
        [
            ("write_item", {"slug": "Proof", "content": LATEX}),
            ("submit_proof", {"slug": "proof"}),
            ("write_whiteboard", {"whiteboard": "SECRET PLAN"}),
        ],
        [("spawn", {"description": "EVEN"}), ("spawn", {"description": "Double, by [[proof]]"})],
        [
            ("write_item", {"slug": "all", "content": final, "format": "lean"}),
            ("submit_lean_proof", {"slug": "all"}),
        ],
    )


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def opened(checker, tmp_path):
    @asynccontextmanager
    async def opened(http, lean=LEAN, controls=None, folder="run", **settings):
        log, bench = RunLog(tmp_path / folder), await Workbench.of(checker, lean)
        chosen = AgentSettings(model=http.url, **settings)
        async with Crew.opened(chosen, checker, [bench.source]) as crew:
            with log.claimed(Started("Twice a number is even.", lean)):
                yield await crew.planner(log, bench, controls or Controls())

    return opened


@pytest.fixture
def run(opened, wait):
    async def run(http, **options):
        async with opened(http, **options) as planner:
            await planner.run()
        return planner.voice.log.state

    return lambda http, **options: wait(run(http, **options))
