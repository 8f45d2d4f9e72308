"""Times optimiser steps of OProver and of TRL, on the same tokens, model and precision.

Each contestant runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from oprover.evolve.recipe import load_recipe
from oprover.policy.model import compute_dtype, hide_weight_bars
from oprover.train.settings import ModelSettings

type Pair = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Job:
    batches: list[list[Pair]]
    """Prompts and replies for each step. The first step warms up, and is not timed."""
    model: ModelSettings

    @property
    def checkpoint(self) -> Path:
        return Path(str(self.model.name))

    def trl_options(self) -> dict[str, Any]:
        longest = max(len(prompt + reply) for batch in self.batches for prompt, reply in batch)
        fitting = (size for size in (8, 4, 2) if size * longest <= self.model.train_batch_tokens)
        micro_batch = next(fitting, 1)
        return {
            "output_dir": tempfile.gettempdir(),
            "max_steps": len(self.batches),
            "per_device_train_batch_size": micro_batch,
            "gradient_accumulation_steps": -(-len(self.batches[0]) // micro_batch),
            "learning_rate": 1e-6,
            "bf16": compute_dtype(self.model.precision) == "bfloat16",
            "use_cpu": not torch.cuda.is_available(),
            "model_init_kwargs": {"dtype": "float32"},
            "gradient_checkpointing": self.model.gradient_checkpointing,
            "save_strategy": "no",
            "report_to": "none",
            "disable_tqdm": True,
        }


class Clock(TrainerCallback):
    def __init__(self) -> None:
        self.ticks: list[float] = []

    def tick(self) -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        self.ticks.append(time.perf_counter())

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.tick()


type Contestant = Callable[[Job, Clock], None]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--gradient-checkpointing", action="store_true")
    parser.add_argument("--batch-tokens", type=int, default=2048, help="in a pass, for both")
    parser.add_argument("--length", type=int, default=320, help="the mean, of prompt and reply")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    return parser


def model_settings(options: argparse.Namespace) -> ModelSettings:
    changes = {
        "name": options.model,
        "precision": options.precision,
        "train_batch_tokens": options.batch_tokens,
        "gradient_checkpointing": options.gradient_checkpointing,
    }
    return load_recipe(overrides=[f"model.{key}={value}" for key, value in changes.items()]).model


def text(generator: random.Random, length: float, spread: float = 0) -> list[int]:
    """Random tokens, about `length` of them."""
    count = round(length * generator.uniform(1 - spread, 1 + spread))
    return generator.choices(range(20, 256), k=max(1, count))


def race(contestants: dict[str, Contestant], job: Job) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name, contestant in contestants.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results[name] = process.submit(_measure, contestant, job).result()
    best_peer = min(result["seconds"] for name, result in results.items() if name != "oprover")
    return results | {"ratio": round(best_peer / results["oprover"]["seconds"], 2)}


def _measure(contestant: Contestant, job: Job) -> dict[str, float]:
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    sys.stdout = sys.stderr
    hide_weight_bars()
    contestant(job, clock := Clock())
    if torch.cuda.is_available():
        peak = torch.cuda.max_memory_allocated()
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {"seconds": round(_mean_gap(clock.ticks), 3), "peak_gb": round(peak / 1e9, 2)}


def _mean_gap(ticks: Sequence[float]) -> float:
    return (ticks[-1] - ticks[0]) / (len(ticks) - 1)
