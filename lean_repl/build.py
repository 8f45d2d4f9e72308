"""Compiles the Lean side for a toolchain, once."""

import hashlib
import logging
import shutil
import tempfile
from pathlib import Path

from lean_repl.errors import SetupError
from lean_repl.toolchain import Toolchain, cache_directory, making, output_of

_SOURCES = Path(__file__).parent / "lean"

log = logging.getLogger(__name__)


def worker_executable(toolchain: Toolchain) -> Path:
    executable = _cached(toolchain)
    with making(executable) as is_missing:
        if is_missing:
            log.info("Compiling the checker for %s (about a minute, once)", toolchain.version)
            with tempfile.TemporaryDirectory(dir=executable.parent) as folder:
                # `copyfile`, because an installed package may be read-only.
                shutil.copytree(_SOURCES, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
                _build(toolchain, Path(folder)).replace(executable)
    return executable


def _cached(toolchain: Toolchain) -> Path:
    digest = hashlib.sha256(f"{toolchain.prefix}\n{toolchain.version}".encode())
    for source in sorted([_SOURCES / "lakefile.toml", *_SOURCES.rglob("*.lean")]):
        digest.update(source.read_bytes())
    return cache_directory() / f"worker-{digest.hexdigest()[:16]}"


def _build(toolchain: Toolchain, folder: Path) -> Path:
    def build(target: str) -> Path:
        output_of([toolchain.prefix / "bin/lake", "build", target], folder, toolchain.environment)
        return folder / ".lake/build/bin" / target

    try:
        return build("worker")
    except SetupError as error:
        executable = build("plain")
        log.warning("With this Lean the checker reuses no work between attempts: %s", error)
        return executable
