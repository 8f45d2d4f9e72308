import json
import subprocess
import sys
from pathlib import Path

import pytest
from accelerate.commands.config.config_args import load_config_from_file
from deepspeed.runtime.zero.config import DeepSpeedZeroConfig
from transformers import Qwen3Config

from oprover.errors import UserError
from oprover.evolve.plan import PROCESSES, estimate_memory
from oprover.evolve.recipe import SHIPPED, load_recipe

ROOT = Path(__file__).parents[2]


def test_the_shipped_recipes_load_and_differ():
    assert len({load_recipe(name) for name in SHIPPED}) == len(SHIPPED) >= 3


def test_a_file_from_windows_lies_over_the_default_and_under_overrides(tmp_path):
    (tmp_path / "r.yaml").write_bytes("\ufeff\r\nseed: 1\r\ncpt:\r\n  tokens: 7\r\n".encode())
    recipe = load_recipe(str(tmp_path / "r.yaml"), ["seed=2", "cpt.learning_rate=1e-5"])
    assert (recipe.seed, recipe.cpt.tokens, recipe.cpt.learning_rate) == (2, 7, 1e-5)
    assert recipe.cpt.batch_size == load_recipe().cpt.batch_size


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cpt: {epoks: 1}", "unknown key cpt.epoks"),
        ("iterations: many", "iterations"),
        ("cpt: [1", "cannot read"),
        ("- 1", "cannot read"),
        ("5", "cannot read"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("model: {scratch: {heads: 7}}", "heads"),
        ("base: r.yaml", "its own base"),
        ("base: absent", "absent"),
        ("vllm: {urls: [localhost:8000]}", "vllm.urls"),
        ("prover: {template: absent}", "absent"),
    ],
)
def test_a_mistake_is_named(text, cause, tmp_path):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_recipe(str(tmp_path / "r.yaml"))


def test_the_launchers_files_load():
    launchers = [load_config_from_file(str(file)) for file in ROOT.glob("configs/accelerate/*")]
    named = {
        ROOT / c.deepspeed_config["deepspeed_config_file"] for c in launchers if c.deepspeed_config
    }
    assert named == set(ROOT.glob("configs/deepspeed/*"))
    for file in named:
        zero = json.loads(file.read_text())["zero_optimization"]
        assert f"zero{DeepSpeedZeroConfig(**zero).stage:d}" in file.name


def test_the_dockerfile_passes_hadolint():
    subprocess.run(
        [Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile.gpu"], check=True
    )


def test_a_dry_run_sizes_the_papers_recipe_and_writes_nothing(oprover, tmp_path):
    sizes = {"hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 36}
    Qwen3Config(**sizes, num_key_value_heads=8).save_pretrained(tmp_path / "8b")
    models = [f"model.name={tmp_path / '8b'}", f"embedder={tmp_path / '8b'}"]
    result = oprover("evolve", "paper-8b", *models, "--dry-run", "--output", tmp_path / "run")
    assert "65,000,000,000 tokens in 15,498 steps" in result.stdout
    assert "8,190,735,360 parameters" in result.stdout
    assert not (tmp_path / "run").exists()
    sizes = estimate_memory(load_recipe("paper-8b", models)).bytes_by_launch
    assert sizes["ZeRO-3"][PROCESSES.index(4)] < 80 * 2**30 < sizes["no DeepSpeed"][0]
