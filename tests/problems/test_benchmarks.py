import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oprover.errors import UserError
from oprover.problems import benchmarks
from oprover.problems.benchmarks import Published, load_problems
from oprover.problems.rows import Reading

HEADER = "import Std\n\nopen Nat\n\n"
PUTNAM = (
    "import Std\n\nabbrev p_solution : Nat := sorry\n-- 4\ntheorem p : 2 + 2 = p_solution :=\nsorry"
)


def load(tmp_path, *rows, split=None, **options):
    file = tmp_path / "rows.jsonl"
    file.write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)))
    return load_problems(str(file), split, Reading(**options))


@pytest.mark.parametrize(
    "ending", [" := by\n", " :=", " := by sorry", " :=\nby sorry", ":=\nsorry", ""]
)
def test_every_ending_poses_the_same_problem(ending, tmp_path):
    statement = "theorem t (f : Nat := 1) : -- why\n  let x := f; x = f"
    [posed] = load(tmp_path, {"Header": HEADER, "formal_statement": statement + ending})
    assert posed.theorem.problem == f"{HEADER}{statement} := by sorry\n"


def test_an_answer_is_filled_in_unless_it_is_to_stay_open(tmp_path):
    assert "p_solution : Nat := 4\n" in load(tmp_path, {"lean": PUTNAM})[0].theorem.problem
    [posed] = load(tmp_path, {"lean": PUTNAM}, fill_answers=False)
    assert posed.theorem.problem.count("sorry") == 2


def test_names_are_unique_and_fit_for_files(tmp_path):
    names = ["a", "a", "A", "a_2", "../b", "x" * 300]
    problems = load(tmp_path, *({"name": n, "problem": "theorem t : True"} for n in names))
    assert [posed.name for posed in problems] == ["a", "a_2", "A_3", "a_2_2", "_._b", "x" * 200]


def test_a_split_is_chosen_and_a_bad_row_named(tmp_path):
    rows = [{"split": split, "problem": "theorem t : True"} for split in ("valid", "Test", "valid")]
    assert [len(load(tmp_path, *rows, split=split)) for split in (None, "TEST")] == [3, 1]
    with pytest.raises(UserError, match="it has test, valid"):
        load(tmp_path, *rows, split="train")
    with pytest.raises(UserError, match=r"rows\.jsonl:3: its statement is no Lean theorem"):
        load(tmp_path, rows[0], {"problem": "What is 2 + 2?"})


def test_a_published_benchmark_is_fetched_once(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        for name in ("repo/lean4/src/p.lean", "repo/other/q.lean"):
            (member := tarfile.TarInfo(name)).size = len(PUTNAM)
            archive.addfile(member, io.BytesIO(PUTNAM.encode()))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("OPROVER_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as http:
        url = f"http://127.0.0.1:{http.server_port}/all.tar.gz"
        monkeypatch.setitem(benchmarks.PUBLISHED, "putnambench", Published(url, 1, "lean4/src"))
        threading.Thread(target=http.handle_request).start()
        first = load_problems("PutnamBench", None, Reading())
    assert [posed.name for posed in first] == ["p"]
    assert load_problems("putnambench", None, Reading()) == first
