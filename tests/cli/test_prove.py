import os
import subprocess

import pytest
from peft import LoraConfig, get_peft_model

from oprover.api import prove
from oprover.policy.model import Model

SWAP = "theorem t (a b : Nat) : a + b = b + a := by sorry"
ALONE = ["--assists", "none", "--samples", 1, "--rounds", 1]


def test_a_folder_gets_a_diff_that_applies(oprover, tmp_path):
    files = {
        "src/A.lean": f"-- é\r\n{SWAP}",
        "src/in/B.lean": f"{SWAP}\n",
        "src/.lake/C.lean": SWAP,
    }
    for name, text in (files | {"src/Broken.lean": "theorem : := sorry"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    with (tmp_path / "diff").open("wb") as diff:
        result = oprover("prove", "src", "--model", "tactics", cwd=tmp_path, stdout=diff)
    assert result.returncode == 2
    assert "src/Broken.lean does not compile" in result.stderr
    subprocess.run(["git", "apply", "-p0", "diff"], cwd=tmp_path, check=True)
    for name, text in files.items():
        expected = text if ".lake" in name else text.replace("sorry", "omega")
        assert (tmp_path / name).read_bytes() == expected.encode()


def test_a_statement_and_the_python_api(oprover):
    result = oprover("prove", "∀ n : Nat, n % 2 < 2", "--model", "TACTICS")
    assert result.stdout == "theorem goal : ∀ n : Nat, n % 2 < 2 := by omega\n"
    assert prove(SWAP).text == SWAP.replace("sorry", "omega")


def test_in_place_leaves_a_file_that_changed(oprover, server, tmp_path):
    (file := tmp_path / "A.lean").write_text(SWAP)

    def answer(_):
        file.write_text("-- The user's edit.")
        return "```lean4\nomega\n```"

    model = ["--model", server(answer).url, "--references", 0, *ALONE]
    result = oprover("prove", file, *model, "--in-place")
    assert (result.returncode, file.read_text()) == (2, "-- The user's edit.")
    assert ":= by omega" in result.stdout


def test_a_preset_reaches_the_server_and_the_key_no_output(oprover, server):
    http = server(lambda _: (401, {"error": "sk-secret is wrong"}))
    environment = os.environ | {"OPROVER_API_KEY": "sk-secret"}
    result = oprover(
        "prove", SWAP, "--model", http.url, "--preset", "Kimina", *ALONE, env=environment
    )
    [request] = http.requests
    assert (request["key"], request["temperature"]) == ("Bearer sk-secret", 0.6)
    assert request["messages"][0]["role"] == "system"
    assert result.returncode == 2
    assert "[key] is wrong" in result.stderr


def test_a_model_retrieves_from_the_imports(oprover, server):
    http = server(lambda _: "```lean4\nsimp\n```")
    claim = "theorem t (l : List Nat) : l.reverse.reverse.length = l.length"
    assert oprover("prove", claim, "--model", http.url, *ALONE).returncode == 0
    assert "length_reverse" in http.requests[0]["messages"][0]["content"]
    assert "Indexing" not in oprover("prove", claim, "--model", http.url, *ALONE).stderr


def test_an_adapter_is_sampled_over_its_base(model, tmp_path):
    for part in (model.network, model.chat.tokenizer):
        part.save_pretrained(tmp_path / "base")
    config = LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False)
    adapted = get_peft_model(Model.load(str(tmp_path / "base")).network, config)
    adapted.save_pretrained(tmp_path / "adapter")
    loaded = Model.for_sampling(str(tmp_path / "adapter"), "float32").network
    ids = loaded.dummy_inputs["input_ids"].to(loaded.device)
    assert loaded(ids).logits.allclose(adapted(ids).logits, atol=1e-5)
    assert not loaded(ids).logits.allclose(model.network(ids).logits, atol=1e-3)
    filled = prove(SWAP, model=str(tmp_path / "adapter"), assists=[], references=0, reply_tokens=4)
    assert filled.holes[0].state == "not proved"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["Absent.lean"], "No such file"),
        ([SWAP, "--in-place"], "needs a file"),
        ([SWAP, "--assists", "none"], "without automation"),
    ],
)
def test_bad_arguments_are_named(arguments, cause, oprover):
    result = oprover("prove", *arguments, "--model", "tactics")
    assert result.returncode == 2
    assert cause in result.stderr


def test_the_live_display_leaves_the_diff_whole(oprover, tmp_path):
    (tmp_path / "A.lean").write_text("theorem t : 1 = 1 := by sorry\n")
    ours, theirs = os.openpty()
    terminal = {"stdout": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    oprover("prove", "A.lean", "--model", "tactics", cwd=tmp_path, **terminal)
    shown = os.read(ours, 1 << 16).decode()
    assert "\x1b[2K--- A.lean" in shown  # On a line that was just erased.
