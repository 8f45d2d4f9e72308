import logging
import sys
from argparse import Namespace
from pathlib import Path

from lean_repl import normalize, project_around
from oprover.agent.briefing import results_of
from oprover.agent.controls import Controls
from oprover.agent.crew import Crew
from oprover.agent.events import Closed, Ending, Event, Started
from oprover.agent.log import RunLog
from oprover.agent.planner import Planner
from oprover.agent.workbench import Workbench
from oprover.cli.checking import checker_for
from oprover.cli.modelling import agent_settings_for
from oprover.errors import UserError
from oprover.files import read_text
from oprover.terminal import printable

_LONGEST_INPUT = 1_000_000


async def run(options: Namespace) -> int:
    log, inputs = _run_and_inputs(options)
    state = log.load() if inputs else log.state
    has_screen = not options.headless and sys.stdin.isatty() and sys.stdout.isatty()
    if options.browse or (state.is_complete and state.ended and inputs in (None, state.inputs)):
        if has_screen:
            from oprover.agent.tui.app import AgentScreen

            await AgentScreen(log).run_async()
        return _conclude(log)
    options.project = options.project or (options.lean and project_around(options.lean))
    settings = agent_settings_for(options, state.settings)
    if settings.manual and not has_screen:
        raise UserError("manual mode needs the screen: use a terminal, or pass --no-manual")
    vars(options).update(settings)
    async with checker_for(options, settings.lean or options.theorem, settings.lean) as checker:
        bench = await Workbench.of(checker, (inputs or state.inputs).lean)
        settings = settings.model_copy(
            update={"project": checker.project and checker.project.resolve()}
        )
        async with Crew.opened(settings, checker, [bench.source]) as crew:
            with log.claimed(inputs):
                planner = await crew.planner(log, bench, Controls(settings.manual))
                await (_on_screen if has_screen else _headless)(planner)
    return _conclude(log)


async def _headless(planner: Planner) -> None:
    log = planner.voice.log

    def tell(event: Event) -> None:
        if isinstance(event, Closed):
            titles = "; ".join(done.title for done in results_of(log.state.steps[-2]))
            spent = f"{log.state.tokens:,} tokens, {log.state.seconds:.0f} s"
            text = f"step {event.key.step} ({spent}): {titles or 'no usable action'}"
            print(printable(" ".join(text.split())), file=sys.stderr)

    log.watch = tell
    await planner.run()


async def _on_screen(planner: Planner) -> None:
    from oprover.agent.tui.app import AgentScreen

    logging.disable()  # A line on standard error would tear the screen.
    voice = planner.voice
    await AgentScreen(voice.log, voice.controls, voice.budget, planner.run).run_async()


def _conclude(log: RunLog) -> int:
    state = log.state
    if state.ended and state.ended.ending is Ending.ERROR:
        raise UserError(f"{state.ended.cause} (`oprover agent {log.folder}` resumes)")
    if state.is_proved:
        how = "verified by Lean" if state.lean_proof else "informally, and not machine-checked"
        print(printable(f"proved: {how}; see {log.folder}"))
        return 0
    why = state.ended.ending.replace("_", " ") if state.ended else "unfinished"
    why += f" ({state.ended.cause})" if state.ended and state.ended.cause else ""
    more = ""
    if state.ended and state.ended.ending is Ending.OUT_OF_BUDGET:
        more = ", given a greater --max-tokens or --max-time"
    print(printable(f"not proved: {why}; `oprover agent {log.folder}` resumes{more}"))
    return 1


def _run_and_inputs(options: Namespace) -> tuple[RunLog, Started | None]:
    if options.theorem.is_dir():
        if not (log := RunLog(options.theorem)).load().inputs.theorem:
            raise UserError(f"{options.theorem} holds no run of the agent")
        if options.lean or options.proof or options.output:
            raise UserError(
                "a run keeps its own inputs and folder: drop --lean, --proof and --output"
            )
        return log, None
    if options.browse:
        raise UserError("--browse takes a run's folder")
    if options.proof and not options.lean:
        raise UserError("--proof gives a proof to formalise, and so needs --lean")
    lean, proof = (file and _read(file) for file in (options.lean, options.proof))
    folder = options.output or Path("runs", f"agent-{options.theorem.stem}")
    return RunLog(folder), Started(_read(options.theorem), lean, proof)


def _read(file: Path) -> str:
    if file.stat().st_size > _LONGEST_INPUT:
        raise UserError(f"{file} exceeds {_LONGEST_INPUT:,} bytes")
    if not (text := normalize(read_text(file)).strip("\n")).strip():
        raise UserError(f"{file} is empty")
    return text + "\n"
