"""The figures of an evaluation."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean
from typing import Any

from oprover.evaluate.results import Result, Standing
from oprover.prover.rollout import Budget

_Z = NormalDist().inv_cdf(0.975)


def pass_at(k: int, samples: int, successes: int) -> float:
    """The chance that k of the samples, drawn without putting back, hold a success."""
    return 1 - math.comb(samples - successes, k) / math.comb(samples, k)


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's, at 95%. A mean of values between 0 and 1 varies no more than a share does."""
    weight = _Z**2 / count
    spread = _Z * math.sqrt((share * (1 - share) + weight / 4) / count)
    low, high = ((share + weight / 2 + sign * spread) / (1 + weight) for sign in (-1, 1))
    return round(max(0.0, low), 4), round(min(1.0, high), 4)


def summarise(results: Iterable[Result], budget: Budget) -> dict[str, Any]:
    """A sample that was cut off or never judged counts as a failure."""
    totals: Counter[str] = Counter()
    credits: Counter[str] = Counter()
    seconds, solving = 0.0, []
    for result in results:
        solving.append(result.solving_rounds(budget.samples))
        credits.update(filter(None, [result.credit]))
        totals.update(
            {result.standing.value: 1},
            tokens=result.tokens,
            unknown_rollouts=result.unknown_rollouts,
            cut_off_rollouts=result.cut_off_rollouts,
            notation_updated=result.is_updated,
        )
        seconds += result.seconds

    def rate(k: int, rounds: int) -> float:
        successes = (sum(number <= rounds for number in numbers) for numbers in solving)
        return round(fmean(pass_at(k, budget.samples, count) for count in successes), 6)

    passes = {k: rate(k, budget.rounds) for k in _doublings(budget.samples)}
    best = {}
    for attempts in _doublings(budget.samples * budget.rounds):
        splits = [(attempts // r, r) for r in range(1, budget.rounds + 1) if attempts % r == 0]
        if splits := [(k, rounds) for k, rounds in splits if k <= budget.samples]:
            k, rounds = max(splits, key=lambda split: rate(*split))
            best[str(attempts)] = {"pass": rate(k, rounds), "samples": k, "rounds": rounds}
    solved = totals[Standing.SOLVED]
    return {
        "problems": len(solving),
        **{standing.value: totals[standing] for standing in Standing},
        "solved_by": dict(credits.most_common()),
        "pass_at": {str(k): share for k, share in passes.items()},
        "pass_at_interval": {str(k): interval(share, len(solving)) for k, share in passes.items()},
        "pass_by_round": {str(r): rate(budget.samples, r) for r in range(1, budget.rounds + 1)},
        "best_pass": best,
        "tokens": totals["tokens"],
        "tokens_per_solved": round(totals["tokens"] / solved, 1) if solved else None,
        "seconds_per_problem": round(seconds / len(solving), 2),
        "unknown_rollouts": totals["unknown_rollouts"],
        "cut_off_rollouts": totals["cut_off_rollouts"],
        "notation_updated": int(totals["notation_updated"]),
    }


def _doublings(most: int) -> Sequence[int]:
    return sorted({*(1 << power for power in range(most.bit_length())), most})
