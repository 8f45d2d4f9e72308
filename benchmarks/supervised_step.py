"""Times one optimiser step of SFT and of continued pretraining beside TRL's SFTTrainer.

Both are handed the same tokens, of which no two examples share a start. `ratio` is against the
faster of TRL with and without padding. The last line is JSON.
"""

import json
import random
import sys
from functools import partial

from steps import Clock, Contestant, Job, Pair, model_settings, parser_for, race, text

from oprover.train.packing import Example
from oprover.train.ranks import Ranks
from oprover.train.supervised import supervised_step
from oprover.train.trainer import Trainer

PROMPT_SHARES = {"sft": 0.5, "cpt": 0}


def ours(job: Job, clock: Clock) -> None:
    with Trainer.opened(job.checkpoint, Ranks(), job.model) as trainer:
        for batch in job.batches:
            supervised_step(trainer, [Example.of(*pair) for pair in batch], 1e-6)
            clock.tick()


def trl(padding_free: bool, job: Job, clock: Clock) -> None:
    from datasets import Dataset
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer

    pairs = [pair for batch in job.batches for pair in batch]
    rows = [
        {"input_ids": prompt + reply, "completion_mask": [0] * len(prompt) + [1] * len(reply)}
        for prompt, reply in pairs
    ]
    config = SFTConfig(
        completion_only_loss=True,
        padding_free=padding_free,
        max_length=None,
        train_sampling_strategy="sequential",
        **job.trl_options(),
    )
    dataset = Dataset.from_list(rows)
    SFTTrainer(str(job.checkpoint), config, train_dataset=dataset, callbacks=[clock]).train()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--examples", type=int, default=8, help="in a step")
    parser.add_argument("--spread", type=float, default=0.25, help="of their lengths")
    options = parser.parse_args()
    generator = random.Random(options.seed)

    def pair(share: float) -> Pair:
        prompt = text(generator, options.length * share, options.spread)
        return prompt, text(generator, options.length * (1 - share), options.spread)

    contestants: dict[str, Contestant] = {
        "oprover": ours,
        "trl": partial(trl, False),
        "trl padding-free": partial(trl, True),
    }
    results = {}
    for name, share in PROMPT_SHARES.items():
        batches = [[pair(share) for _ in range(options.examples)] for _ in range(options.steps + 1)]
        results[name] = race(contestants, Job(batches, model_settings(options)))
        print(name, results[name], file=sys.stderr)
    print(json.dumps(results))


if __name__ == "__main__":
    main()
