"""What rollouts leave in a corpus: proofs, trajectories and repairs."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from oprover.corpus.repairs import RepairFilter, repairs
from oprover.corpus.rows import Proof, Provenance, Rollout, Row, identify
from oprover.corpus.trajectories import Trajectories


def harvest(
    theorems: Iterable[Trajectories],
    draw: object,
    provenance: Provenance,
    limits: RepairFilter,
    encode: Callable[[str], Sequence[object]],
) -> Iterator[Row]:
    """`draw` tells these rollouts from others at the same statements."""
    for theorem in theorems:
        name = theorem.name
        judged = (rollout for rollout in theorem.rollouts if rollout.is_judged)
        for number, rollout in enumerate(judged):
            yield Rollout(
                id=identify(name, draw, number),
                statement=name,
                references=theorem.references,
                rounds=rollout.rounds,
                proved=bool(rollout.proof),
                **provenance,
            )
            if code := rollout.proof:
                key, reply = identify(name, code), rollout.rounds[-1].reply
                yield Proof(id=key, statement=name, code=code, reply=reply, **provenance)
        yield from repairs(theorem, limits, encode, provenance)
