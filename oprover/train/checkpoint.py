"""A checkpoint: a transformers folder that also remembers how its model was prompted."""

from pathlib import Path

from torch import Tensor

from oprover.files import read_versioned, replacing, write_text, write_versioned
from oprover.policy.model import Model
from oprover.prover.prompt import Template
from oprover.prover.rollout import ProverSettings
from oprover.train.weights import write_model

FORMAT = 1
_SETTINGS = "oprover.json"
_TEMPLATE = "oprover_prompt.jinja"


def save_checkpoint(
    folder: Path, model: Model, weights: dict[str, Tensor], settings: ProverSettings
) -> None:
    with replacing(folder) as draft:
        write_model(draft, model, weights, untied=False)
        write_text(draft / _TEMPLATE, Template(settings.template).source)
        write_versioned(draft / _SETTINGS, FORMAT, settings.model_dump(exclude={"template"}))


def prover_settings(folder: Path) -> ProverSettings:
    """The checkpoint's own settings, or the defaults for a model that was trained elsewhere."""
    if not (folder / _SETTINGS).is_file():
        return ProverSettings()
    stored = read_versioned(folder / _SETTINGS, FORMAT)
    return ProverSettings(template=str(folder / _TEMPLATE), **stored)
