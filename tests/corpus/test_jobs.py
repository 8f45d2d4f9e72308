"""Each job, run as a user would run it."""

import json
import subprocess
import sys
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oprover.corpus.store import Corpus

SWAP = "theorem swap (a b : Nat) : a + b = b + a"
HALF = "theorem half (n : Nat) (h : n % 2 = 0) : n / 2 * 2 = n"


@pytest.fixture
def job(oprover, tmp_path):
    def run(name, *arguments, status=0):
        result = oprover("corpus", name, "--corpus", "c", *arguments, cwd=tmp_path)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr * bool(status)

    def save(name, *rows):
        lines = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / name).write_text("\n".join(lines))
        return name

    run.save, run.corpus = save, lambda: Corpus(tmp_path / "c")
    run.stats = lambda: json.loads(run("stats", "--json"))
    return run


def test_add_keeps_statements_and_only_verified_proofs(job, tmp_path):
    rows = job.save(
        "rows.jsonl",
        {"formal_statement": f"{SWAP} := by", "formal_proof": f"{SWAP} := by omega"},
        {"formal_statement": "theorem no : 1 = 2", "full_proof": "theorem no : 1 = 1 := rfl"},
        "{oops",
        {"formal_statement": "lemma other (x y : Nat) : x+y = y+x := sorry"},
    )
    job("add", rows, "--licence", "MIT")
    corpus = job.corpus()
    assert {"statements": 2, "duplicates": 1, "proofs": 1}.items() <= job.stats().items()
    [proof] = corpus.proofs
    assert (proof.origin, proof.licence, proof.trusted) == (rows, "MIT", False)
    assert "4.33" in proof.lean_version
    [rejects] = (tmp_path / "c" / "rejects").iterdir()
    assert [json.loads(line)["line"] for line in rejects.read_text().splitlines()] == [2, 3]
    assert "added nothing" in job("add", rows, "--licence", "MIT")
    assert job.corpus().snapshot == corpus.snapshot


def test_add_reads_every_kind_of_input(job, tmp_path):
    pq.write_table(pa.table({"Goal": [SWAP], "Script": ["omega"]}), tmp_path / "mapped.parquet")
    job(
        "add", "mapped.parquet", "--column", "statement=goal", "--column", "proof=script", "--trust"
    )
    steps = [("intro h", "⊢ 1 = 1"), ("rfl", "no goals")]
    step = {"formal_statement": "theorem w : True → 1 = 1 := by sorry", "status": "proved"}
    job.save("steps.json", [step | {"tactic": t, "state_after": after} for t, after in steps])
    job.save("File.lean", "def two := 2", "theorem is_two : two = 2 := rfl")
    (tmp_path / "dojo" / "random").mkdir(parents=True)
    traced = {"file_path": "A.lean", "full_name": "N.d", "start": [2, 1]}
    job.save("dojo/random/train.json", [traced | {"traced_tactics": [{"tactic": "decide"}]}])
    premise = {"full_name": "N.d", "code": "theorem d : 3 < 4"}
    job.save("dojo/corpus.jsonl", {"path": "A.lean", "imports": [], "premises": [premise]})
    job("add", "steps.json", "File.lean", "dojo")
    assert [proof.trusted for proof in job.corpus().proofs] == [True, False, False, False]


def test_a_killed_job_resumes(job, server, tmp_path):
    job("add", job.save("r.jsonl", *({"problem": f"theorem t : {n} = {n}"} for n in range(4))))
    is_stuck = True

    def answer(prompt):
        time.sleep(3.5 * ("1 = 1" in prompt) * is_stuck)
        while is_stuck and "3 = 3" in prompt:
            time.sleep(0.05)
        return "**Domain:** Number theory\nLevel: high-school"

    http = server(answer)
    line = [
        sys.executable,
        "-m",
        "oprover",
        "corpus",
        "label",
        "--corpus",
        "c",
        "--model",
        http.url,
    ]
    with subprocess.Popen(line, cwd=tmp_path) as process:
        while not (done := len(job.corpus().labels)) and process.poll() is None:
            time.sleep(0.1)
        process.kill()
    is_stuck = False
    http.requests.clear()
    job("label", "--model", http.url)
    assert 0 < len(http.requests) == 4 - done
    assert job.stats()["model_labelled_domains"] == {"number theory": 4}


def test_a_benchmark_stays_out_whenever_it_is_registered(job, oprover, tmp_path):
    rows = ({"proof": f"{text} := by omega"} for text in (SWAP, HALF))
    job("add", job.save("rows.jsonl", *rows), "--trust")
    search = ["search", "a + b + 0 = b + a", "--corpus", tmp_path / "c"]
    assert "swap" in oprover(*search).stdout
    problem = {"name": "p1", "problem": "theorem p1 : ∀ x y : Nat, x + y = y + x"}
    job("add", job.save("bench.jsonl", problem), "--benchmark")
    assert "swap" not in oprover(*search).stdout
    assert "benchmark: bench.jsonl: p1" in job("stats", "--removed")
    job("export", "--output", "out")
    assert pq.read_table(tmp_path / "out" / "train.parquet")["name"].to_pylist() == ["half"]
    assert "left out: bench.jsonl" in (tmp_path / "out" / "README.md").read_text()


def test_prove_harvests_and_flags(job, server, tmp_path):
    texts = [SWAP, "theorem no (n : Nat) : n ≠ 3", "theorem void (n : Nat) (h : n < 0) : n = 7"]
    job("add", job.save("rows.jsonl", *({"problem": text} for text in texts)))

    def answer(prompt):
        return f"Plan.\n```lean4\n{'omega' if 'feedback' in prompt else 'rw [a, b]'}\n```"

    line = ["--model", server(answer).url, "--samples", 1, "--rounds", 2]
    job("prove", *line)
    expected = {"proofs": 1, "trajectories": 2, "repairs": 1, "pool": 0}
    assert (expected | {"flagged": {"false": 1, "vacuous": 1}}).items() <= job.stats().items()
    assert "added nothing" in job("prove", *line)
    job("export", "--format", "sft", "--output", "chat.jsonl")
    chats = list(map(json.loads, (tmp_path / "chat.jsonl").read_text().splitlines()))
    assert [(chat["kind"], chat["policy"]) for chat in chats] == [
        ("proof", "scripted"),
        ("repair", "scripted"),
    ]
    job("add", job.save("more.jsonl", {"problem": HALF}))
    assert "added 1 proofs" in job("prove", "--model", "tactics")


def test_formalize_goes_past_the_compiler_and_the_critic(job, server):
    def answer(prompt):
        if "say exactly" in prompt:
            return "Verdict: no" if "a * b" in prompt else "Verdict: YES"
        drafts = {"reviewer": SWAP, "Unknown": SWAP.replace("+", "*"), "": "theorem t : plus a"}
        return f"```lean4\n{next(v for k, v in drafts.items() if k in prompt)} := by sorry\n```"

    job(
        "formalize",
        job.save("words.jsonl", {"problem": "Sums commute."}),
        "--model",
        server(answer).url,
    )
    [row] = job.corpus().statements
    assert (row.text, row.informal, row.policy) == (SWAP, "Sums commute.", "scripted")


def test_recall_keeps_what_is_like_the_seeds(job):
    maths = [
        f"Prove that every prime above {n} is odd, by the theorem on divisors." for n in range(60)
    ]
    other = [f"Bake the {n} loaves with butter and serve them warm at dinner." for n in range(200)]
    seeds = job.save("seeds.jsonl", *({"text": text} for text in maths[:40]))
    crawl = job.save("crawl.jsonl", *({"text": text} for text in other + maths[40:]))
    job("recall", crawl, "--seeds", seeds)
    assert [row.text for row in job.corpus().documents] == maths[40:]


def test_a_run_trains_on_a_named_snapshot(job, oprover, tmp_path):
    job("mine", "Init.Data.Sum")
    snapshot = job.corpus().snapshot
    job("add", job.save("later.jsonl", {"proof": f"{HALF} := by omega"}), "--trust")
    settings = f"corpus={{path: c, snapshot: '{snapshot}', held_out: 5, pool: 5}}"
    result = oprover("train", "cpt", "miniature", settings, "cpt.tokens=2000", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    run = tmp_path / "runs" / "cpt"
    assert (
        json.loads((run / "summary.json").read_text())["steps"]["library"]["snapshot"] == snapshot
    )
    assert "half" not in [row.name for row in Corpus(run / "corpus").statements]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_benchmark_leaks_through_no_context_and_no_lemma(order, job, oprover, tmp_path):
    texts = [f"theorem {name} : {n} < 9 := by omega" for n, name in enumerate(["a", "z", "user"])]
    job.save("F.lean", texts[0], f"{HALF} := by omega", texts[1])
    job.save("r.jsonl", {"proof": f"{HALF} := by omega\n{texts[2]}"})
    job.save("bench.jsonl", {"problem": HALF})
    for line in order([("bench.jsonl", "--benchmark"), ("F.lean", "r.jsonl", "--trust")]):
        job("add", *line)
    job("export", "--references", 5, "--output", "out.jsonl")
    assert "half" not in (tmp_path / "out.jsonl").read_text()
    assert oprover("search", "5 < 9", "--corpus", tmp_path / "c").stdout.count("theorem") == 1


def test_a_files_own_axiom_and_a_broken_proof_cost_only_their_theorems(job):
    job.save(
        "F.lean",
        "axiom cheat : False\ntheorem a : 1 = 3 := cheat.elim",
        "theorem b : 1 = 2 := by\n  omega\ntheorem c : 2 = 1 := b.symm\ntheorem d : 9 = 9 := rfl",
    )
    job("add", ".")
    assert [proof.code for proof in job.corpus().proofs] == ["theorem d : 9 = 9 := rfl"]
    assert "rejected 3" in job("add", ".", "--licence", "MIT")


def test_trusted_proofs_can_be_verified_later(job):
    other = {"statement": "theorem no : 3 = 4", "proof": "theorem yes : True := trivial"}
    rows = job.save("r.jsonl", {"proof": f"{SWAP} := by omega"}, other)
    assert "the columns are" in job("add", rows, "--column", "proof=typo", status=2)
    assert "rejected 1" in job("add", rows, "--trust")
    job("add", rows)
    assert [proof.trusted for proof in job.corpus().proofs] == [True, False]
    assert job("export", "--output", "out").startswith("1 rows")
