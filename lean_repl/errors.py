class SetupError(Exception):
    """Lean cannot be found, installed or run."""


class ProblemError(Exception):
    """A trusted file does not compile, or poses no problem."""
