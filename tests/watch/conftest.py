import json

import numpy as np
import pytest
from faults import FaultyCluster
from jobs import all_reduce, program, write_job
from odd_names import DOMAIN, JOB, WORKER
from web import HTTP, TOKEN


@pytest.fixture(scope="session")
def decaying_job(tmp_path_factory):
    """Each step has one all-reduce, and multiplies `loss`, which starts at 2, by `rate`."""
    body = all_reduce("all", "x", "1xf32") + "\n  %next = stablehlo.multiply %w, %rate : tensor<f32>"
    step = program({"w": "f32", "rate": "f32", "x": "1xf32"}, {"next": "f32", "w": "f32", "all": "1xf32"}, body)
    return write_job(
        tmp_path_factory.mktemp("decaying"),
        {"step.mlir": step, "x.npy": np.ones(12, np.float32)},
        name="decay",
        replicas=3,
        steps=10**9,
        args=[
            {"name": "w", "kind": "variable", "value": 2},
            {"name": "rate", "kind": "broadcast", "value": 0.999},
            {"name": "x", "kind": "per_replica", "from": "x.npy"},
        ],
        results=[{"updates": "w"}, {"name": "loss"}, {"name": "all"}],
    )


@pytest.fixture(scope="session")
def troubled(tmp_path_factory, decaying_job):
    """A cluster with a token, where a job has lost a worker and has a straggler, and another waits."""
    folder = tmp_path_factory.mktemp("troubled")
    (folder / "http-token").touch(0o600)
    (folder / "http-token").write_text(f"{TOKEN}\n")
    flags = [*HTTP, "--http-token-file", folder / "http-token"]
    with FaultyCluster(folder, workers=2, flags=flags, worker_flags=flags) as cluster:
        cluster.start_worker("odd", "--name", WORKER.raw, "--domain", DOMAIN.raw, *flags)
        cluster.await_workers(3)
        run = cluster.start_endless(decaying_job, folder / "out", "--set", f"name={json.dumps(JOB.raw)}")
        cluster.order("odd", "slow 50ms")
        cluster.kill("w1")
        waits = ["--set", "name=second", "--min-workers", 3, "--wait", "1h"]
        cluster.start_run(decaying_job, folder / "other", *waits, name="second")

        def is_staged():
            status = cluster.status()
            return len(status["jobs"]) == 2 and sum(bool(worker["lag_ns"]) for worker in status["workers"]) == 1

        run.wait_until(is_staged, "a straggler and a queue")
        yield cluster
        for name in ("run", "second"):
            cluster.kill(name)
