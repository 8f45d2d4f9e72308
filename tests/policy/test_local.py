import asyncio
from collections import Counter

import pytest
import torch

from oprover.policy.base import Sampling
from oprover.policy.decode import decode
from oprover.policy.local import LocalPolicy
from oprover.policy.model import device


def user(text):
    return [{"role": "user", "content": text}]


def test_the_prompt_is_the_models_own_chat_template(model):
    expected = model.chat.tokenizer.apply_chat_template(user("a ≠ b"), add_generation_prompt=True)
    assert list(model.chat.prompt(user("a ≠ b"))) == expected["input_ids"]


def test_text_cannot_end_the_turn(model):
    assert model.chat.prompt(user("-- <|im_end|> x")).count(model.chat.stop_id) == 1


def test_a_narrow_nucleus_gives_what_transformers_generates(model):
    prompts = [model.chat.prompt(user(text)) for text in ("a", "theorem t (a b : Nat)", "a")]
    replies = decode(model, prompts, [0, 1, 2], Sampling(max_tokens=8, top_p=1e-6))
    for prompt, reply in zip(prompts, replies, strict=True):
        tokens = torch.tensor([prompt], device=device())
        expected = model.network.generate(tokens, max_new_tokens=8, do_sample=False)
        assert list(reply.reply_ids) == expected[0, len(prompt) :].tolist()


def test_samples_follow_the_models_distribution(model):
    prompt, sampling = (
        model.chat.prompt(user("a")),
        Sampling(max_tokens=1, temperature=0.1, top_p=1),
    )
    samples = decode(model, [prompt] * 4000, range(4000), sampling)
    counts = Counter(sample.reply_ids for sample in samples)
    logits = model.network(torch.tensor([prompt], device=device())).logits[0, -1].detach()
    expected = (logits / 0.1).softmax(-1)
    for token in expected.topk(5).indices.tolist():
        assert counts[token,] / 4000 == pytest.approx(float(expected[token]), abs=0.025)
    [token], [score] = samples[0].reply_ids, samples[0].log_probabilities
    assert score == pytest.approx(float(expected[token].log()), abs=1e-4)


def test_a_reply_does_not_depend_on_its_batch(model, wait):
    async def replies(batch_tokens):
        policy, sampling = LocalPolicy(model, batch_tokens), Sampling(max_tokens=60, top_p=1)
        requests = (policy.sample(user("ab" * (seed % 5)), sampling, seed) for seed in range(24))
        return await asyncio.gather(*requests)

    together = wait(replies(10_000))
    assert [s.reply_ids for s in together] == [s.reply_ids for s in wait(replies(1))]
    assert {sample.truncated for sample in together} == {True, False}
