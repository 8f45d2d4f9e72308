"""The miniature recipe, run as a user would run it."""

import json
import os
import shutil

import pytest
from filelock import FileLock
from transformers import AutoModelForCausalLM, AutoTokenizer

from oprover.corpus.lessons import read_lessons
from oprover.corpus.pool import FOUND_IN_RUN, pool_goals
from oprover.corpus.store import Corpus
from oprover.corpus.trajectories import read_trajectories
from oprover.problems.theorem import signature


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_it_learns_and_each_iteration_feeds_every_part(miniature):
    folder, printed = miniature
    stages = summary(folder)["stages"]
    assert [s["name"] for s in stages] == ["initial", "warm_start", "iteration_1", "iteration_2"]
    assert all(stage["name"] in printed for stage in stages)
    assert stages[-1]["held_out"]["solved"] > stages[0]["held_out"]["solved"]
    assert stages[1]["repair_examples"] > 0
    for count in ("new_proofs", "repair_examples", "hard_cases", "gspo_steps"):
        assert stages[2][count] + stages[3][count] > 0
    steps = summary(folder)["steps"]
    assert steps["iteration_2_lessons"]["memory_entries"] > steps["index"]["entries"]


def test_transformers_loads_the_last_checkpoint(miniature):
    checkpoint = miniature[0] / "checkpoints" / "iteration_2"
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    assert AutoModelForCausalLM.from_pretrained(checkpoint).config.vocab_size == len(tokenizer)
    assert tokenizer.decode(tokenizer.encode("∀ a, a ≠ b\n  x")) == "∀ a, a ≠ b\n  x"


def test_the_proofs_that_were_found_compile(miniature, plain_lean):
    corpus = Corpus(miniature[0] / "corpus")
    found = [proof for proof in corpus.proofs if proof.origin == FOUND_IN_RUN]
    for proof in (found[0], found[-1]):
        [goal] = corpus.goals(corpus.statements.get([proof.statement]))
        assert plain_lean(goal.source[: goal.start] + proof.code)


def test_each_iteration_practises_on_other_proved_theorems(miniature):
    pool = {goal.name for goal in pool_goals(Corpus(miniature[0] / "corpus"))}
    files = sorted(miniature[0].glob("trajectories/iteration_?_pool.jsonl"))
    first, second = ({theorem.name for theorem in read_trajectories(file)} for file in files)
    assert pool <= first & second
    assert len(first - pool) == len(second - pool) == 16
    assert first != second


def test_no_held_out_theorem_is_trained_on_or_retrieved(miniature):
    folder = miniature[0]
    corpus, held_out = Corpus(folder / "corpus"), Corpus(folder / "held_out")
    assert {row.name for row in held_out.sources}.isdisjoint(row.name for row in corpus.sources)
    seen = [proof.code for proof in corpus.proofs]
    for file in folder.glob("lessons/*"):
        for lesson in read_lessons(file):
            state = lesson.state
            seen += [state.context, state.statement + state.sketch, *state.references, lesson.reply]
    for file in folder.glob("trajectories/*"):
        seen += [text for theorem in read_trajectories(file) for text in theorem.references]
    text = "".join("".join(seen).split())
    for row in held_out.statements:
        _, binders, conclusion = signature(row.text)
        assert "".join(f"{binders}:{conclusion}:=".split()) not in text


def test_the_same_line_redoes_only_what_is_unfinished(miniature, oprover, tmp_path):
    folder = shutil.copytree(miniature[0], tmp_path / "run")
    whole = summary(folder)
    # As if killed after the harvest had added its proofs, and before it was recorded.
    names = list(whole["steps"])
    steps = {name: whole["steps"][name] for name in names[: names.index("iteration_2_lessons")]}
    cut = whole | {"stages": whole["stages"][:-1], "steps": steps}
    (folder / "summary.json").write_text(json.dumps(cut))
    # And as if by a release that lacked one of today's settings.
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("  replay: 1.0\n", ""))
    assert "replay" not in config.read_text()
    result = oprover("evolve", "miniature", "iteration.replay=0", "--output", folder)
    assert result.returncode == 0
    lessons = [
        read_lessons(run / "lessons/iteration_2_lessons.jsonl") for run in (folder, miniature[0])
    ]
    assert 2 * len(lessons[0]) == len(lessons[1])
    resumed = summary(folder)
    assert list(resumed["steps"]) == names
    assert steps.items() <= resumed["steps"].items()
    for count in ("corpus", "new_proofs", "repair_examples", "hard_cases"):
        assert resumed["stages"][-1][count] == whole["stages"][-1][count]


def test_other_settings_or_a_second_process_are_refused(miniature, oprover):
    result = oprover("evolve", "miniature", "cpt.tokens=9", "--output", miniature[0])
    assert result.returncode == 2
    assert "cpt.tokens was 40000, is 9" in result.stderr
    with FileLock(miniature[0] / ".lock"):
        result = oprover("evolve", "miniature", "--output", miniature[0])
    assert result.returncode == 2
    assert "another process" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["cpt.epoks=1"], {}, "unknown key cpt.epoks"),
        (["model.name=./absent"], {}, "./absent"),
        (["embedder=./absent"], {}, "./absent"),
        (["cpt.sources=[{path: absent.jsonl}]"], {}, "absent.jsonl"),
        ([], {"OPROVER_LEAN": "false"}, "false --print-prefix"),
    ],
    ids=["key", "model", "embedder", "source", "lean"],
)
def test_bad_set_up_stops_before_any_work(arguments, environment, cause, oprover, tmp_path):
    result = oprover(
        "evolve", *arguments, "--output", tmp_path / "run", env=os.environ | environment
    )
    assert result.returncode == 2
    assert cause in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "run").exists()


def test_prove_takes_a_run(miniature, oprover, plain_lean, tmp_path):
    file = tmp_path / "A.lean"
    file.write_text("theorem and_true' (b : Bool) : (true && b) = b := by sorry\n")
    model = ["--model", miniature[0], "--samples", 32, "--assists", "none"]
    result = oprover("prove", file, *model, "--output", file)
    assert result.returncode == 0, result.stderr
    assert plain_lean(file.read_text())


def test_report_draws_a_run(miniature, oprover, tmp_path):
    assert oprover("report", miniature[0], "--output", tmp_path / "run.html").returncode == 0
    page = (tmp_path / "run.html").read_text()
    assert all(part in page for part in ("iteration 2", "cpt: loss by step", "<polyline"))
