"""The command that installs an extra into this very environment."""

import shlex
import sys
from importlib.util import find_spec


def install_command(extra: str) -> str:
    """OProver is installed already, so no index is asked for it. uv's environments have no pip."""
    pip = [sys.executable, "-m", "pip", "install"]
    uv = ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*(pip if find_spec("pip") else uv), f"oprover[{extra}]"])
