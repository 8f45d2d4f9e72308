import json
from compression import gzip, zstd
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oprover.corpus import texts
from oprover.corpus.benchmarks import Benchmarks, states_any
from oprover.corpus.lessons import Lesson
from oprover.corpus.texts import Texts, TextSource
from oprover.errors import UserError
from oprover.prover.prompt import Prompter, State, Template
from oprover.train.cpt import MixtureBatches
from oprover.train.settings import CptSettings, SftSettings
from oprover.train.sft import LessonBatches

DOCUMENTS = ["theorem a : ∀ n, n ≠ n + 1\n  := by omega", "second"]
LINES = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in DOCUMENTS)


def read(path, **options):
    source = Texts.of_source(TextSource(path=str(path), **options))
    return [text for block, _ in source.blocks(None) for text in block]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES.encode()),
        ("a [1].JSONL", ("\ufeff" + LINES.replace("\n", "\r\n\r\n")).encode()),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.jsonl.zst", zstd.compress(LINES.encode())),
        ("a.jsonl", (LINES.replace('"text"', '"Text"') + '{"Text": null}').encode()),
        ("a.json", json.dumps([{"text": text} for text in DOCUMENTS], indent=1).encode()),
    ],
    ids=["plain", "windows", "gzip", "zstd", "case", "array"],
)
def test_a_file_reads_the_same_however_it_was_saved(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == DOCUMENTS


def test_each_lean_file_is_a_document(tmp_path):
    for number, text in enumerate(DOCUMENTS):
        (tmp_path / f"{number}.lean").write_text(text, "utf-8-sig", newline="\r\n")
    (tmp_path / "lake-manifest.json").write_text("{}")
    assert read(tmp_path / "*.lean") == read(tmp_path) == DOCUMENTS


def test_other_columns_may_differ_from_file_to_file(tmp_path):
    for number, row in enumerate([{"text": "a", "id": 1}, {"text": "b", "id": "x", "more": []}]):
        (tmp_path / f"{number}.jsonl").write_text(json.dumps(row))
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"{number}.parquet")
    assert read(tmp_path / "*.jsonl") == read(tmp_path / "*.parquet") == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"body": "x"}', "no text in `text`.*body"),
        ("a.jsonl", '{"text": 5}', "no text in `text`"),
        ("a.jsonl", '{"text": "x"}\n{"text', "is not JSON"),
        ("a.jsonl", '{"text": "x"}\n{"body": "y"}', "no text in `text`.*body"),
        ("a.jsonl", "\n", "has no text to train on"),
        ("a.pdf", "x", "expected files of one kind"),
        ("absent.jsonl", None, "no such file"),
    ],
)
def test_a_bad_source_is_named(name, content, cause, tmp_path):
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=cause):
        read(tmp_path / name)


@pytest.fixture
def mixture(model, tmp_path, monkeypatch):
    """Short documents of x in two Parquet files, and long ones of y in JSON Lines."""
    monkeypatch.setattr(texts, "_BLOCK", 7)
    for part in range(2):
        table = pa.table({"text": [f"x{part}{n}" for n in range(25)]})
        pq.write_table(table, tmp_path / f"{part}.parquet", row_group_size=10)
    rows = [f"{n}" + "y" * 40 for n in range(20)] + ["lemma renamed\n  : 1  =  1 := rfl"]
    (tmp_path / "y.jsonl").write_text("\n".join(json.dumps({"text": row}) for row in rows))
    sources = [
        TextSource(path=str(tmp_path / "*.parquet"), weight=1),
        TextSource(path=str(tmp_path / "y.jsonl"), weight=3),
    ]
    settings = CptSettings(
        sources=sources, tokens=2001, batch_size=4, max_length=16, learning_rate=1
    )
    held_out = states_any(["theorem one : 1 = 1"], Benchmarks([]))
    opened = [Texts.of_source(source) for source in sources]
    return lambda: MixtureBatches(opened, held_out, model.chat, settings, seed=0)


def contents(batches):
    return [[example.tokens.tolist() for example in batch.examples] for batch in batches]


def test_the_mixture_keeps_to_its_weights_and_its_budget(mixture, model):
    batches = mixture()
    found = contents(batches.after(0, None))
    pieces = list(chain.from_iterable(found))
    assert len(found) == batches.steps
    assert sum(len(piece) - 1 for piece in pieces) == 2001
    assert batches.counts["tokens_by_source"] == pytest.approx([500, 1500], abs=16)
    assert max(map(len, pieces)) == 16
    assert not any(model.chat.stop_id in piece[1:-1] for piece in pieces), "two documents met"


def test_a_document_that_states_a_held_out_theorem_is_left_out(mixture, model):
    batches = mixture()
    pieces = chain.from_iterable(contents(batches.after(0, None)))
    assert not any("=" in model.chat.decode(piece) for piece in pieces)
    assert batches.counts["held_out_documents"] > 0


def test_the_mixture_resumes_after_any_batch(mixture):
    whole = list(mixture().after(0, None))
    for done, batch in enumerate(whole, start=1):
        position = json.loads(json.dumps(batch.position))
        assert contents(mixture().after(done, position)) == contents(whole[done:])


def test_sft_teaches_whole_replies_or_drops_them(model):
    reply = "<think>\nBy omega.\n</think>\n```lean4\nomega\n```"
    state = State("", "theorem t : 1 = 1", "", ())
    lessons = [Lesson("t", state, text) for text in (reply, reply * 9, reply + "!")]
    prompt = Prompter(Template("compact"), 999, model.chat.count_tokens)
    settings = SftSettings(epochs=2.5, batch_size=2, learning_rate=1, max_length=150)
    batches = LessonBatches(lessons, model.chat, prompt, settings, seed=0)
    assert batches.counts == {"examples": 2, "too_long": 1}
    whole = list(batches.after(0, None))
    assert [len(batch.examples) for batch in whole] == [2, 2, 1]
    assert {model.chat.decode(e.target) for e in whole[0].examples} == {reply, reply + "!"}
    assert contents(batches.after(1, None)) == contents(whole[1:])
