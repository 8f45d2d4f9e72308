"""What only a GPU can show. The other tests of training and sampling use one too, if they can."""

import random
from dataclasses import replace

import pytest
import torch

from oprover.train.packing import Example
from oprover.train.scorer import Layout
from oprover.train.supervised import supervised_step
from oprover.train.vllm.communicator import Communicator

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_attention_to_a_shared_prompt_takes_linear_memory(precision, model, trainer_for):
    trainer = trainer_for(replace(model, precision=precision), train_batch_tokens=10**6)
    assert trainer.layout is Layout.SHARED

    def peak_bytes(scale):
        generator = random.Random(0)
        prompt, *replies = (generator.choices(range(256), k=n * scale) for n in (14, 24, 6))
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        supervised_step(trainer, [Example.of(prompt, reply) for reply in replies], 1e-3)
        return torch.cuda.max_memory_allocated() - before

    assert peak_bytes(1000) < 12 * peak_bytes(100)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_nccl_takes_our_calls(dtype):
    communicator = Communicator()
    assert any(communicator.identity)
    communicator.open(size=1)
    weight = torch.arange(12, device="cuda", dtype=dtype).view(3, 4).T
    communicator.broadcast(weight)
    assert weight.T.flatten().tolist() == list(range(12))
