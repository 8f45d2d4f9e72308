"""Compiles the Lean side for a toolchain, once."""

import hashlib
import logging
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from lean_repl.toolchain import Toolchain, cache_directory, output_of

_SOURCES = Path(__file__).parent / "lean"

log = logging.getLogger(__name__)


def worker_executable(toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(f"{toolchain.prefix}\n{toolchain.version}".encode())
    for source in sorted([*_SOURCES.glob("*.*"), *_SOURCES.glob("Repl/*.lean")]):
        if source.is_file():
            digest.update(source.read_bytes())
    executable = cache_directory() / f"worker-{digest.hexdigest()[:16]}"
    with FileLock(f"{executable}.lock"):
        if not executable.exists():
            log.info("Compiling the checker for %s (half a minute, once)", toolchain.version)
            with tempfile.TemporaryDirectory(dir=executable.parent) as folder:
                # `copyfile`, because an installed package may be read-only.
                shutil.copytree(_SOURCES, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
                lake = toolchain.prefix / "bin" / "lake"
                output_of([lake, "build"], cwd=Path(folder), env=toolchain.environment)
                Path(folder, ".lake/build/bin/worker").replace(executable)
    return executable
