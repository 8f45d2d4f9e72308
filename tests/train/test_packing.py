import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oprover.train.packing import Example, pack, plan_passes

# Runs of a few kinds, so that examples start alike and part at all sorts of places.
runs = st.lists(st.tuples(st.integers(255, 257), st.integers(1, 50)), min_size=1, max_size=4)
tokens = runs.map(lambda found: [token for token, count in found for _ in range(count)])
batches = st.lists(st.builds(Example.of, tokens, tokens), min_size=1, max_size=12)


@given(batches, st.booleans())
def test_each_target_is_predicted_from_all_that_comes_before_it_and_nothing_else(examples, share):
    row = pack(examples, share)
    stops = np.cumsum([segment.length for segment in row.segments])
    spans = [range(stop - s.length, stop) for stop, s in zip(stops, row.segments, strict=True)]
    wanted = [e.tokens[: n + 1].tolist() for e in examples for n in range(e.prompt_length, len(e))]
    for place, target, expected in zip(row.predictors, row.targets, wanted, strict=True):
        index = np.searchsorted(stops, place, side="right")
        seen = [p for a in row.segments[index].ancestors for p in spans[a]]
        seen += range(spans[index].start, place + 1)
        assert [*row.tokens[seen].tolist(), target] == expected
        assert row.positions[seen].tolist() == list(range(len(seen)))


def test_the_rounds_of_a_theorem_hold_its_statement_once():
    statement, feedback = [1] * 100, [2] * 40
    prompts = [statement, statement, statement + feedback, statement + feedback]
    examples = [Example.of(prompt, [10 + n] * 5) for n, prompt in enumerate(prompts)]
    assert len(pack(examples, share=True).tokens) == 100 + 40 + 4 * 4


@given(batches, st.integers(0, 600), st.integers(1, 4))
def test_every_example_is_in_one_pass_and_passes_keep_to_the_budget(examples, budget, ranks):
    passes = plan_passes(examples, budget, ranks, share=False)
    assert sorted(index for one in passes for index in one) == list(range(len(examples)))
    for one in passes:
        assert len(one) == 1 or sum(len(examples[index].inputs) for index in one) <= budget


def test_a_batch_that_fits_one_pass_is_still_spread_over_the_ranks():
    examples = [Example.of([n], [n] * 50) for n in range(8)]
    assert [len(one) for one in plan_passes(examples, 10_000, 4, share=True)] == [2] * 4
