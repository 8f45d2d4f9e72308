"""`oprover serve`, through Kimina's own client."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from kimina_client import KiminaClient, VerifyRequestBody, VerifyResponse
from kimina_client.proof_utils import parse_client_response

SWAP = "theorem t (a b : Nat) : a + b = b + a := by "
PROOFS = ["omega", "rfl", "sorry", "set_option warn.sorry false in exact sorryAx _ false"]
SLOW = "example : True := by sleep 1500; trivial"


@contextmanager
def serving(*options, **environment):
    command = [sys.executable, "-m", "oprover", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        try:
            yield process.stdout.readline().decode().strip(), process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def url():
    with serving("--workers", "1") as (url, _):
        yield url


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (f"\ufeff-- A comment.\r\nimport Init\r\n{SWAP}omega", "valid"),
        ("def f (n : Nat) := n + 1\nexample : f 1 = 2 := rfl", "valid"),
        (f"{SWAP}rfl", "lean_error"),
        (f"{SWAP}sorry", "sorry"),
        (f"set_option warn.sorry false\n{SWAP}exact sorryAx _ false", "sorry"),
        (f"{SWAP}stop omega", "sorry"),
        ("axiom no : False", "lean_error"),
        ('#eval IO.FS.readFile "lakefile.toml"', "lean_error"),
        ("import Absent", "lean_error"),
        ("import«Absent»\nexample : True := trivial", "lean_error"),
        ("import Init\n/- open\ntheorem t : False := by simp", "lean_error"),
        (f"/-{' ' * 30_000}-/\nimport Std\n#check Std.HashMap", "valid"),
        ("example : True := by sleep 9000; trivial", "timeout_error"),
    ],
)
def test_the_client_reads_each_status(code, status, url):
    [result] = KiminaClient(url).check(code, timeout=2, show_progress=False).results
    assert result.analyze().status == status


def test_messages_and_holes_have_their_places(url):
    client = KiminaClient(url)
    client.test()
    [result] = client.check(f"import Init\n\n{SWAP}\n  sorry", show_progress=False).results
    [hole] = result.response["sorries"]
    assert (hole["pos"], hole["goal"]) == ({"line": 4, "column": 2}, "a b : Nat\n⊢ a + b = b + a")


@pytest.mark.parametrize("route", ["verify", "one_pass_verify_batch"])
def test_the_old_routes_take_and_give_the_clients_models(route, url):
    codes = [{"custom_id": n, "proof": SWAP + one} for n, one in enumerate(PROOFS)]
    body = VerifyRequestBody(codes=codes).model_dump()
    results = VerifyResponse(**httpx.post(f"{url}/{route}", json=body, timeout=30).json()).results
    assert [parse_client_response(r)["is_valid_no_sorry"] for r in results] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("context", "attempt", "reason"),
    [
        ("", f"{SWAP}omega", "verified"),
        ("", "theorem t : True := trivial", "statement_changed"),
        ("#eval IO.println 1\n", f"{SWAP}omega", "bad_problem"),
    ],
)
def test_the_strict_verdict(context, attempt, reason, url):
    case = {"problem": f"{context}{SWAP}sorry", "attempt": attempt}
    assert httpx.post(f"{url}/api/verdict", json=case).json()["reason"] == reason


def test_bad_and_large_requests_are_refused(url):
    assert httpx.post(f"{url}/api/check", content=b"{").status_code == 422
    assert httpx.post(f"{url}/verify", content=b" " * (17 << 20)).status_code == 413
    assert httpx.get(url, headers={"Origin": "http://127.0.0.1"}).status_code == 403


def test_only_loopback_goes_without_a_key(oprover):
    result = oprover("serve", "--host", "0.0.0.0", env=os.environ | {"OPROVER_LEAN": "false"})
    assert result.returncode == 2
    assert "LEAN_SERVER_API_KEY" in result.stderr


def test_a_key_a_full_queue_and_draining():
    with serving("--queue", "1", LEAN_SERVER_API_KEY="k") as (url, process):

        def post(key="k"):
            body, headers = {"snippets": [{"id": "", "code": SLOW}]}, {"Authorization": key}
            return httpx.post(f"{url}/api/check", json=body, headers=headers, timeout=30)

        assert post("wrong").status_code == 401
        with ThreadPoolExecutor(2) as threads:
            both = [threads.submit(post) for _ in range(2)]
            while not any(one.done() for one in both):
                time.sleep(0.01)
            process.terminate()
            while httpx.get(url).status_code == 200:
                time.sleep(0.01)
            assert post().status_code == 503
            assert sorted(one.result().status_code for one in both) == [200, 429]
        assert process.wait(30) == 0
