"""Whole runs, with real Lean and a scripted server."""

import json
import time
from itertools import count, repeat

import pytest

from oprover.agent.briefing import results_of
from oprover.agent.calls import Tool, split_reply
from oprover.agent.log import RunLog
from oprover.corpus.store import Corpus
from oprover.policy.dialogue import Draft, NativeCall


def of_role(script, http, role):
    return [json.dumps(one["messages"]) for one in http.requests if script.role(one) == role]


@pytest.mark.parametrize("takes_tools", [True, False])
def test_two_lemmas_one_of_them_repaired(
    takes_tools, script, server, oprover, plain_lean, tmp_path
):
    def answer(body):
        is_refused = "tools" in body and not takes_tools
        return (400, {"error": "tools need a parser"}) if is_refused else script.two_lemmas(body)

    http = server(answer, sees_all=True)
    (tmp_path / "T.md").write_text("\ufeffTwice a number is even.\r\n")
    (tmp_path / "T.lean").write_text(script.lean)
    options = ["--model", http.url, "--output", "run", "--corpus", "c", "--max-workers", 1]
    result = oprover("agent", "T.md", "--lean", "T.lean", "--headless", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    proof = (tmp_path / "run" / "proof.lean").read_text()
    assert plain_lean(proof)
    assert "/-- Mine. -/\ntheorem main" in proof
    informal = (tmp_path / "run" / "proof.md").read_text()
    assert informal == f"> This informal proof is not machine-checked.\n\n{script.latex}\n"
    assert "Lean proof: verified" in (tmp_path / "run" / "discussion.md").read_text()

    workers, verifiers = (of_role(script, http, role) for role in ("worker", "verifier"))
    assert not [text for text in workers + verifiers if "SECRET" in text or "PRIVATE" in text]
    assert ["frac" in text for text in verifiers] == [False, True]
    assert all("% is spent" in text for text in of_role(script, http, "planner"))
    corpus = Corpus(tmp_path / "c")
    assert {row.name for row in corpus.statements} == {"even", "double", "main"}
    assert [repair.attempt[-3:] for repair in corpus.repairs] == ["rfl"]

    http.requests.clear()
    assert (oprover("agent", tmp_path / "run").returncode, http.requests) == (0, [])


def test_a_kill_after_any_event_repeats_no_call(script, server, run, tmp_path):
    http = server(script.two_lemmas, sees_all=True)
    whole, calls = run(http), len(http.requests)
    lines = (tmp_path / "run" / "events.jsonl").read_bytes().splitlines(keepends=True)
    for kept in range(1, len(lines) - 2):
        (folder := tmp_path / str(kept)).mkdir()
        (folder / "events.jsonl").write_bytes(b"".join(lines[:kept]) + lines[kept][:20])
        before = RunLog(folder).load()
        http.requests.clear()
        state = run(http, folder=str(kept))
        assert (state.lean_proof, state.items) == (whole.lean_proof, whole.items)
        assert len(http.requests) == calls - b"".join(lines[:kept]).count(b'"kind": "said"')
        assert state.tokens >= max(before.tokens, whole.tokens)
        assert state.seconds > before.seconds


def endless(_):
    return ({"content": time.sleep(0.001) or "word "} for _ in count())


def test_tokens_hold_within_a_step_and_can_be_raised(script, server, run, tmp_path):
    def answer(body):
        if script.role(body) != "worker":
            return script.two_lemmas(body)
        return [*repeat({"content": "a "}, body["max_tokens"]), {"end": "length"}]

    http = server(answer, sees_all=True)
    state = run(http, max_tokens=1000, reply_tokens=400)
    assert (state.ended.ending, len(state.steps), state.tokens) == ("out_of_budget", 2, 910)
    assert "Fine" in state.ended.discussion
    assert run(http, max_tokens=1200, reply_tokens=400).tokens == 1090
    assert RunLog(tmp_path / "run").load().settings["max_tokens"] == 1200


def test_time_holds_within_a_call(server, run, tmp_path):
    state = run(server(endless), max_time=1)
    assert state.ended.ending == "out_of_budget"
    assert state.tokens > 0
    assert "out of budget" in (tmp_path / "run" / "discussion.md").read_text()


def test_a_server_that_ignores_the_limit_is_cut_off(server, run):
    assert run(server(endless), max_tokens=100).tokens <= 100


def test_rate_limits_broken_streams_and_bad_replies_pass(script, server, run):
    troubles = [
        (429, {"error": "too large a rate"}),
        [{"content": "half"}],
        "No call.",
        "<call name='x'/>",
    ]
    http = server(lambda body: troubles.pop(0) if troubles else script.two_lemmas(body), True)
    assert run(http).is_complete
    assert "there is no such call" in http.requests[4]["messages"][-1]["content"]


def test_ten_useless_steps_end_the_run(server, run):
    state = run(server(lambda _: "Hm."))
    assert (state.ended.ending, len(state.steps)) == ("stuck", 11)


def test_a_full_context_is_shortened(script, server, run):
    def answer(body):
        role = script.role(body)
        if len(json.dumps(body["messages"])) > 9000:
            return 400, {"error": "This model's maximum context length is exceeded"}
        if role == "planner" and script.step(body) == 1:
            return script.calls(body, ("spawn", {"description": "Go."}))
        if role == "planner":
            return script.calls(body, *script.plans[0])
        if role == "worker" and "tools" in body:
            return script.calls(body, ("lean_verify", {"code": "-- " + "x" * 3000}))
        return "Long. " * 5000

    assert run(server(answer, sees_all=True), lean=None).is_complete


def test_no_slug_reaches_a_file(script, server, run, tmp_path):
    (tmp_path / "outside.md").write_text("OUTSIDE")
    first = [
        ("read_items", {"slugs": "../outside, ../outside.md"}),
        ("write_item", {"slug": "../escape", "content": "x"}),
        ("spawn", {"description": "See [[../outside]]"}),
    ]

    def answer(body):
        is_planner = script.role(body) == "planner"
        return (
            script.calls(body, *[first, script.plans[0]][script.step(body) - 1])
            if is_planner
            else "."
        )

    state = run(http := server(answer, sees_all=True), lean=None)
    assert "Not written" in results_of(state.steps[0])[1].text
    assert "OUTSIDE" not in json.dumps(http.requests)
    assert "literature_search" not in json.dumps(http.requests)


def test_an_informal_proof_can_be_revised_after_resuming(script, server, run):
    plans = [
        script.plans[0],
        [("write_item", {"slug": "p", "content": "Mended."}), ("submit_proof", {"slug": "p"})],
    ]

    def answer(body):
        return script.calls(body, *plans.pop(0)) if plans else (400, {"error": "gone"})

    http, second = server(answer, sees_all=True), plans.pop()
    assert run(http).ended.ending == "error"
    plans.append(second)
    state = run(http)
    assert (state.proof, state.is_proved) == ("Mended.", False)


def test_latex_that_json_would_eat_survives():
    arguments = (
        r'{"text": "$\frac{a}{b} \to \beta \neq \alpha \ne \\pi$\nexact \"h\"\n\u2200\neq_comm"}'
    )
    [call] = split_reply(Draft(calls={0: NativeCall("t", arguments)}), [Tool("t")])[2]
    expected = r"$\frac{a}{b} \to \beta \neq \alpha \ne \pi$" + '\nexact "h"\n∀\neq_comm'
    assert call.arguments == {"text": expected}


def test_a_local_checkpoint_plays_every_role(model, oprover, tmp_path):
    for part in (model.network, model.chat.tokenizer):
        part.save_pretrained(tmp_path / "m")
    (tmp_path / "T.md").write_text("One is one.")
    result = oprover("agent", "T.md", "--model", "m", "--max-tokens", 40, cwd=tmp_path)
    assert result.returncode == 1, result.stderr
    assert 36 <= RunLog(tmp_path / "runs" / "agent-T").load().tokens <= 40


@pytest.mark.parametrize("method", ["agent", "linear"])
def test_eval_gives_each_method_the_same_budget(method, script, server, oprover, tmp_path):
    def answer(body):
        if "1 = 2" in json.dumps(body):
            return "```lean4\nrfl\n```"
        if method == "agent":
            return script.two_lemmas(body)
        return f"```lean4\n{'simp [twice]; omega' if len(body['messages']) > 2 else 'rfl'}\n```"

    rows = ({"problem": text} for text in (script.lean, "theorem no : 1 = 2"))
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    line = ["--method", method, "--model", server(answer, True).url, "--max-tokens", 400, "--json"]
    summary = json.loads(
        oprover("eval", "set.jsonl", *line, "--output", "out", cwd=tmp_path).stdout
    )
    assert (summary["solved_by"], summary["pass_at"]) == ({method: 1}, {"1": 0.5})
    assert summary["tokens"] <= 800
    assert (tmp_path / "out" / "proofs" / "main.lean").exists()


def test_eval_poses_each_hole_of_a_file_alone(server, oprover, tmp_path):
    (tmp_path / "Set.lean").write_text(
        "theorem no : 1 = 2 := sorry\ntheorem yes : 1 = 1 := sorry\n"
    )
    url = server(lambda _: "```lean4\nrfl\n```").url
    line = ["--method", "linear", "--model", url, "--max-tokens", 100, "--output", "out"]
    oprover("eval", "Set.lean", *line, cwd=tmp_path)
    assert [proof.name for proof in (tmp_path / "out" / "proofs").iterdir()] == ["yes.lean"]


def test_a_line_of_prose_is_no_latex():
    arguments = r'{"text": "there\nexists \(a \ne b, \rm d\)"}'
    [call] = split_reply(Draft(calls={0: NativeCall("t", arguments)}), [Tool("t")])[2]
    assert call.arguments == {"text": "there\nexists " + r"\(a \ne b, \rm d\)"}


def test_a_slip_deletes_nothing_and_a_refused_task_ends_nothing(script, server, run):
    steps = [
        [("write_item", {"slug": "a", "content": "Kept."}), ("spawn", {"description": "Go."})],
        [("write_item", {"slug": "a", "text": "Better."}), ("submit_proof", {"slug": "a"})],
    ]

    def answer(body):
        if script.role(body) == "planner":
            return script.calls(body, *steps[script.step(body) - 1])
        parts = [{"type": "thinking", "thinking": "PRIVATE"}, {"type": "text", "text": "Fine."}]
        is_worker = script.role(body) == "worker"
        return (400, {"error": "filtered"}) if is_worker else [{"content": parts, "end": "stop"}]

    state = run(server(answer, sees_all=True), lean=None)
    assert (state.proof, state.discussion) == ("Kept.", "Fine.")
    assert "filtered" in results_of(state.steps[0])[1].text


def test_a_spent_run_keeps_its_discussion_and_its_options(script, server, oprover, tmp_path):
    http = server(
        lambda body: [*repeat({"content": "a "}, body["max_tokens"]), {"end": "length"}], True
    )
    (tmp_path / "T.md").write_text("One is one.")
    line = ["--model", http.url, "--max-tokens", 30, "--timeout", 7, "--output", "r"]
    oprover("agent", "T.md", *line, cwd=tmp_path)
    assert "greater --max-tokens" in oprover("agent", "r", cwd=tmp_path).stdout
    assert (tmp_path / "r" / "discussion.md").read_text().endswith("a a a\n")
    assert RunLog(tmp_path / "r").load().settings["timeout"] == 7
