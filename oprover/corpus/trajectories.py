"""Rollouts on disk: a JSON line for each theorem."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from lean_repl import Reason, Status
from oprover.files import read_rows, write_rows
from oprover.prover.rollout import Group

FORMAT = 1


@dataclass(frozen=True)
class Turn:
    reply: str
    code: str
    well_formed: bool
    reason: Reason
    feedback: str


@dataclass(frozen=True)
class Trajectory:
    rounds: tuple[Turn, ...]
    proof: str | None
    """The whole verified theorem."""

    @property
    def is_judged(self) -> bool:
        return self.rounds[-1].reason.status is not Status.UNKNOWN


@dataclass(frozen=True)
class Trajectories:
    name: str
    statement: str
    references: tuple[str, ...]
    rollouts: tuple[Trajectory, ...]

    @classmethod
    def of(cls, group: Group) -> Trajectories:
        rollouts = tuple(
            Trajectory(
                tuple(
                    Turn(
                        round.sample.text,
                        round.reply.code,
                        round.reply.well_formed,
                        round.verdict.reason,
                        round.verdict.feedback,
                    )
                    for round in rollout.rounds
                ),
                rollout.proof.code if rollout.proof else None,
            )
            for rollout in group.rollouts
        )
        return cls(group.goal.name, group.goal.statement, group.references, rollouts)

    @property
    def successes(self) -> list[bool]:
        """Of the rollouts that were judged."""
        return [rollout.proof is not None for rollout in self.rollouts if rollout.is_judged]

    @property
    def failures(self) -> list[Turn]:
        """The distinct attempts that another round followed."""
        turns = (turn for rollout in self.rollouts for turn in rollout.rounds[:-1])
        return list({turn.code: turn for turn in turns if turn.well_formed}.values())

    @property
    def is_hard(self) -> bool:
        """Neither always nor never solved, so that there is something to learn from it."""
        return any(self.successes) and not all(self.successes)


def write_trajectories(path: Path, theorems: Iterable[Trajectories]) -> None:
    write_rows(path, FORMAT, map(asdict, theorems))


def read_trajectories(path: Path) -> list[Trajectories]:
    return list(map(TypeAdapter(Trajectories).validate_python, read_rows(path, FORMAT)))
