"""The agent or its baseline on a benchmark's problem, for `oprover eval`."""

from dataclasses import dataclass, replace
from pathlib import Path

from lean_repl import Checker, Reason
from oprover.agent.controls import Controls
from oprover.agent.crew import Crew
from oprover.agent.events import Ending, Started
from oprover.agent.log import RunLog
from oprover.agent.workbench import Workbench
from oprover.corpus.rows import identify
from oprover.errors import UserError
from oprover.evaluate.results import Result, Standing, Try
from oprover.problems.rows import Posed


@dataclass(frozen=True)
class Contest:
    crew: Crew
    checker: Checker
    method: str
    folder: Path
    """It gets a run for each problem."""

    async def __call__(self, posed: Posed, result: Result) -> tuple[Result, str | None]:
        problem = posed.theorem.problem
        try:
            bench = await Workbench.of(self.checker, problem)
        except UserError as refusal:
            return replace(result, standing=Standing.UNSOLVED, feedback=str(refusal)), None
        bench = replace(bench, targets=bench.targets[-1:])  # Those above are other problems.
        inputs = Started(posed.informal or posed.theorem.statement, problem)
        log = RunLog(self.folder / f"{posed.name}-{identify(inputs)[:6]}")
        with log.claimed(inputs):
            if self.method == "linear":
                ended = await self.crew.converse(log, bench)
            else:
                ended = await (await self.crew.planner(log, bench, Controls())).run()
        if ended.ending is Ending.ERROR:
            raise UserError(ended.cause)
        if ended.cause and not log.state.lean_proof:  # Its time went on waiting for the server.
            return replace(result, standing=Standing.UNKNOWN, feedback=ended.cause), None
        file, credit = log.state.lean_proof, self.method if log.state.lean_proof else None
        reason = Reason.VERIFIED if file else Reason.TARGET_MISSING
        whole = Try(ended.discussion, log.state.tokens, reason, f"See {log.folder.name}.", credit)
        standing = Standing.SOLVED if file else Standing.UNSOLVED
        proof = (file or "").removeprefix(bench.context)
        return replace(
            result, standing=standing, credit=credit, proof=proof, rollouts=((whole,),)
        ), file
