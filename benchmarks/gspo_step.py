"""Times one optimiser step of GSPO beside TRL's GRPOTrainer, with 8 replies to each prompt.

Sampling is not timed: both are handed the same samples, and every group has an advantage. The last
line is JSON, whose `ratio` is for prompts four times as long as the replies.
"""

import json
import random
import sys
from typing import Any

import numpy as np
from steps import Clock, Job, Pair, model_settings, parser_for, race, text

from oprover.evolve.recipe import load_recipe
from oprover.train.gspo import Experience, update
from oprover.train.packing import Example
from oprover.train.ranks import Ranks
from oprover.train.trainer import Trainer

GROUP = 8
PROMPT_SHARES = {"4:1": 0.8, "1:1": 0.5, "1:4": 0.2}


def ours(job: Job, clock: Clock) -> None:
    settings = load_recipe().iteration.gspo.model_copy(update={"learning_rate": 1e-6})
    with Trainer.opened(job.checkpoint, Ranks(), job.model) as trainer:
        for batch in job.batches:
            experiences = [
                Experience(Example.of(prompt, reply), (-1) ** n, np.zeros(len(reply), np.float32))
                for n, (prompt, reply) in enumerate(batch)
            ]
            update(trainer, [experiences], settings, temperature=1)
            clock.tick()


def trl(job: Job, clock: Clock) -> None:
    from datasets import Dataset
    from trl.trainer.grpo_config import GRPOConfig
    from trl.trainer.grpo_trainer import GRPOTrainer

    batches = iter(job.batches)

    def rollouts(*_: Any) -> dict[str, Any]:
        prompts, replies = map(list, zip(*next(batches), strict=True))
        return {"prompt_ids": prompts, "completion_ids": replies, "logprobs": None}

    def rewards(completions: list[str], **_: Any) -> list[float | None]:
        return [n % 2 for n in range(len(completions))]

    options = job.trl_options()
    config = GRPOConfig(
        importance_sampling_level="sequence", loss_type="grpo", num_generations=GROUP, **options
    )
    prompts = Dataset.from_dict({"prompt": ["unused"] * sum(map(len, job.batches))})
    GRPOTrainer(
        str(job.checkpoint), rewards, config, prompts, callbacks=[clock], rollout_func=rollouts
    ).train()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--theorems", type=int, default=2, help="in a step")
    parser.add_argument("--spread", type=float, default=0.25, help="of the replies' lengths")
    options = parser.parse_args()
    generator = random.Random(options.seed)

    def batch(share: float) -> list[Pair]:
        prompts = [text(generator, options.length * share) for _ in range(options.theorems)]
        length = options.length * (1 - share)
        return [(p, text(generator, length, options.spread)) for p in prompts for _ in range(GROUP)]

    results = {}
    for name, share in PROMPT_SHARES.items():
        job = Job([batch(share) for _ in range(options.steps + 1)], model_settings(options))
        results[name] = race({"oprover": ours, "trl": trl}, job)
        print(name, results[name], file=sys.stderr)
    print(json.dumps({"ratio": results["4:1"]["ratio"], **results}))


if __name__ == "__main__":
    main()
