import socket
import subprocess
import sys

import pytest

from lean_repl import sandbox


def confined(scratch, code):
    """The measures in force, and whether `code` got through under them."""
    command = [sys.executable, sandbox.__file__, scratch, sys.executable, "-c", code]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.count("\n") == 1
    return result.stdout, result.returncode == 0


def test_what_a_worker_prints_is_no_reply(tmp_path):
    measures, has_run = confined(tmp_path, "print('{\"accepted\": 1}')")
    assert has_run
    assert "accepted" not in measures


def test_a_worker_writes_only_in_its_scratch_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (kept := tmp_path / "kept").write_text("mine")
    measures, has_written = confined(scratch, f"open('{scratch}/new', 'w')")
    assert has_written
    if "scratch" not in measures:
        pytest.skip("this system has no Landlock")
    for code in [f"open('{tmp_path}/new', 'w')", f"open('{kept}', 'a')", f"os.remove('{kept}')"]:
        assert not confined(scratch, f"import os; {code}")[1]
    assert kept.read_text() == "mine"


def test_a_worker_reaches_no_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert subprocess.run([sys.executable, "-c", code]).returncode == 0
        measures, has_connected = confined(tmp_path, code)
    if "no network" not in measures and "no TCP" not in measures:
        pytest.skip("this system has neither namespaces nor Landlock for the network")
    assert not has_connected
