"""A recipe: every setting of a run, checked before any work starts."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from lean_repl import Limits
from oprover.corpus.library import LibrarySettings
from oprover.corpus.repairs import RepairFilter
from oprover.corpus.retrieval import Method
from oprover.corpus.split import CorpusSettings
from oprover.corpus.warm_start import WarmStartLessons
from oprover.errors import UserError
from oprover.files import read_text
from oprover.prover.prompt import Template
from oprover.prover.rollout import Budget, ProverSettings
from oprover.settings import Settings
from oprover.train.settings import (
    CptSettings,
    GspoSettings,
    ModelSettings,
    SftSettings,
    Snapshots,
    VllmSettings,
)

DEFAULT = "cpu"
SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "configs").glob("*.yaml")}


class LeanSettings(Settings):
    workers: PositiveInt | None
    """For each process. By default, a node's processes have one for each core between them."""
    seconds: PositiveFloat
    memory_gb: PositiveFloat
    heartbeats: PositiveInt = Limits.heartbeats
    ray: str | None = None
    """The address of a Ray cluster to check on. `workers` is then for each of its nodes."""

    @property
    def limits(self) -> Limits:
        memory = int(self.memory_gb * 2**30)
        return Limits(seconds=self.seconds, memory_bytes=memory, heartbeats=self.heartbeats)


class WarmStart(Settings):
    lessons: WarmStartLessons
    sft: SftSettings


class Iteration(Settings):
    rollouts: Budget
    practice: NonNegativeInt = 0
    """Proved theorems to roll out beside the pool. Each iteration draws its own."""
    repairs: RepairFilter = RepairFilter()
    teach_first_tries: bool
    """Whether SFT also shows each verified reply as a first round. The paper's does not."""
    borrow: bool = False
    """Whether other theorems' proofs are tried on those that no rollout solved, and taught."""
    replay: NonNegativeFloat
    """Warm-start lessons for each new one, so that a narrow pool does not make SFT forget."""
    sft: SftSettings
    gspo: GspoSettings


class Recipe(Settings):
    seed: NonNegativeInt
    iterations: NonNegativeInt
    model: ModelSettings
    retrieval: Method
    embedder: str
    lean: LeanSettings
    library: LibrarySettings
    corpus: CorpusSettings | None = None
    """To train on, in place of the library."""
    prover: ProverSettings
    cpt: CptSettings
    warm_start: WarmStart
    iteration: Iteration
    evaluation: Budget
    vllm: VllmSettings | None = None
    """Without it, each process samples with transformers."""
    snapshots: Snapshots = Snapshots()
    keep_checkpoints: PositiveInt | None = None
    trackers: tuple[Literal["tensorboard", "wandb"], ...] = ()

    def seed_for(self, step: str) -> int:
        return zlib.crc32(f"{self.seed} {step}".encode())


def load_recipe(name_or_path: str = DEFAULT, overrides: Sequence[str] = ()) -> Recipe:
    """The named recipe, over its `base` and under `key=value` overrides."""
    for override in overrides:
        if "=" not in override:
            raise UserError(f"`{override}` is not of the form key=value")
    try:
        layers = [*_layers(name_or_path, Path()), OmegaConf.from_dotlist(list(overrides))]
        recipe = Recipe.model_validate(OmegaConf.to_container(OmegaConf.merge(*layers)))
    except ValidationError as error:
        raise UserError("; ".join(map(_complaint, error.errors()))) from error
    except (yaml.YAMLError, OmegaConfBaseException, TypeError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"cannot read the recipe {name_or_path}: {cause}") from error
    Template(recipe.prover.template)
    return recipe


def _layers(name: str, folder: Path, above: Sequence[Path] = ()) -> list[Any]:
    path = folder / name if (folder / name).is_file() else SHIPPED.get(name)
    if path is None:
        names = ", ".join(sorted(SHIPPED))
        raise UserError(f"the recipe {name} is neither a file nor one of: {names}")
    if any(map(path.samefile, above)):
        raise UserError(f"the recipe {path} is its own base")
    text = read_text(path)
    if not isinstance(yaml.safe_load(text), dict | None):
        raise TypeError("expected lines of the form `key: value`")
    layer: Any = OmegaConf.create(text)
    if path.samefile(SHIPPED[DEFAULT]):
        return [layer]
    base = str(layer.pop("base", SHIPPED[DEFAULT]))
    return [*_layers(base, path.parent, [*above, path]), layer]


def _complaint(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    return f"unknown key {key}" if error["type"] == "extra_forbidden" else f"{key}: {error['msg']}"
