"""One HTML page, with no script and nothing to fetch, for an evaluation or a training run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from oprover.errors import UserError
from oprover.evaluate.chart import HEIGHT, WIDTH, Chart
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.summary import interval, summarise
from oprover.prover.rollout import Budget

type Record = Mapping[str, Any]


def evaluation_page(folder: EvaluationFolder, most_rollouts: int) -> Iterator[str]:
    terms = folder.terms
    if not any(folder.results()):
        raise UserError(f"{folder.folder} has no result yet")
    summary = summarise(folder.results(), Budget(samples=terms["samples"], rounds=terms["rounds"]))
    best = {attempts: found["pass"] for attempts, found in summary["best_pass"].items()}
    charts = [
        _chart("pass@k, with 95% intervals", summary["pass_at"], summary["pass_at_interval"]),
        _chart(f"pass@{terms['samples']} by round", summary["pass_by_round"]),
        _chart("BestPass(B), for B attempts", best),
    ]
    return _page(
        "evaluation",
        title=f"{terms['model']} on {terms['benchmark']}",
        waiting=len(terms.pop("names")) - summary["problems"],
        terms=terms,
        summary=summary,
        charts=[chart for chart in charts if len(chart.values) > 1],
        results=folder.results(),
        most_rollouts=most_rollouts,
    )


def run_page(
    name: str, stages: Sequence[Record], metrics: Mapping[str, Sequence[Record]]
) -> Iterator[str]:
    scores = {stage["name"].replace("_", " "): stage["held_out"] for stage in stages}
    shares = {stage: one["solved"] / max(1, one["problems"]) for stage, one in scores.items()}
    bands = {
        stage: interval(shares[stage], max(1, one["problems"])) for stage, one in scores.items()
    }
    charts = [_chart("Held-out theorems solved, with 95% intervals", shares, bands)]
    for step, rows in metrics.items():
        key = "reward" if any("reward" in row for row in rows) else "loss"
        values = {str(r["step"]): r[key] for r in rows if math.isfinite(r.get(key, math.nan))}
        charts.append(
            Chart(f"{step}: {key} by step", [*values], [*values.values()], is_share=False)
        )
    return _page("run", title=name, stages=stages, charts=[c for c in charts if c.values])


def _chart(title: str, values: Mapping[str, float], bands: Record | None = None) -> Chart:
    return Chart(title, list(values), list(values.values()), list((bands or {}).values()))


def _page(kind: str, **fields: object) -> Iterator[str]:
    pages = Environment(
        loader=PackageLoader("oprover.evaluate"),
        autoescape=True,
        trim_blocks=True,
        undefined=StrictUndefined,
    )
    return pages.get_template(f"{kind}.html").generate(width=WIDTH, height=HEIGHT, **fields)
