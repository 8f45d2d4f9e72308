"""A Jinja file whose macros make text."""

import re
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from lean_repl import normalize
from oprover.errors import UserError
from oprover.files import read_text
from oprover.problems.theorem import last_theorem

_PLACE = re.compile(r"^(?:\S+:\d+:\d+: )?error(?:\(\S+\))?: ", re.MULTILINE)
_ONE_LINE = re.compile(r"(:=(?:\s*by\b)?)\s*+([^\n]+)")


class Macros:
    def __init__(self, name_or_path: str, built_in: Mapping[str, Path] | None = None) -> None:
        built_in = built_in or {}
        self._path = built_in.get(name_or_path.lower(), Path(name_or_path))
        if not self._path.is_file():
            others = f", nor one of: {', '.join(sorted(built_in))}" if built_in else ""
            raise UserError(f"the template {name_or_path} is no file{others}")
        self.source = normalize(read_text(self._path))
        # Templates travel with checkpoints, so they may come from a stranger.
        environment = SandboxedEnvironment(trim_blocks=True, undefined=StrictUndefined)
        environment.filters |= {"proof": _proof, "tidy": _tidy, "unplaced": partial(_PLACE.sub, "")}
        try:
            self.module: Any = environment.from_string(self.source).module
        except TemplateError as error:
            raise UserError(f"the template {self._path} does not work: {error}") from error

    def __call__(self, macro: str, /, **fields: object) -> str:
        try:
            return str(getattr(self.module, macro)(**fields)).strip()
        except (TemplateError, AttributeError, TypeError) as error:
            raise UserError(f"the template {self._path} does not work: {error}") from error


@lru_cache(maxsize=4096)  # A reference is in many prompts.
def _proof(code: str) -> str:
    return theorem.proof if (theorem := last_theorem(code)) else code


def _tidy(proof: str) -> str:
    """A proof of one line goes on the line of its `:=`, so that it has one spelling."""
    if parts := _ONE_LINE.fullmatch(proof.strip()):
        return " ".join([*parts[1].split(), parts[2]])
    return proof.lstrip(" ").lstrip("\n")
