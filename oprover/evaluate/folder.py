"""The folder of an evaluation: its terms, a file for each result and each proof, and a summary."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from oprover.errors import UserError
from oprover.evaluate.results import Result, Standing
from oprover.files import claimed, has_files, read_versioned, write_text, write_versioned

FORMAT = 1

_RESULT = TypeAdapter(Result)


class EvaluationFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._terms = folder / "evaluation.json"

    @property
    def exists(self) -> bool:
        return self._terms.is_file()

    @property
    def terms(self) -> dict[str, Any]:
        return read_versioned(self._terms, FORMAT)

    def check_can_hold(self) -> None:
        if has_files(self.folder) and not self.exists:
            raise UserError(f"{self.folder} is not empty and holds no evaluation: choose another")

    @contextmanager
    def claimed(self, terms: Mapping[str, Any], names: list[str]) -> Iterator[None]:
        """Starts or resumes. The list of problems may change, but not how they are tried."""
        terms = json.loads(json.dumps(terms))
        with claimed(self.folder):
            self.check_can_hold()
            stored = self.terms if self.exists else terms
            if changed := [key for key in terms if stored.get(key) != terms[key]]:
                raise UserError(
                    f"{self.folder} was started with another {', '.join(changed)}: "
                    "restore that, or choose another --output"
                )
            (self.folder / "summary.json").unlink(missing_ok=True)
            write_versioned(self._terms, FORMAT, {**terms, "names": names})
            yield

    def result(self, name: str) -> Result | None:
        file = self._result_file(name)
        return _RESULT.validate_python(read_versioned(file, FORMAT)) if file.is_file() else None

    def results(self) -> Iterator[Result]:
        return filter(None, map(self.result, self.terms["names"]))

    def save(self, result: Result, proof_file: str | None) -> None:
        proof = self.folder / "proofs" / f"{result.name}.lean"
        if proof_file:
            write_text(proof, proof_file)
        elif result.standing is not Standing.SOLVED:
            proof.unlink(missing_ok=True)
        write_versioned(self._result_file(result.name), FORMAT, asdict(result))

    def finish(self, summary: dict[str, Any]) -> None:
        terms = {key: value for key, value in self.terms.items() if key != "names"}
        write_versioned(self.folder / "summary.json", FORMAT, summary | {"terms": terms})

    def _result_file(self, name: str) -> Path:
        return self.folder / "results" / f"{name}.json"
