import pytest
import torch

from oprover.train.scratch import new_model
from oprover.train.settings import Architecture


@pytest.mark.parametrize(("width", "key_value_heads"), [(128, 2), (64, 1)])
@pytest.mark.parametrize("copies", [True, False])
def test_an_untrained_network_goes_on_with_a_text_that_repeats(copies, width, key_value_heads):
    sizes = {"width": width, "layers": 4, "heads": 2, "key_value_heads": key_value_heads}
    network = new_model(Architecture(vocabulary=300, copies=copies, **sizes), ["a"], seed=0).network
    tokens = torch.randperm(250)[:100].repeat(2)
    # Tied embeddings also favour the present token, until training stops that.
    likeliest = network(tokens[None]).logits[0, 101:-1].topk(2).indices
    share = (likeliest == tokens[102:, None]).any(1).float().mean()
    assert share > 0.85 if copies else share < 0.05
