"""Teaches a tiny model one reply, and samples it back: `python -m … FOLDER [key=value…]`.

That takes the weights through each part that depends on the device, the launcher or vLLM.
"""

import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from oprover.errors import UserError
from oprover.evolve.recipe import Recipe, load_recipe
from oprover.evolve.setup import sampler_for
from oprover.policy.base import Message, Sampling
from oprover.policy.model import hide_weight_bars
from oprover.train.packing import Example
from oprover.train.ranks import Ranks
from oprover.train.scorer import Layout
from oprover.train.scratch import new_model
from oprover.train.supervised import supervised_step
from oprover.train.trainer import Trainer
from oprover.train.weights import collect_weights, write_model

_QUESTION = [Message(role="user", content="theorem swap (a b : Nat) : a + b = b + a")]
_ANSWER = "by omega"
_STEPS, _RATE = 40, 3e-3


async def rehearse(folder: Path, recipe: Recipe) -> None:
    hide_weight_bars()
    ranks = Ranks()
    ranks.from_main(lambda: _write_new_model(folder / "model", recipe))
    async with AsyncExitStack() as stack:
        sampler = await stack.enter_async_context(sampler_for(recipe, ranks, folder))
        trainer = stack.enter_context(Trainer.opened(folder / "model", ranks, recipe.model))
        if trainer.layout is not Layout.SHARED:
            raise UserError("attention to a shared prefix differs from the model's own")
        await sampler.publish(trainer, version=0)
        chat = trainer.model.chat
        lesson = [Example.of(chat.prompt(_QUESTION), chat.reply(_ANSWER))] * ranks.count
        for _ in range(_STEPS):
            supervised_step(trainer, lesson, _RATE)
        await sampler.publish(trainer, version=1)
        sample = await sampler.policy.sample(_QUESTION, Sampling(max_tokens=8, temperature=0.1), 0)
        if sample.text != _ANSWER:
            raise UserError(f"the model was taught {_ANSWER!r}, and says {sample.text!r}")
        ranks.wait()
    ranks.accelerator.end_training()


def _write_new_model(folder: Path, recipe: Recipe) -> None:
    model = new_model(recipe.model.scratch, [_QUESTION[0]["content"], _ANSWER], seed=0)
    write_model(folder, model, collect_weights(model.network, True), untied=False)


if __name__ == "__main__":
    asyncio.run(rehearse(Path(sys.argv[1]), load_recipe(overrides=sys.argv[2:])))
