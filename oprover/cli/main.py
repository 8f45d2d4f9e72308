import contextlib
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from oprover.cli.advice import with_advice
from oprover.cli.arguments import parse
from oprover.errors import UserError
from oprover.extras import install_command
from oprover.terminal import printable

_MODULES = {"train": "evolve"}


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(list(sys.argv[1:] if arguments is None else arguments))
    # Imported late, so that `--help` answers at once.
    import asyncio

    from lean_repl import ProblemError, SetupError
    from retrieval.errors import RetrievalError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Lean's text is UTF-8 in any locale.
    signal.signal(signal.SIGINT, _stop)
    signal.signal(signal.SIGTERM, _stop)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("lean_repl").setLevel(logging.INFO)
    try:
        command = _MODULES.get(options.command, options.command)
        return int(asyncio.run(importlib.import_module(f"oprover.cli.{command}").run(options)))
    except ModuleNotFoundError as error:
        cause = f"this needs the `train` extra (no {error.name}): run {install_command('train')}"
    except BrokenPipeError:
        _stop(signal.SIGPIPE)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (UserError, SetupError, ProblemError, RetrievalError) as error:
        cause = with_advice(" ".join(str(error).strip().splitlines()[:2]))
    print(f"oprover: {printable(cause)}", file=sys.stderr)
    return 2


def _stop(number: int, _: object = None) -> NoReturn:
    """Leaves at once. Every file is written atomically, so there is nothing to finish."""
    import psutil

    children = psutil.Process().children(recursive=True)
    for child in children:
        with contextlib.suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=2)
    os._exit(128 + number)
