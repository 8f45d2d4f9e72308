import json

import pytest

from oprover.corpus.memory import Memory
from oprover.corpus.store import Corpus, Source, Statement, VerifiedProof
from oprover.errors import UserError

TEXTS = {
    "early": "theorem early (a b : Nat) : a * b = b * a",
    "twin": "protected theorem twin (a b:Nat) :\n  a + b = b + a",
    "goal": "theorem goal (a b : Nat) : a + b = b + a",
    "late": "theorem late (a b : Nat) : b + a = a + b",
}


def proof(name, code=None):
    return VerifiedProof(name, code or name, "test", "4")


@pytest.fixture
def corpus(tmp_path):
    corpus = Corpus(tmp_path)
    rows = [Statement(name, "f", 0, text, rank) for rank, (name, text) in enumerate(TEXTS.items())]
    corpus.add([Source("f", "")], rows)
    return corpus


def test_writers_keep_each_others_rows_and_add_none_twice(corpus):
    Corpus(corpus.folder).add(proofs=[proof("early")])
    corpus.add(proofs=[proof("late"), proof("late"), proof("early")])
    assert list(Corpus(corpus.folder).proofs.values()) == [proof("early"), proof("late")]
    assert len(list(corpus.folder.glob("proofs/*"))) == 2


def test_a_later_format_is_refused(corpus):
    (corpus.folder / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="format 99"):
        Corpus(corpus.folder)


def test_memory_hides_the_goal_its_duplicates_and_what_follows_it(corpus, embedder):
    memory = Memory(corpus, embedder)
    corpus.add(proofs=[proof("early", "a long proof"), *map(proof, TEXTS)])
    memory.update()
    assert len(memory) == 4
    assert memory.retrieve([corpus.goal("goal")], 4) == [["early"]]
