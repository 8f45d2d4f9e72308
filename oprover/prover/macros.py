"""A Jinja file whose macros make text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from lean_repl import normalize
from oprover.errors import UserError
from oprover.files import read_text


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
        try:
            self.module: Any = environment.from_string(self.source).module
        except TemplateError as error:
            raise UserError(f"the template {self._path} does not work: {error}") from error

    def __call__(self, macro: str, /, **fields: object) -> str:
        try:
            return str(getattr(self.module, macro)(**fields)).strip()
        except (TemplateError, AttributeError, TypeError) as error:
            raise UserError(f"the template {self._path} does not work: {error}") from error
