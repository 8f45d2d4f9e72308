import json
from itertools import combinations, count
from statistics import fmean

import pytest

from lean_repl import Reason, Verdict
from oprover.assist.solver import Solver
from oprover.evaluate.evaluation import Evaluation
from oprover.evaluate.folder import EvaluationFolder
from oprover.evaluate.results import Result, Standing, Try
from oprover.evaluate.rollouts import Rollouts
from oprover.evaluate.summary import interval, pass_at, summarise
from oprover.problems.benchmarks import load_problems
from oprover.problems.rows import Reading
from oprover.prover.rollout import Budget, Prover, ProverSettings

SUM = 'notation "∑ " x:max " ∈ " s ", " f => List.sum (List.map (fun x => f) s)\n'
PROBLEMS = {
    "swap": "theorem swap (a b : Nat) : a + b = b + a",
    "wrong": "theorem wrong (n : Nat) : n * n ≠ 9",
    "<b>broken": "theorem broken : undefined 1",
    "old": f"{SUM}theorem old : (∑ x in [1, 2], x) = 3",
}


def write(tmp_path, problems):
    rows = (
        {"name": name, "header": "import Init", "problem": text} for name, text in problems.items()
    )
    (file := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return file


@pytest.mark.parametrize("k", [1, 2, 5])
def test_pass_at_k_is_the_mean_over_all_draws(k):
    samples = [True, True, False, False, False, False]
    assert pass_at(k, 6, 2) == pytest.approx(fmean(map(any, combinations(samples, k))))


def test_the_interval_is_wilsons():
    assert interval(0.5, 100) == (0.4038, 0.5962)


def test_rounds_and_samples_are_traded():
    failed, won = Try("", 5, Reason.ERROR, "", None), Try("", 5, Reason.VERIFIED, "", "model")
    late = Result("a", "", Standing.SOLVED, 1, credit="model", rollouts=((failed, won),) * 2)
    broken = Result("b", "", Standing.DOES_NOT_COMPILE, 1)
    summary = summarise([late, broken], Budget(samples=2, rounds=2))
    assert summary["pass_at"] == {"1": 0.5, "2": 0.5}
    assert summary["pass_by_round"] == {"1": 0, "2": 0.5}
    assert summary["best_pass"]["2"] == {"pass": 0.5, "samples": 1, "rounds": 2}
    assert summary["tokens_per_solved"] == 20


def test_tactics_on_every_kind_of_problem(oprover, plain_lean, tmp_path):
    line = [write(tmp_path, PROBLEMS), "--model", "tactics", "--automation-time", 4]
    result = oprover("eval", *line, "--output", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    expected = {
        "problems": 4,
        "solved": 2,
        "false": 1,
        "does_not_compile": 1,
        "notation_updated": 1,
    }
    assert expected.items() <= summary.items()
    assert summary["pass_at"] == {"1": 0.5}
    proofs = sorted((tmp_path / "out" / "proofs").iterdir())
    assert [file.name for file in proofs] == ["old.lean", "swap.lean"]
    assert all(plain_lean(file.read_text()) for file in proofs)


def test_a_model_is_measured_alone_resumed_and_drawn(oprover, server, tmp_path):
    def answer(prompt):
        return "<script>\n```lean4\n" + ("omega" if "feedback" in prompt else "rfl") + "\n```"

    http, out = server(answer), tmp_path / "out"
    file = write(tmp_path, {name: PROBLEMS[name] for name in ("swap", "wrong")})
    line = ["eval", file, "--model", http.url, "--no-retrieval", "--samples", 2, "--rounds", 2]
    oprover(*line, "--limit", 1, "--output", out)
    summary = json.loads(oprover(*line, "--output", out, "--json").stdout)
    assert (summary["solved_by"], summary["pass_by_round"]) == ({"model": 1}, {"1": 0, "2": 0.5})
    assert len(http.requests) == 8
    assert "another seed" in oprover(*line, "--seed", 1, "--output", out).stderr
    ablated = oprover(*line, "--no-feedback", "--output", tmp_path / "other", "--json")
    assert json.loads(ablated.stdout)["solved"] == 0
    assert oprover("report", out).returncode == 0
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_without_mathlib_it_says_how_to_get_it(oprover, tmp_path):
    file = write(tmp_path, {"t": "import Mathlib\ntheorem t : True"})
    result = oprover("eval", file, "--model", "absent", "--output", tmp_path / "out")
    assert result.returncode == 2
    assert "lake exe cache get" in result.stderr


@pytest.mark.parametrize(("faults", "standing"), [(2, Standing.SOLVED), (99, Standing.UNKNOWN)])
def test_unknown_is_retried_and_shown(
    faults, standing, checker, scripted, wait, tmp_path, monkeypatch
):
    check, calls = checker.check, count()

    async def failing(problem, attempt, seconds=None):
        is_lost = "omega" in attempt and next(calls) < faults
        return Verdict(Reason.CHECKER_FAULT) if is_lost else await check(problem, attempt, seconds)

    monkeypatch.setattr(checker, "check", failing)
    prover = Prover(scripted("```lean4\nomega\n```"), checker, ProverSettings())
    solver = Solver(checker, prover, (), 1, Budget(samples=2, rounds=1))
    problems = load_problems(str(write(tmp_path, {"swap": PROBLEMS["swap"]})), None, Reading())
    wait(
        Evaluation(checker, Rollouts(solver), 1, folder := EvaluationFolder(tmp_path / "out")).run(
            problems
        )
    )
    result = folder.result("swap")
    assert (result.standing, len(result.rollouts)) == (standing, 2)
