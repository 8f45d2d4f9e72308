import errno
import json
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from datasets import load_dataset

from oprover.corpus.examples import Examples
from oprover.corpus.export import export
from oprover.corpus.intake import Intake
from oprover.corpus.memory import Memory
from oprover.corpus.rows import Proof, Source, Statement, identify
from oprover.corpus.store import Corpus
from oprover.errors import UserError
from oprover.prover.prompt import Template

TEXTS = {
    "early": "theorem early (a b : Nat) : a * b = b * a",
    "twin": "protected theorem twin (a b:Nat) :\n  a + b = b + a",
    "goal": "theorem goal (a b : Nat) : a + b = b + a",
    "late": "theorem late (a b : Nat) : b + a = a + b + 0",
}


def proof(name, code=None):
    return Proof(id=code or name, origin="test", statement=name, code=code or name)


@pytest.fixture
def corpus(tmp_path):
    rows = [
        Statement(
            id=key, origin="test", name=key, source="f", start=0, text=text, library_rank=rank
        )
        for rank, (key, text) in enumerate(TEXTS.items())
    ]
    Intake(corpus := Corpus(tmp_path / "c")).add(
        [Source(id="f", origin="", name="", text=""), *rows]
    )
    return corpus


def test_writers_keep_each_others_rows_and_add_none_twice(corpus):
    def write(number):
        own = Corpus(corpus.folder)
        for step in range(5):
            own.add([proof("early", f"{number} {step}"), proof("late", f"shared {step}")])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(4)))
    codes = [row.code for row in Corpus(corpus.folder).proofs]
    assert len(codes) == len(set(codes)) == 25


def test_a_full_disk_loses_nothing(corpus):
    before, limits = corpus.snapshot, resource.getrlimit(resource.RLIMIT_FSIZE)
    large = [proof("early", identify(number)) for number in range(5000)]
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match=str(errno.EFBIG)):
            corpus.add(large)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert Corpus(corpus.folder).snapshot == before
    assert not list(corpus.folder.glob("proofs/*.parquet"))
    assert corpus.add(large)["proofs"] == 5000


def test_a_snapshot_shows_the_corpus_as_it_was(corpus):
    before = corpus.snapshot
    corpus.add([proof("early")])
    assert [len(Corpus(corpus.folder, name).proofs) for name in (before, None)] == [0, 1]


def test_other_tools_read_it_as_it_is(corpus, tmp_path):
    corpus.add([proof("early")])
    query = (
        f"select count(*) from '{corpus.folder}/statements/*.parquet' where duplicate_of is null"
    )
    assert duckdb.sql(query).fetchall() == [(3,)]

    def codes():
        cached = {"split": "train", "cache_dir": tmp_path / "hub"}
        export(corpus, Examples(corpus, Template("paper")).in_oproofs_columns(), tmp_path / "out")
        rows = load_dataset(str(corpus.folder), "proofs", **cached)
        assert len(load_dataset(str(tmp_path / "out"), **cached)) == len(rows)
        return rows["code"]

    assert codes() == ["early"]
    corpus.add([proof("late")])
    assert codes() == ["early", "late"]


def test_format_1_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "data" / "corpus-format-1", tmp_path / "c")
    for corpus in (Corpus(tmp_path / "c"), Corpus(tmp_path / "c")):
        assert [(p.statement, p.policy) for p in corpus.proofs] == [
            ("one", None),
            ("two", "warm_start"),
        ]
        [goal] = corpus.goals(corpus.statements.get(["two"]))
        assert goal.problem == "theorem one : 1 = 1 := rfl\ntheorem two : 2 = 2 := by sorry\n"
        assert Memory(corpus).retrieve([goal], 2, 999) == [["theorem one : 1 = 1 := rfl"]]


def test_a_later_format_is_refused(corpus):
    (corpus.folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="format 99"):
        Corpus(corpus.folder)


@pytest.mark.parametrize("method", ["bm25", "dense", "fused"])
def test_memory_hides_the_goal_its_duplicates_and_what_follows_it(method, corpus, embedder):
    memory = Memory(corpus, method, embedder)
    corpus.add([proof("early", "a long proof"), *map(proof, TEXTS)])
    memory.update()
    goals = corpus.goals(corpus.statements.get(["goal", "late"]))
    for_goal, for_late = memory.retrieve(goals, 4, 999)
    assert (for_goal, len(for_late)) == (["early"], 2)
    assert memory.retrieve(goals[:1], 4, len(TEXTS["goal"]) + 4) == [[]]
