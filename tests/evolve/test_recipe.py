import pytest

from oprover.errors import UserError
from oprover.evolve.recipe import SHIPPED, load_recipe


def test_the_shipped_recipes_load_and_differ():
    assert len({load_recipe(name) for name in SHIPPED}) == len(SHIPPED) >= 3


def test_a_file_from_windows_lies_over_the_default_and_under_overrides(tmp_path):
    (tmp_path / "r.yaml").write_bytes("\ufeff\r\nseed: 1\r\ncpt:\r\n  epochs: 7\r\n".encode())
    recipe = load_recipe(str(tmp_path / "r.yaml"), ["seed=2", "cpt.learning_rate=1e-5"])
    assert (recipe.seed, recipe.cpt.epochs, recipe.cpt.learning_rate) == (2, 7, 1e-5)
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
        ("prover: {template: absent}", "absent"),
    ],
)
def test_a_mistake_is_named(text, cause, tmp_path):
    (tmp_path / "r.yaml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_recipe(str(tmp_path / "r.yaml"))
