"""The problems of a benchmark: a published one by its name, or those of a file or a folder."""

import io
import logging
import re
import tarfile
import urllib.request
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from lean_repl.toolchain import cache_directory, making
from oprover.errors import UserError
from oprover.files import replacing
from oprover.problems.rows import Posed, Reading, Refusal
from oprover.records import Input, Record, blaming

_UNFIT_FOR_A_FILE = re.compile(r'[\x00-\x20\x7f-\x9f/\\:*?"<>|]|^\.')
_LONGEST_NAME = 200
"""In bytes."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Published:
    source: str
    """The URL of a file or an archive at a fixed commit, or the name of a hub dataset."""
    problems: int
    """In all its splits."""
    folder: str = ""
    """In the archive."""

    def fetched(self, name: str) -> Input:
        if "://" not in self.source:
            return Input(self.source)
        place = cache_directory() / "benchmarks" / (name if self.folder else f"{name}.jsonl")
        with making(place) as is_missing, blaming(self.source):
            if is_missing:
                log.warning("Downloading %s", self.source)
                with replacing(place) as draft:
                    self._download(draft)
        return Input.named(str(place))

    def _download(self, place: Path) -> None:
        with urllib.request.urlopen(self.source, timeout=30) as reply:
            content = reply.read()
        if not self.folder:
            place.write_bytes(content)
            return
        place.mkdir()
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            for member in archive:
                path = Path(member.name)
                if path.match(f"{self.folder}/*.lean") and (file := archive.extractfile(member)):
                    (place / path.name).write_bytes(file.read())


_FILES = "https://raw.githubusercontent.com"
_DEEPSEEK = f"{_FILES}/deepseek-ai/DeepSeek-Prover-V1.5/2c4ba9119eef74d0d611f494261b2c5bae98c69a"
_GOEDEL = f"{_FILES}/Goedel-LM/Goedel-Prover-V2/2e9036e118464aa96a8bebaf9f5b9d091aa3585c"
_PUTNAM = "https://github.com/trishullab/PutnamBench/archive"
PUBLISHED = {
    "minif2f": Published(f"{_DEEPSEEK}/datasets/minif2f.jsonl", 488),
    "proofnet": Published(f"{_DEEPSEEK}/datasets/proofnet.jsonl", 371),
    "matholympiadbench": Published(f"{_GOEDEL}/dataset/MOBench.jsonl", 360),
    "proverbench": Published("deepseek-ai/DeepSeek-ProverBench", 325),
    "putnambench": Published(
        f"{_PUTNAM}/3c9b9268ebd132d482938b8e9d242dd71fc1ebc0.tar.gz", 672, "lean4/src"
    ),
}


def published_input(name: str) -> Input | None:
    """A file or a folder of that name comes first."""
    published = None if Path(name).exists() else PUBLISHED.get(name.lower())
    return published.fetched(name.lower()) if published else None


def load_problems(name: str, split: str | None, reading: Reading) -> list[Posed]:
    """Each has a name of its own that is fit for a file. A published one gives its test split."""
    published = published_input(name)
    records = list(published or Input.named(name))
    if published and len(records) != (expected := PUBLISHED[name.lower()].problems):
        raise UserError(f"{name} has {len(records)} rows where {expected} were published")
    wanted = (split or ("test" if published else "all")).lower()
    problems = []
    for posed in reading(_in_split(records, wanted)):
        if isinstance(posed, Refusal):
            raise UserError(f"{posed.file}:{posed.line}: {posed.reason}")
        problems.append(posed)
    if not problems:
        splits = ", ".join(sorted({_split_of(record) for record in records}))
        raise UserError(
            f"{name} holds no problem" + f" in that split: it has {splits}" * bool(splits)
        )
    return list(_named_apart(_without_lemmas(problems)))


def _split_of(record: Record) -> str:
    return str(record.fields.get("split") or "test").strip().lower()


def _in_split(records: Iterable[Record], wanted: str) -> Iterator[Record]:
    return (one for one in records if one.fault or wanted in ("all", _split_of(one)))


def _without_lemmas(problems: Iterable[Posed]) -> Iterator[Posed]:
    """In a Lean file that has open theorems, the proved ones only serve them."""
    for file, grouped in groupby(problems, lambda posed: posed.file):
        own = list(grouped)
        is_lean = file.lower().endswith(".lean")
        yield from (is_lean and [posed for posed in own if not posed.proofs]) or own


def _named_apart(problems: Iterable[Posed]) -> Iterator[Posed]:
    """Some file systems ignore letter case."""
    last_number: dict[str, int] = {}
    for posed in problems:
        fit = _UNFIT_FOR_A_FILE.sub("_", posed.name).encode()[:_LONGEST_NAME]
        name = stem = fit.decode(errors="ignore")
        while name.casefold() in last_number:
            last_number[stem.casefold()] += 1
            name = f"{stem}_{last_number[stem.casefold()]}"
        last_number[name.casefold()] = 1
        yield replace(posed, name=name)
