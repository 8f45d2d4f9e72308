"""Under real DeepSpeed, two CPU processes or a GPU train as one process does without it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file

from oprover.policy.model import device
from oprover.train.weights import collect_weights, write_model

SCRIPT = Path(__file__).with_name("train_every_way.py")


def test_every_stage_of_zero_matches_one_process(model, launch, tmp_path):
    write_model(tmp_path / "start", model, collect_weights(model.network, True), untied=False)
    arguments = [SCRIPT, tmp_path / "start", tmp_path]
    subprocess.run([sys.executable, *arguments], check=True)
    assert launch("zero3", *arguments, on_gpu=device() == "cuda").wait() == 0

    def results(way):
        weights = load_file(tmp_path / way / "model.safetensors")
        return json.loads((tmp_path / way / "results.json").read_text()), weights

    ways = [folder.name for folder in tmp_path.glob("zero*")]
    assert len(ways) == 6
    for way in ways:
        expected, expected_weights = results("lora" if "lora" in way else "full")
        found, weights = results(way)
        error = 0.05 if "bfloat16" in way else 1e-3
        assert found["layout"] == "shared"
        for step, expected_step in zip(found["metrics"], expected["metrics"], strict=True):
            assert step == pytest.approx(expected_step, rel=error, abs=error / 10), way
        assert weights.keys() == expected_weights.keys()
        for name, weight in expected_weights.items():
            assert (weights[name] - weight).norm() < error * weight.norm(), (way, name)
