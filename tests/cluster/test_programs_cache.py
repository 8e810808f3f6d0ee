"""The caches of programs, and work that outlasts heartbeats."""

import os
import time

import pytest
from cluster import Cluster, wait_until
from jobs import program, read_variables, summing_job, write_job

HEARTBEAT = 1.5  # seconds
SLOW_HEARTS = ["--heartbeat-timeout", f"{HEARTBEAT}s"]


def alternating_job(folder):
    """Two programs take turns on one variable: add 1, then double."""
    files = {
        f"{name}.mlir": program(
            {"total": "f32"},
            {"next": "f32"},
            f"%k = stablehlo.constant dense<{k}> : tensor<f32>\n%next = stablehlo.{name} %total, %k : tensor<f32>",
        )
        for name, k in (("add", 1.0), ("multiply", 2.0))
    }
    slots = {"args": [{"name": "total", "kind": "variable", "value": 0}], "results": [{"updates": "total"}]}
    return write_job(folder, files, replicas=2, steps=10, programs=[{"program": name} | slots for name in files])


@pytest.mark.sanitize
@pytest.mark.threads
def test_evicted_programs_come_back_unseen(tmp_path):
    with Cluster(tmp_path, workers=2, flags=["--cache-size", 1], worker_flags=["--max-programs", 1]) as cluster:
        done = cluster.run(alternating_job(tmp_path / "job"), tmp_path / "out", "--quiet")
        assert read_variables(tmp_path / "out")["total"] == 2046
        assert done.stderr == ""
        assert cluster.status()["compiles"] > 2


def test_the_cache_on_disk_outlives_the_coordinator_and_damage(tmp_path):
    cache, job = tmp_path / "plans", summing_job(tmp_path / "job", steps=5)
    with Cluster(tmp_path, workers=1, flags=["--cache-dir", cache]) as cluster:

        def run_after_restart():
            cluster.restart("coordinator")
            cluster.run(job, tmp_path / "out")
            assert read_variables(tmp_path / "out")["total"] == 820
            (file,) = cache.iterdir()
            return file, file.stat().st_ino

        file, written = run_after_restart()
        assert run_after_restart()[1] == written
        good = file.read_bytes()
        file.write_bytes(good.replace(b"stablehlo.add", b"stablehlo.xor"))
        assert run_after_restart()[0].read_bytes() == good


def assert_nobody_is_evicted(cluster, state):
    until = time.monotonic() + 5 * HEARTBEAT
    while time.monotonic() < until:
        assert [worker["state"] for worker in cluster.status()["workers"]] == [state] * 2
        time.sleep(HEARTBEAT / 2)
    assert [job["epoch"] for job in cluster.status()["jobs"]] == [1]


def test_a_long_step_is_shown_as_busy(tmp_path):
    body = """
  %next = stablehlo.while(%x = %total) : tensor<f32> cond {
    %go = stablehlo.compare EQ, %x, %x : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %y = stablehlo.cosine %x : tensor<f32>
    stablehlo.return %y : tensor<f32>
  }"""
    slots = {"args": [{"name": "total", "kind": "variable", "value": 0}], "results": [{"updates": "total"}]}
    files = {"step.mlir": program({"total": "f32"}, {"next": "f32"}, body)}
    with Cluster(tmp_path, workers=2, flags=SLOW_HEARTS) as cluster:
        cluster.start_run(write_job(tmp_path / "job", files, replicas=2, steps=1, **slots), tmp_path / "out")
        wait_until(lambda: all(worker["state"] == "busy" for worker in cluster.status()["workers"]), "the step")
        assert_nobody_is_evicted(cluster, "busy")


def test_a_long_compile_evicts_nobody(tmp_path):
    """The compile is made to last by a cache file that is a pipe."""
    cache, job = tmp_path / "plans", summing_job(tmp_path / "job", steps=5)
    with Cluster(tmp_path, workers=2, flags=[*SLOW_HEARTS, "--cache-dir", cache, "--cache-size", "1M"]) as cluster:
        cluster.run(job, tmp_path / "out")
        (file,) = cache.iterdir()
        plan = file.read_bytes()
        file.unlink()
        os.mkfifo(file)
        cluster.restart("coordinator")
        cluster.await_workers(2)
        run = cluster.start_run(job, tmp_path / "out")
        with file.open("wb") as pipe:
            assert_nobody_is_evicted(cluster, "assigned")
            pipe.write(plan)
        run.wait()
