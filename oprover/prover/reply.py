"""Finds the Lean code in a model's reply."""

import re
from dataclasses import dataclass

_FENCED = re.compile(
    r"^[ \t]*```([^\n`]*)\n(.*?)(```|\Z)",
    re.MULTILINE | re.DOTALL,
)
_LEAN_LABELS = ("lean4", "lean", "")


@dataclass(frozen=True)
class Reply:
    code: str
    """Empty if the reply holds none."""
    well_formed: bool
    """A plan, then the proof in a closed Lean block."""


def parse_reply(text: str) -> Reply:
    """The last Lean block after any reasoning: earlier ones are sketches."""
    text = text.replace("\r\n", "\n")
    answer = max(0, text.rfind("</think>"))
    blocks = [
        block
        for block in _FENCED.finditer(text, answer)
        if block[1].strip().lower() in _LEAN_LABELS and block[2].strip()
    ]
    if not blocks:
        return Reply("", well_formed=False)
    last = blocks[-1]
    has_plan = bool(text[: last.start()].strip())
    return Reply(last[2].strip("\n").rstrip(), well_formed=has_plan and bool(last[3]))
