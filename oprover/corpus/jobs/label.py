"""`corpus label`: a model gives each statement a domain and a level."""

import re
from collections.abc import Iterator, Sequence

from oprover.corpus.intake import Intake
from oprover.corpus.jobs.asking import Asker
from oprover.corpus.jobs.job import Job, Made, Report
from oprover.corpus.rows import Label, Provenance, Statement
from oprover.corpus.selection import is_duplicate, mentioned_in
from oprover.problems.rows import Refusal

MODEL_LABELLED = "model-labelled"
DOMAINS = (
    *("algebra", "number theory", "analysis", "topology", "geometry", "combinatorics"),
    *("probability and statistics", "logic and foundations", "computation", "other"),
)
LEVELS = ("elementary", "high school", "undergraduate", "graduate and above")

_TRIES = 3


async def label(intake: Intake, ask: Asker) -> Report:
    corpus = intake.corpus
    is_wanted = ~(is_duplicate(corpus) | mentioned_in(corpus, corpus.labels, "id"))

    def items(start: int) -> Iterator[Statement | None]:
        for row, wanted in zip(corpus.statements.rows(start), is_wanted[start:], strict=False):
            yield row if wanted else None

    async def rows(row: Statement | None) -> Made:
        if not row:
            return []
        fields = {"statement": row.text, "informal": row.informal or ""}
        for seed in range(_TRIES):
            answer = await ask("label", seed, domains=DOMAINS, levels=LEVELS, **fields)
            domain, level = _chosen("domain", DOMAINS, answer), _chosen("level", LEVELS, answer)
            if domain and level:
                made = Provenance(origin=MODEL_LABELLED, licence=row.licence, policy=ask.name)
                return [Label(id=row.id, domain=domain, level=level, **made)]
        return [Refusal(row.origin, 0, f"{row.name} got no label: the model said {answer[:200]!r}")]

    job = Job(intake, "label", ask.name, (ask.prompts.source, ask.sampling))
    return await job.run(items, rows, len(is_wanted))


def _chosen(heading: str, options: Sequence[str], answer: str) -> str | None:
    """By its first word, after the last heading that one follows. Markdown and JSON do no harm."""
    by_word = {option.split()[0]: option for option in options}
    words = re.findall(rf"{heading}\W+({'|'.join(by_word)})(?![a-z])", answer.lower())
    return by_word[words[-1]] if words else None
