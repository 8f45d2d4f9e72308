from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    """For one attempt. Loading its problem does not count."""
    load_seconds: float = 900
    memory_bytes: int = 6 << 30
    """Private memory of one worker; the libraries that it maps are shared."""
    heartbeats: int = 4_000_000
    """The most that `maxHeartbeats` can be for an attempt, whatever it or its problem sets."""
    attempt_characters: int = 1_000_000
    problem_characters: int = 10_000_000
    feedback_characters: int = 100_000
