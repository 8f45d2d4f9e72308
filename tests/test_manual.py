"""The manual's examples and links, as they are written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from oprover.cli.arguments import parse
from oprover.evolve.recipe import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_A_SERVER_OR_MINUTES = re.compile(r"oprover (agent|serve|evolve)|--model URL")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_every_command_parses():
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    lines = [shlex.split(line, comments=True) for line in re.findall(r"^oprover .*", text, re.M)]
    assert {parse(line[1:]).command for line in lines} == {line[1] for line in lines} != set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_every_recipe_loads(tmp_path):
    for block in (block for page in PAGES for block in blocks(page, "yaml")):
        (tmp_path / "recipe.yaml").write_text(block)
        assert load_recipe(str(tmp_path / "recipe.yaml")) != load_recipe()


def test_the_readmes_tour_and_the_python_examples(tmp_path):
    tour = blocks("README.md", "sh")[1].splitlines()
    lines = [line for line in tour if not NEEDS_A_SERVER_OR_MINUTES.search(line)]
    printed = run(["bash", "-ec", "\n".join(lines)], tmp_path)
    assert "verified" in printed
    assert "reverse_eq_nil" in printed
    assert (tmp_path / "evals/swap/report.html").is_file()

    (tmp_path / "Swap.lean").rename(tmp_path / "File.lean")
    (tmp_path / "c").symlink_to("corpus")
    for page, text in {"proving": "omega", "checker": "[1.0, 0.0]", "corpora": "num_rows"}.items():
        for block in blocks(f"docs/{page}.md", "python"):
            assert text in run([sys.executable, "-c", block], tmp_path)
