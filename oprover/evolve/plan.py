"""What `--dry-run` prints. It reads the models' configurations, and loads no weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from oprover.credentials import is_url
from oprover.errors import UserError
from oprover.evolve.recipe import Recipe
from oprover.prover.rollout import Budget
from oprover.train.scratch import scratch_config
from oprover.train.settings import SftSettings
from oprover.train.weights import add_adapters

PROCESSES = (1, 4, 8, 32, 64)


def planned_stages(recipe: Recipe, stage: str | None) -> Iterator[tuple[str, str]]:
    """The name and the size of each stage of the loop, or of the one that is named."""
    cpt, gspo, library = recipe.cpt, recipe.iteration.gspo, recipe.library
    pool, held_out = (draw.files * draw.per_file for draw in (library.pool, library.held_out))
    name, source = "library", ", ".join(library.modules)
    if own := recipe.corpus:
        name, source, pool, held_out = "corpus", str(own.path), own.pool, own.held_out
    yield name, f"{source}: a pool of {pool:,}, and {held_out:,} held out"
    if stage in (None, "cpt"):
        total = sum(source.weight for source in cpt.sources)
        shares = ", ".join(f"{s.weight / total:.0%} {s.path}" for s in cpt.sources)
        yield "cpt", f"{cpt.tokens:,} tokens in {cpt.steps:,} steps: {shares}"
    if stage in (None, "sft"):
        lessons = recipe.warm_start.lessons
        taught = f"up to {lessons.proofs:,} proofs and {lessons.repairs:,} repairs"
        taught += f", borrowed proofs at {lessons.borrowed:,} theorems" * bool(lessons.borrowed)
        yield "warm start", f"{taught}, {_schedule(recipe.warm_start.sft)}"
    if stage in (None, "gspo"):
        times = "" if stage else f" ×{recipe.iterations}"
        more = f", and at {count:,} proved ones" if (count := recipe.iteration.practice) else ""
        yield f"pool{times}", f"{_budget(recipe.iteration.rollouts)} at each theorem{more}"
        if not stage:
            yield f"sft{times}", f"on the repairs, {_schedule(recipe.iteration.sft)}"
        drawn = f"{_budget(gspo.rollouts)} at {gspo.theorems_per_step} hard cases"
        yield f"gspo{times}", f"{gspo.steps} steps, each of {drawn}"
        yield "sampler", _sampler(recipe)
    if not stage:
        yield "held out", f"{_budget(recipe.evaluation)}, {recipe.iterations + 2} times"


def _budget(budget: Budget) -> str:
    return f"{budget.samples} rollouts of {budget.rounds} rounds"


def _schedule(sft: SftSettings) -> str:
    return f"epochs {sft.epochs:g}, batch {sft.batch_size}"


def _sampler(recipe: Recipe) -> str:
    if not (vllm := recipe.vllm):
        return "transformers, in each process"
    started = f"{len(vllm.gpus)} on each node, on GPUs {list(map(list, vllm.gpus))}"
    return f"vLLM servers: {', '.join(vllm.urls) or started}; weights by {vllm.transfer}"


@dataclass(frozen=True)
class MemoryEstimate:
    parameters: int
    trained: int
    bytes_by_launch: dict[str, list[float]]
    """On each trainer's device, for each count in `PROCESSES`."""


def estimate_memory(recipe: Recipe) -> MemoryEstimate:
    model = recipe.model
    config = _config(model.name) if model.name else scratch_config(model.scratch)
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(config)
        embeds = recipe.retrieval != "bm25" and not is_url(recipe.embedder)
        embedder = AutoModel.from_config(_config(recipe.embedder)).num_parameters() if embeds else 0
        if model.lora:
            add_adapters(network, model.lora)
    whole, trained = network.num_parameters(), network.num_parameters(only_trainable=True)
    width = 4 if model.precision == "float32" else 2
    copies = embedder + (0 if recipe.vllm else whole)
    fixed = width * copies + _activation_bytes(recipe, config.get_text_config(), width)
    # A trained weight also has a float32 copy, a gradient and Adam's two moments.
    weights, gradients, optimizer = width * whole, 4 * trained, 12 * trained
    launches = {
        "no DeepSpeed": (weights + gradients + optimizer, 0),
        "ZeRO-2": (weights, gradients + optimizer),
        "ZeRO-3": (0, weights + gradients + optimizer),
        "ZeRO-3, optimiser offloaded": (0, weights),
    }
    by_launch = {
        name: [fixed + kept + split / count for count in PROCESSES]
        for name, (kept, split) in launches.items()
    }
    return MemoryEstimate(whole, trained, by_launch)


def _activation_bytes(recipe: Recipe, config: Any, width: int) -> int:
    prover, schedules = recipe.prover, (recipe.cpt, recipe.warm_start.sft, recipe.iteration.sft)
    tokens = max(
        recipe.model.train_batch_tokens,
        prover.max_prompt_tokens + prover.sampling.max_tokens,
        *(schedule.max_length for schedule in schedules),
    )
    hidden, layers = config.hidden_size, config.num_hidden_layers
    layer = 16 * hidden + 4 * getattr(config, "intermediate_size", 4 * hidden)
    kept = layer + layers * hidden if recipe.model.gradient_checkpointing else layers * layer
    head = 8 * config.vocab_size * hidden  # Its float32 gradient, and a chunk of logits.
    return int(width * tokens * kept + head)


def _config(name: str) -> Any:
    try:
        return AutoConfig.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the configuration of {name}: {error}") from error
