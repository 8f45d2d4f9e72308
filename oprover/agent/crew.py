"""The models and the prover that runs share, and a run put together from them."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from lean_repl import Checker
from oprover.agent.actions import Actions
from oprover.agent.budget import Budget
from oprover.agent.controls import Controls
from oprover.agent.events import Configured, Ended
from oprover.agent.linear import converse
from oprover.agent.log import RunLog
from oprover.agent.planner import Planner
from oprover.agent.search import Search
from oprover.agent.settings import AgentSettings
from oprover.agent.state import Step
from oprover.agent.tools import Tools
from oprover.agent.voice import Voice
from oprover.agent.workbench import Workbench
from oprover.assist.solver import Solver
from oprover.errors import UserError
from oprover.models import NO_MODEL, OpenModel, open_model
from oprover.policy.dialogue import Dialogue, dialogue_with
from oprover.prover.macros import Macros
from oprover.strategy import Strategy

_TEMPLATE = Path(__file__).parent / "templates" / "agent.jinja"
_ROLES = ("planner", "worker", "verifier", "literature")


@dataclass(frozen=True)
class Crew:
    settings: AgentSettings
    prompts: Macros
    dialogues: Mapping[str, Dialogue]
    name: str
    """Of the workers' model."""
    solver: Solver
    search: Search

    @classmethod
    @asynccontextmanager
    async def opened(
        cls, settings: AgentSettings, checker: Checker, sources: list[str]
    ) -> AsyncIterator[Crew]:
        prompts = Macros(str(settings.template or _TEMPLATE))
        names = {role: name for role in _ROLES if (name := settings.model_for(role))}
        if not {"planner", "worker"} <= names.keys() or NO_MODEL in map(str.lower, names.values()):
            raise UserError("the agent needs a model that reads and writes: name one with --model")
        async with AsyncExitStack() as stack:
            models: dict[str, OpenModel] = {
                name: await stack.enter_async_context(open_model(name))
                for name in {*names.values()}
            }
            shared = {name: dialogue_with(model.policy) for name, model in models.items()}
            dialogues = {role: shared[name] for role, name in names.items()}
            prover = Strategy(model=settings.prover, samples=4).solver(checker, sources)
            solver, _ = await stack.enter_async_context(prover)
            search = Search(checker, sources, settings.lean_explore)
            yield cls(settings, prompts, dialogues, models[names["worker"]].name, solver, search)

    def voice(self, log: RunLog, controls: Controls, has_reserve: bool = True) -> Voice:
        log.add(Configured(self.settings.model_dump(mode="json")))
        budget = Budget(log, self.settings, has_reserve)
        return Voice(log, budget, controls, self.settings, self.prompts, self.dialogues)

    async def planner(self, log: RunLog, bench: Workbench, controls: Controls) -> Planner:
        voice = self.voice(log, controls)
        actions = Actions(voice, Tools(bench, self.search, self.solver, voice.budget))
        if not self.settings.corpus:
            return Planner(voice, actions, _keep_nothing)
        # Arrow takes a while to import.
        from oprover.agent.harvest import Harvest
        from oprover.corpus.intake import Intake
        from oprover.corpus.rows import Provenance
        from oprover.corpus.store import Corpus

        lean = bench.checker.toolchain.version
        made = Provenance(origin="agent", lean_version=lean, policy=self.name)
        harvest = Harvest(Intake(corpus := Corpus(self.settings.corpus)), bench, made)
        corpus.add([])
        for step in log.state.steps:
            await harvest(step)
        return Planner(voice, actions, harvest)

    async def converse(self, log: RunLog, bench: Workbench) -> Ended:
        return await converse(self.voice(log, Controls(), has_reserve=False), bench)


async def _keep_nothing(_: Step) -> None:
    pass
