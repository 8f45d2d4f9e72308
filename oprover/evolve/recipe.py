"""A recipe: every setting of a run, checked before any work starts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from lean_repl import Limits
from oprover.corpus.library import LibrarySettings
from oprover.corpus.repairs import RepairFilter
from oprover.corpus.warm_start import WarmStartLessons
from oprover.errors import UserError
from oprover.files import read_text
from oprover.prover.prompt import Template
from oprover.prover.rollout import Budget, ProverSettings
from oprover.settings import Settings
from oprover.train.settings import GspoSettings, ModelSettings, Supervised

DEFAULT = "cpu"
SHIPPED = {path.stem: path for path in (Path(__file__).parents[1] / "configs").glob("*.yaml")}


class LeanSettings(Settings):
    workers: PositiveInt | None
    """For each process. By default, one for each core."""
    seconds: PositiveFloat
    memory_gb: PositiveFloat

    @property
    def limits(self) -> Limits:
        return Limits(seconds=self.seconds, memory_bytes=int(self.memory_gb * 2**30))


class WarmStart(Settings):
    lessons: WarmStartLessons
    sft: Supervised


class Iteration(Settings):
    rollouts: Budget
    repairs: RepairFilter = RepairFilter()
    teach_first_tries: bool
    """Whether SFT also shows each verified reply as a first round. The paper's does not."""
    sft: Supervised
    gspo: GspoSettings


class Recipe(Settings):
    seed: NonNegativeInt
    iterations: NonNegativeInt
    model: ModelSettings
    embedder: str
    lean: LeanSettings
    library: LibrarySettings
    prover: ProverSettings
    cpt: Supervised
    warm_start: WarmStart
    iteration: Iteration
    evaluation: Budget


def load_recipe(name_or_path: str = DEFAULT, overrides: Sequence[str] = ()) -> Recipe:
    """The default recipe, under the named one, under `key=value` overrides."""
    path = Path(name_or_path)
    if not path.is_file():
        if name_or_path not in SHIPPED:
            names = ", ".join(sorted(SHIPPED))
            raise UserError(f"the recipe {name_or_path} is neither a file nor one of: {names}")
        path = SHIPPED[name_or_path]
    for override in overrides:
        if "=" not in override:
            raise UserError(f"`{override}` is not of the form key=value")
    try:
        layers = [_read(SHIPPED[DEFAULT]), _read(path), OmegaConf.from_dotlist(list(overrides))]
        recipe = Recipe.model_validate(OmegaConf.to_container(OmegaConf.merge(*layers)))
    except ValidationError as error:
        raise UserError("; ".join(map(_complaint, error.errors()))) from error
    except (yaml.YAMLError, OmegaConfBaseException, TypeError) as error:
        raise UserError(f"cannot read the recipe {path}: {' '.join(str(error).split())}") from error
    Template(recipe.prover.template)
    return recipe


def _read(path: Path) -> Any:
    text = read_text(path)
    if not isinstance(yaml.safe_load(text), dict | None):
        raise TypeError("expected lines of the form `key: value`")
    return OmegaConf.create(text)


def _complaint(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    return f"unknown key {key}" if error["type"] == "extra_forbidden" else f"{key}: {error['msg']}"
