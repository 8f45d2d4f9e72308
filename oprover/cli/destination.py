"""Where `prove` puts a file once it has filled it."""

import difflib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from oprover.files import is_stream, write_text
from oprover.terminal import printable


@dataclass
class Destination:
    name: str
    original: str
    file: Path | None
    """None for standard output."""
    expected: str | None = None
    """What the file must still hold, if it is the user's own."""
    is_statement: bool = False
    has_changed: bool = False

    def keep(self, text: str) -> None:
        """Each proof is saved as it is found, so that an interruption loses none."""
        if not self.file or is_stream(self.file) or self.has_changed or text == self.expected:
            return
        if self.expected is not None:
            self.has_changed = (
                not self.file.is_file() or self.file.read_bytes() != self.expected.encode()
            )
            self.expected = text
        if not self.has_changed:
            write_text(self.file, text)

    def finish(self, text: str) -> None:
        self.keep(text)
        if self.file and is_stream(self.file):
            write_text(self.file, text)
        elif self.is_statement and not self.file:
            print(printable(text) if text != self.original else "", end="")
        elif not self.file or self.has_changed:
            print(_diff(self.name, self.original, text), end="", flush=True)


def _diff(name: str, before: str, after: str) -> str:
    """One that `patch -p0` and `git apply -p0` take, whatever the line ends."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    name = os.path.relpath(name) + "\t" * (" " in name)
    shown = printable if sys.stdout.isatty() else str
    lines = []
    for line in difflib.unified_diff(old, new, name, name):
        text = line.rstrip("\r\n")
        lines += [shown(text), line[len(text) :] or "\n\\ No newline at end of file\n"]
    return "".join(lines)
