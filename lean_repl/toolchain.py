"""Where Lean is: a Lake project's, the one on PATH, or one installed for the user."""

import json
import logging
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from lean_repl.errors import SetupError

MANAGED_VERSION = "4.33.0"
_LAKEFILES = ("lakefile.toml", "lakefile.lean")
_NO_IMPORTS = '{"imports": [], "isModule": false}'
# A hole would be an error under the first. The others are those that an attempt may not set.
_OPTIONS_NOT_TAKEN = (
    "warningAsError",
    "debug",
    "compiler",
    "interpreter",
    "bootstrap",
    "sat",
    "doc",
)

type LeanOptions = Mapping[str, bool | int | str]

log = logging.getLogger(__name__)


def cache_directory() -> Path:
    directory = Path(os.environ.get("OPROVER_CACHE") or user_cache_path("oprover")).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    return directory


@contextmanager
def making(file: Path) -> Iterator[bool]:
    """Yields whether `file` is missing. If so, other processes wait for this one to make it."""
    if file.exists():
        yield False
        return
    from filelock import FileLock  # Slow to import, and needed once.

    file.parent.mkdir(exist_ok=True)
    with FileLock(f"{file}.lock"):
        yield not file.exists()


def output_of(
    command: Sequence[str | Path],
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    given: str = "",
) -> str:
    name = " ".join(map(str, command))
    try:
        result = subprocess.run(
            command, cwd=cwd, env=env, input=given, capture_output=True, text=True
        )
    except OSError as error:
        raise SetupError(f"cannot run `{name}`: {error.strerror}") from error
    if result.returncode:
        lines = (result.stdout + result.stderr).strip().splitlines() or ["no output"]
        cause = next((line for line in lines if "error" in line), lines[-1])
        raise SetupError(f"`{name}` failed with status {result.returncode}: {cause}")
    return result.stdout.strip()


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    """As `lean --version` prints it, commit and platform included."""
    import_path: str = ""
    source_path: str = ""

    @classmethod
    def of_executable(cls, lean: str | Path, project: Path | None = None) -> Toolchain:
        # elan's `lean` picks its version by the folder in which it runs.
        prefix = Path(output_of([lean, "--print-prefix"], cwd=project))
        version = output_of([lean, "--version"], cwd=project)
        if not version.startswith("Lean (version 4"):
            raise SetupError(f"{lean} is not Lean 4: `--version` printed {version[:80]!r}")
        toolchain = cls(prefix, version)
        return toolchain._in_project(project) if project else toolchain

    @property
    def environment(self) -> dict[str, str]:
        """Variables for Lean's processes. They need none of the user's secrets, so get none."""
        return {
            "PATH": os.pathsep.join([str(self.prefix / "bin"), os.environ.get("PATH", os.defpath)]),
            "LEAN_SYSROOT": str(self.prefix),
            "LEAN_PATH": self.import_path,
            "LEAN_SRC_PATH": os.pathsep.join(
                filter(None, [self.source_path, str(self.prefix / "src" / "lean")])
            ),
        }

    def lake(self, project: Path, *arguments: str, given: str = "") -> str:
        command = [self.prefix / "bin" / "lake", *arguments]
        return output_of(list(map(str, command)), project, os.environ | self.environment, given)

    def options_of(self, project: Path, file: Path) -> LeanOptions:
        """The `leanOptions` for a file. Each is weak: it may be declared by an import."""
        question = "setup-file", f"./{file}", "-", "--no-build", "--no-cache"
        try:
            options = json.loads(self.lake(project, *question, given=_NO_IMPORTS))["options"]
        except SetupError as error:  # Lake does not answer until a library's `needs` are built.
            log.warning("Checking %s without its leanOptions; try `lake build`. %s", file, error)
            return {}
        named = ((name.removeprefix("weak."), value) for name, value in options.items())
        return {
            f"weak.{name}": value
            for name, value in named
            if name.split(".")[0] not in _OPTIONS_NOT_TAKEN
        }

    @property
    def has_mathlib(self) -> bool:
        return self.has_module("Mathlib.Init")

    def has_module(self, name: str) -> bool:
        return self.find_module(name) is not None

    def find_module(self, name: str) -> Path | None:
        return _find(name, ".olean", self.import_path, self.prefix / "lib" / "lean")

    def find_source(self, name: str) -> Path | None:
        return _find(name, ".lean", self.source_path, self.prefix / "src" / "lean")

    def _in_project(self, project: Path) -> Toolchain:
        lines = self.lake(project, "env", "printenv", "LEAN_PATH", "LEAN_SRC_PATH").splitlines()
        paths = (
            os.pathsep.join(str(project.absolute() / one) for one in line.split(os.pathsep) if one)
            for line in lines[-2:]
        )
        return Toolchain(self.prefix, self.version, *paths)


def _find(module: str, suffix: str, search_path: str, own: Path) -> Path | None:
    path = re.sub("[«»]", "", module).replace(".", "/") + suffix
    files = (Path(folder, path) for folder in [*search_path.split(os.pathsep), str(own)] if folder)
    return next(filter(Path.is_file, files), None)


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _LAKEFILES)


def project_around(path: Path) -> Path | None:
    return next(filter(is_project, [path.absolute(), *path.absolute().parents]), None)


def path_in_project(project: Path | str | None, file: Path) -> Path | None:
    """The path of a Lean file from the project's folder, if it lies there."""
    folder, file = Path(project or "").resolve(), file.resolve()
    is_own = project and file.suffix == ".lean" and file.is_relative_to(folder)
    return file.relative_to(folder) if is_own else None


async def managed_lean() -> Path:
    """The `lean` in the user's cache, installed from conda-forge on first use."""
    prefix = cache_directory() / f"lean-{MANAGED_VERSION}"
    # A conda prefix cannot be renamed into place, so a marker says that it is whole.
    complete = prefix / ".complete"
    with making(complete) as is_missing:
        if is_missing:
            log.info("Installing Lean %s into %s (about 900 MB, once)", MANAGED_VERSION, prefix)
            await _install(prefix)
            complete.touch()
    return prefix / "bin" / "lean"


async def _install(prefix: Path) -> None:
    import rattler  # Slow to import, and needed once.

    packages = cache_directory() / "conda"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"lean4 =={MANAGED_VERSION}"],
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=packages, show_progress=True)
    except Exception as error:  # rattler's errors share no base class.
        raise SetupError(f"cannot install Lean from conda-forge: {error}") from error
