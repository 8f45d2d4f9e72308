"""A real Ray cluster, whose nodes are all on this machine."""

import asyncio
import json
import subprocess
import sys
import time

import psutil
import pytest
from ray.cluster_utils import Cluster

from lean_repl import SetupError
from oprover.cluster.checker import ClusterChecker
from oprover.corpus.store import Corpus

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}


@pytest.fixture(scope="module")
def head():
    cluster = Cluster()
    cluster.add_node(num_cpus=0, include_dashboard=False, **NODE)
    yield cluster
    cluster.shutdown()


@pytest.fixture
def cluster(head):
    yield head
    for node in list(head.worker_nodes):
        head.remove_node(node)


def case(number, milliseconds=30):
    statement = f"theorem t : {number} % 2 = 0 := by "
    return f"{statement}sorry", f"{statement}sleep {milliseconds}; decide"


def test_nodes_join_and_leave_and_no_verdict_is_lost(cluster, wait):
    first = cluster.add_node(num_cpus=1, **NODE)

    async def run():
        async with ClusterChecker(cluster.address) as checker:
            checks = [asyncio.create_task(checker.check(*case(n))) for n in range(100)]
            await checks[5]
            cluster.remove_node(first, allow_graceful=False)
            cluster.add_node(num_cpus=1, **NODE)
            assert [one.name for one in await checker.declarations(case(0)[0])] == ["t"]
            return await asyncio.gather(*checks)

    assert [verdict.reason for verdict in wait(run())] == ["verified", "error"] * 50


def test_a_killed_actor_is_started_again(cluster, wait):
    raylet = cluster.add_node(num_cpus=1, **NODE).all_processes["raylet"][0].process

    async def run():
        async with ClusterChecker(cluster.address) as checker:
            checks = [asyncio.create_task(checker.check(*case(n))) for n in range(20)]
            await checks[0]
            children = psutil.Process(raylet.pid).children(recursive=True)
            [actor] = [one for one in children if "ray::Node" in "".join(one.cmdline())]
            actor.kill()
            return await asyncio.wait_for(asyncio.gather(*checks), 90)

    assert [verdict.reason for verdict in wait(run())] == ["verified", "error"] * 10


def test_a_node_with_another_project_is_refused(cluster, checker, wait, tmp_path, monkeypatch):
    for name in ("ours", "theirs"):
        (folder := tmp_path / name).mkdir()
        (folder / "lakefile.toml").write_text('name = "a"\n[[lean_lib]]\nname = "A"\n')
        (folder / "A.lean").write_text(f"def {name} := 1")
        checker.toolchain.lake(folder, "build", "A")
    monkeypatch.setenv("OPROVER_NODE_PROJECT", str(tmp_path / "theirs"))
    cluster.add_node(num_cpus=1, **NODE)
    with pytest.raises(SetupError, match="another version of project"):
        wait(ClusterChecker(cluster.address, project=tmp_path / "ours").__aenter__())


def test_a_corpus_job_outlives_a_node(cluster, tmp_path):
    doomed, _ = (cluster.add_node(num_cpus=1, **NODE) for _ in range(2))
    rows = ({"proof": case(2 * n, 150)[1]} for n in range(100))
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    line = ["corpus", "add", "rows.jsonl", "--corpus", "c", "--ray", cluster.address]
    with subprocess.Popen([sys.executable, "-m", "oprover", *line], cwd=tmp_path) as job:
        while not (before := len(Corpus(tmp_path / "c").proofs)) and job.poll() is None:
            time.sleep(0.1)
        cluster.remove_node(doomed, allow_graceful=False)
    assert job.returncode == 0
    assert before < len(Corpus(tmp_path / "c").proofs) == 100
