"""Run by test_deepspeed.py, alone and under a launcher: `train_every_way.py MODEL RESULTS`.

For each way to train, writes the metrics of the same few steps, and the weights after them.
"""

import json
import random
import sys
import weakref
from pathlib import Path

import numpy as np

from oprover.evolve.recipe import load_recipe
from oprover.train.gspo import Experience, update
from oprover.train.packing import Example
from oprover.train.ranks import Ranks
from oprover.train.settings import Lora
from oprover.train.supervised import supervised_step
from oprover.train.trainer import Trainer
from oprover.train.weights import collect_weights, write_model

CPU = {"device": "cpu"}
LORA = {"lora": Lora(rank=4)}
# With the default limits, a model this small would stay whole.
SPLIT = {
    "stage": 3,
    "stage3_param_persistence_threshold": 100,
    "stage3_max_reuse_distance": 12_000,
    "stage3_max_live_parameters": 12_000,
}
WAYS = {
    "zero2-bfloat16": ({"stage": 2}, {"precision": "bfloat16"}),
    "zero2-offload": ({"stage": 2, "offload_optimizer": CPU}, {}),
    "zero3": (SPLIT, {}),
    "zero3-offload": ({"stage": 3, "offload_optimizer": CPU, "offload_param": CPU}, {}),
    "zero3-lora": (SPLIT, LORA),
    "zero3-bfloat16": ({"stage": 3}, {"precision": "bfloat16"}),
}


def train(checkpoint, folder, ranks, changes):
    recipe, generator = load_recipe(), random.Random(0)
    common = {"precision": "float32", "train_batch_tokens": 90, "gradient_checkpointing": True}
    settings = recipe.model.model_copy(update=common | changes)
    gspo = recipe.iteration.gspo.model_copy(update={"theorems_per_update": 1, "kl_weight": 0.5})

    def theorem(*lengths):
        prompt = generator.choices(range(256), k=40)
        return [Example.of(prompt, generator.choices(range(256), k=n)) for n in lengths]

    # Three passes for two ranks; then one, which leaves a rank with nothing.
    batches = [theorem(60, 5, 5) + theorem(45), theorem(9)]
    groups = [
        [Experience(e, (-1) ** n, np.full(len(e.target), -5.7)) for n, e in enumerate(batch)]
        for batch in batches
    ]
    with Trainer.opened(checkpoint, ranks, settings) as trainer:
        trainer.keep_as_reference()
        metrics = [supervised_step(trainer, batch, 1e-3) for batch in batches]
        trainer.save_state(folder / "state")
    with Trainer.opened(checkpoint, ranks, settings) as trainer:
        trainer.keep_as_reference()
        ranks.wait()
        trainer.load_state(folder / "state")
        metrics.append(update(trainer, groups, gspo, 1.0))
        metrics.append(supervised_step(trainer, batches[0], 1e-3))
        trainer.log_probabilities(batches[1])  # As the probe of a vLLM server does.
        weights = collect_weights(trainer.model.network, ranks.is_main)
        if ranks.is_main:
            write_model(folder, trainer.model, weights, untied=False)
            results = {"layout": trainer.layout, "metrics": metrics}
            (folder / "results.json").write_text(json.dumps(results))
        layer = weakref.ref(trainer.model.network.model.layers[0])
    assert layer() is None, "a trainer that was closed still holds its weights"


if __name__ == "__main__":
    checkpoint, results = map(Path, sys.argv[1:])
    ranks = Ranks()
    if ranks.uses_deepspeed:
        config = ranks.accelerator.state.deepspeed_plugin.deepspeed_config
        config["zero_force_ds_cpu_optimizer"] = False  # DeepSpeed's takes a minute to compile.
        for name, (zero, changes) in WAYS.items():
            config["zero_optimization"] = zero | {"reduce_bucket_size": 50_000}
            train(checkpoint, results / name, ranks, changes)
    else:
        train(checkpoint, results / "full", ranks, {})
        train(checkpoint, results / "lora", ranks, LORA)
    ranks.wait()
    ranks.accelerator.end_training()
