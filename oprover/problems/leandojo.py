"""LeanDojo's traced repositories and benchmark exports. They are read without lean-dojo."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lean_repl import normalize
from oprover.files import read_text
from oprover.problems.rows import Posed, Refusal, own_proof, script
from oprover.problems.theorem import Theorem, last_theorem, theorems
from oprover.records import Input, Record, blaming, read_file

_THEOREM_NODES = ("CommandTheoremNode", "LemmaNode", "MathlibTacticLemmaNode")
_PACKAGE = re.compile(r"\A(?:\.lake/packages|lake-packages)/[^/]+/(?:src/lean/)?")


@dataclass(frozen=True)
class LeanDojo:
    input: Input
    repository: Path | None
    """Where the sources are. Without them, a statement has only its imports and its namespace."""

    @classmethod
    def of(cls, name: str, project: Path | None) -> LeanDojo | None:
        path = Path(name).expanduser()
        if traces := sorted(path.glob(".lake/build/ir/**/*.trace.xml")):
            return cls(Input(name, tuple(traces)), path)
        # An export's other files are its held-out splits, and the same theorems split another way.
        file = path / "random" / "train.json" if path.is_dir() else path
        if file.suffix.lower() == ".json" and file.is_file():
            first = next(read_file(file), None)
            if first and "traced_tactics" in first.fields:
                return cls(Input(name, (file,)), project)
        return None

    def __iter__(self) -> Iterator[Posed | Refusal]:
        first = self.input.files[0]
        is_traced = first.suffix == ".xml"
        files: dict[str, list[Record]] = {}
        for record in chain(*map(_traced, self.input.files)) if is_traced else self.input:
            if fault := record.fault or _fault(record.fields):
                yield Refusal(record.file, record.line, fault)
            else:
                files.setdefault(record.fields["file_path"], []).append(_slim(record))
        for path in list(files):
            if source := self._source(path):
                yield from _in_source(files.pop(path), source)
        premises = first.parent.parent / "corpus.jsonl"
        for listed in read_file(premises) if files and premises.is_file() else ():
            yield from _in_premises(files.pop(listed.fields.get("path", ""), []), listed.fields)
        for record in chain(*files.values()):
            reason = f"{record.fields['file_path']} is missing: name its repository with --project"
            yield Refusal(record.file, record.line, reason)

    def _source(self, path: str) -> str | None:
        if not self.repository:
            return None
        file = (self.repository / path).resolve()
        is_there = file.is_file() and file.suffix == ".lean"
        return normalize(read_text(file)) if is_there else None


def _traced(file: Path) -> Iterator[Record]:
    with blaming(str(file)):
        tree = ElementTree.parse(file).getroot()
    nodes = (node for node in tree.iter() if node.tag in _THEOREM_NODES)
    for number, node in enumerate(nodes, 1):
        fields = {"file_path": tree.get("path"), "full_name": node.get("full_name")}
        start = list(map(int, re.findall(r"\d+", node.get("start", ""))))
        yield Record(str(file), number, fields | {"start": start, "traced_tactics": []})


def _fault(row: Mapping[str, Any]) -> str:
    match row:
        case {
            "file_path": str(),
            "full_name": str(),
            "start": [int(), _],
            "traced_tactics": [*all],
        }:
            if not [step for step in all if not isinstance(step, dict) or "tactic" not in step]:
                return ""
    return "expected LeanDojo's `file_path`, `full_name`, `start` and `traced_tactics`"


def _slim(record: Record) -> Record:
    """Without the proof states, and without the tactics that stand inside others."""
    steps: list[str] = []
    rest = ""
    for step in (str(step["tactic"]) for step in record.fields["traced_tactics"]):
        if step not in rest:
            steps.append(step)
            rest = step[1:]
    return replace(record, fields={**record.fields, "traced_tactics": script(steps)})


def _in_source(records: Iterable[Record], source: str) -> Iterator[Posed | Refusal]:
    by_line: dict[int, Theorem] = {}
    line, position = 1, 0
    for theorem in theorems(source):
        line += source.count("\n", position, position := theorem.start)
        by_line |= dict.fromkeys(range(line, line + theorem.statement.count("\n") + 1), theorem)
    for record in records:
        name, found = record.fields["full_name"], by_line.get(record.fields["start"][0])
        if found and name.endswith(found.name.removeprefix("_root_.")):
            yield Posed(name, found, record.file, record.line, own_proof(found))
        else:
            yield Refusal(record.file, record.line, f"the source has no {name} at that line")


def _in_premises(records: Iterable[Record], listed: Mapping[str, Any]) -> Iterator[Posed | Refusal]:
    codes = {premise["full_name"]: premise["code"] for premise in listed.get("premises", ())}
    modules = (_PACKAGE.sub("", path).removesuffix(".lean") for path in listed.get("imports", ()))
    header = "".join(f"import {module.replace('/', '.')}\n" for module in modules)
    for record in records:
        name, tactics = record.fields["full_name"], record.fields["traced_tactics"]
        if not (bare := last_theorem(codes.get(name, ""))):
            yield Refusal(record.file, record.line, f"corpus.jsonl does not state {name}")
            continue
        namespace = name.removesuffix(bare.name).rstrip(".") if name.endswith(bare.name) else ""
        context = f"{header}\nnamespace {namespace}\n\n" if namespace else f"{header}\n"
        theorem = Theorem(bare.name, context, len(context), bare.statement, "")
        yield Posed(name, theorem, record.file, record.line, (tactics,) if tactics else ())
