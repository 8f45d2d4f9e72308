"""A run's folder: one append-only log of events, and the files that are derived from it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from oprover.agent.events import Closed, Done, Ended, Event, Key, Keyed, Started
from oprover.agent.state import RunState
from oprover.errors import UserError
from oprover.files import append_row, claimed, read_rows, write_text

FORMAT = 1
UNCHECKED = "> This informal proof is not machine-checked.\n\n"


_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


class RunLog:
    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, folder / "events.jsonl"
        self.state = RunState()
        self.watch: Callable[[Event], object] = lambda _: None

    @property
    def exists(self) -> bool:
        return self._file.is_file()

    def load(self) -> RunState:
        self.state = RunState()
        for row in read_rows(self._file, FORMAT, whole_lines_only=True) if self.exists else ():
            self.state.apply(_EVENT.validate_python(row))
        return self.state

    @contextmanager
    def claimed(self, inputs: Started | None) -> Iterator[None]:
        """Starts the run, or resumes it if it has these very inputs."""
        if not self._file.exists() and self.folder.is_dir():
            names = {path.name.lower() for path in self.folder.iterdir()}
            if taken := names & {"proof.md", "proof.lean", "discussion.md"}:
                raise UserError(
                    f"{self.folder} holds {min(taken)} and no run: choose another --output"
                )
        with claimed(self.folder):
            with self._file.open("a+b") as file:  # A kill may have left part of a line.
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
            if not self.load().inputs.theorem and inputs:
                self.add(inputs)
            elif inputs and inputs != self.state.inputs:
                raise UserError(f"{self.folder} is a run on other inputs: choose another --output")
            self._derive()
            yield

    def add(self, event: Event) -> None:
        append_row(self._file, FORMAT, asdict(event))
        self.state.apply(event)
        self.watch(event)
        is_proof = isinstance(event, Done) and (event.proof or event.lean_proof)
        if is_proof or isinstance(event, Closed | Ended):
            self._derive()

    async def once[E: Keyed](self, key: Key, kind: type[E], make: Callable[[], Awaitable[E]]) -> E:
        """What the step has under this key already, or else what `make` gives, now logged."""
        if not isinstance(event := self.state.steps[-1].events.get(key), kind):
            self.add(event := await make())
        return event

    def _derive(self) -> None:
        state = self.state
        discussion = state.ended.discussion if state.ended else ""
        files = {
            "proof.md": state.proof and UNCHECKED + state.proof,
            "proof.lean": state.lean_proof,
            "discussion.md": f"{_standing(state)}\n\n"
            + (
                discussion or f"## The planner's whiteboard\n\n{state.whiteboard or 'It is empty.'}"
            ),
        }
        for name, text in files.items():
            file, content = self.folder / name, f"{text}".rstrip() + "\n"
            if text and not (file.is_file() and file.read_bytes() == content.encode()):
                write_text(file, content)


def _standing(state: RunState) -> str:
    """From the log, so that no model's account of the run can claim more."""
    ending = state.ended.ending.replace("_", " ") if state.ended else "unfinished"
    lean = "verified" if state.lean_proof else "none" if state.inputs.lean else "not asked for"
    informal = "not machine-checked" if state.proof else "none"
    return f"# Discussion\n\nRun: {ending}. Lean proof: {lean}. Informal proof: {informal}."
