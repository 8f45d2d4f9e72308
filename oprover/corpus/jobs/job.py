"""What all jobs share: work in order, commits as it goes, a rejects file, and resuming."""

import json
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

from filelock import FileLock

from oprover.corpus.intake import Intake
from oprover.corpus.rows import Row, identify
from oprover.files import flush
from oprover.problems.rows import Refusal
from oprover.progress import progress
from oprover.tasks import in_order

_REJECTS_FORMAT = 1
_ROWS_IN_A_COMMIT = 40_000
_CHARACTERS_IN_A_COMMIT = 64 << 20
# A kill costs at most a tenth of the work so far, and a long job does not make countless files.
_LEAST_SECONDS, _MOST_SECONDS = 3, 600


@dataclass(frozen=True)
class Unsettled(Refusal):
    """Not the row's fault. Running the job again tries it again."""


type Made = Sequence[Row | Refusal]


@dataclass
class Report:
    added: Counter[str] = field(default_factory=Counter)
    is_fruitful: bool = False
    """Whether the job has made any row, new or not, now or before."""
    rejected: int = 0
    first_refusal: Refusal | None = None
    rejects: Path | None = None


@dataclass
class _Progress:
    terms: str
    done: int = 0
    rejects_bytes: int = 0
    is_fruitful: bool = False
    is_unsettled: bool = False
    is_finished: bool = False


@dataclass(frozen=True)
class Job:
    intake: Intake
    name: str
    subject: str
    """What it works on. With `name`, it says which job this is."""
    terms: object
    """All else that bears on the result. If that changes, the job starts from the top."""
    in_flight: int = 1024

    async def run[T](
        self,
        items: Callable[[int], Iterable[T]],
        work: Callable[[T], Awaitable[Made]],
        total: int | None = None,
    ) -> Report:
        """`items(n)` leaves out the first n."""
        corpus, key = self.intake.corpus, f"{self.name}-{identify(self.subject)[:8]}"
        rejects, report = corpus.folder / "rejects" / f"{key}.jsonl", Report()
        corpus.add([])
        with FileLock(corpus.folder / f".{key}.lock"):
            corpus.refresh()
            state = _Progress(**corpus.jobs.get(key, {"terms": ""}))
            if state.terms != identify(self.terms) or (state.is_finished and state.is_unsettled):
                state = _Progress(identify(self.terms))
            with progress(self.name.capitalize(), total, state.done) as bar:
                results = in_order(map(work, items(state.done)), self.in_flight)
                async for made, count, state.is_finished in _in_commits(results, bar.update):
                    refusals = [one for one in made if isinstance(one, Refusal)]
                    state.done += count
                    state.rejects_bytes = _append(rejects, state.rejects_bytes, refusals)
                    state.is_unsettled |= Unsettled in map(type, refusals)
                    rows = [one for one in made if isinstance(one, Row)]
                    state.is_fruitful = report.is_fruitful = state.is_fruitful or bool(rows)
                    report.added += self.intake.add(rows, {key: asdict(state)})
                    report.rejected += len(refusals)
                    report.first_refusal = report.first_refusal or next(iter(refusals), None)
        report.rejects = rejects if rejects.exists() else None
        return report


def skipping[T](items: Iterable[T]) -> Callable[[int], Iterable[T]]:
    return lambda count: islice(items, count, None)


async def _in_commits(
    results: AsyncIterator[Made], tick: Callable[[], object]
) -> AsyncIterator[tuple[Made, int, bool]]:
    """What some items made, how many they were, and whether they are the last."""
    started = committed = time.monotonic()
    made: list[Row | Refusal] = []
    count = characters = 0
    try:
        async for result in results:
            made += result
            count += 1
            tick()
            characters += sum(len(getattr(row, "text", "")) for row in result)
            patience = min(max(_LEAST_SECONDS, (committed - started) / 10), _MOST_SECONDS)
            is_full = len(made) >= _ROWS_IN_A_COMMIT or characters >= _CHARACTERS_IN_A_COMMIT
            if is_full or time.monotonic() - committed > patience:
                yield made, count, False
                made, count, characters, committed = [], 0, 0, time.monotonic()
    except Exception:
        yield made, count, False  # A server that fails does not undo what it has done.
        raise
    yield made, count, True


def _append(file: Path, committed_bytes: int, refusals: Sequence[Refusal]) -> int:
    """What lies past the committed part was written before a kill, and is about to be repeated."""
    if not refusals and not committed_bytes:
        file.unlink(missing_ok=True)
        return 0
    file.parent.mkdir(exist_ok=True)
    with file.open("ab") as stream:
        if stream.tell() > committed_bytes:
            stream.truncate(committed_bytes)
        for refusal in refusals:
            line = json.dumps({"format": _REJECTS_FORMAT, **asdict(refusal)}, ensure_ascii=False)
            stream.write(line.encode(errors="replace") + b"\n")
    flush(file)
    return os.path.getsize(file)
