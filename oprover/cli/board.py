"""Shows the state of each hole on standard error."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oprover.assist.fill import Filled, HoleReport, HoleState
from oprover.terminal import printable

_STYLES = {HoleState.OPEN: "cyan", HoleState.PROVED: "green", HoleState.FALSE: "red"}
_EVIDENCE = {
    HoleState.FALSE: "its negation is proved:",
    HoleState.CONDITIONAL: "this proof rests on an open hole:",
    HoleState.UNPROVED: "best attempt:",
}
_WAITING_SHOWN = 8


class Board:
    """A settled hole gets a line that stays. In a terminal, the open ones are drawn below."""

    def __init__(self) -> None:
        self._files: dict[str, Filled] = {}
        self._console: Any = None
        self._live: Any = None

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._start()
        try:
            yield
        finally:
            self._live.stop()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """For standard output, which may be the same terminal."""
        if self._live:
            self._live.stop()
        try:
            yield
        finally:
            if self._live:
                # The old one would erase as many lines as it last drew.
                self._start()

    def update(self, name: str, filled: Filled, hole: HoleReport) -> None:
        self._files[name] = filled
        if hole.state is not HoleState.OPEN:
            self.say(_heading(name, hole), _STYLES.get(hole.state, "yellow"))
            if hole.state in _EVIDENCE and (evidence := _evidence(hole)):
                self.say(textwrap.indent(evidence, "  "))

    def say(self, text: str, style: str = "") -> None:
        if self._console:
            self._console.print(printable(text), style=style, soft_wrap=True)
        else:
            print(printable(text), file=sys.stderr)

    def _start(self) -> None:
        from rich.live import Live

        options: Any = {"transient": True, "redirect_stdout": False}
        self._live = Live(console=self._console, get_renderable=self._open_holes, **options)
        self._live.start()

    def _open_holes(self) -> Any:
        from rich.text import Text

        holes = [(name, hole) for name, one in list(self._files.items()) for hole in one.holes]
        still_open = [(name, hole) for name, hole in holes if hole.state is HoleState.OPEN]
        still_open.sort(key=lambda pair: not pair[1].note)
        proved = sum(hole.state is HoleState.PROVED for _, hole in holes)
        lines = [_heading(*pair) for pair in still_open[:_WAITING_SHOWN]]
        lines.append(
            f"{proved} proved, {len(still_open)} open, of {len(holes)}" if holes else "Reading"
        )
        return Text(printable("\n".join(lines)), _STYLES[HoleState.OPEN], no_wrap=True)


def _heading(name: str, hole: HoleReport) -> str:
    state = {
        HoleState.OPEN: hole.note or "waiting",
        HoleState.PROVED: f"proved by {hole.note}",
        HoleState.FALSE: "not proved: false",
        HoleState.CONDITIONAL: "not proved: conditional",
    }
    return f"{name}:{hole.line}: {hole.name}: {state.get(hole.state, hole.state)}"


def _evidence(hole: HoleReport) -> str:
    code = f"{_EVIDENCE[hole.state]}\n{textwrap.indent(hole.code, '  ')}\n" if hole.code else ""
    return (code + hole.feedback).rstrip()
