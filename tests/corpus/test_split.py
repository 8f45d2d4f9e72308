import pytest

from oprover.corpus.pool import pool_goals
from oprover.corpus.split import CorpusSettings, split_corpus
from oprover.corpus.store import Corpus


@pytest.mark.parametrize("broken", [None, 5, 20], ids=["sound", "broken early", "broken late"])
def test_one_file_gives_its_last_theorems_and_no_prompt_shows_them(broken, oprover, tmp_path):
    lines = [
        f"theorem t{n} : {n} < {n + 1} := {'rfl' if n == broken else 'by omega'}" for n in range(30)
    ]
    (tmp_path / "Mine.lean").write_text("\n".join(lines))
    assert not oprover(
        "corpus", "add", tmp_path / "Mine.lean", "--corpus", tmp_path / "c"
    ).returncode
    corpus, held_out = Corpus(tmp_path / "corpus"), Corpus(tmp_path / "held_out")
    split_corpus(CorpusSettings(path=tmp_path / "c", held_out=6, pool=4), corpus, held_out, seed=0)
    assert {row.name for row in held_out.statements} == {f"t{n}" for n in range(24, 30)}
    assert (len(corpus.proofs), len(pool_goals(corpus))) == (20, 4)
    for goal in corpus.goals(list(corpus.statements)):
        assert not any(row.text in goal.shown_context for row in held_out.statements)
