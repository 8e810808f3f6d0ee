"""What a worker holds once its job is over."""

import numpy as np
import psutil
from cluster import Cluster, wait_until
from jobs import all_reduce, program, write_job


def test_a_worker_gives_a_jobs_memory_back(tmp_path):
    kind, names = "262144xf32", [f"v{index}" for index in range(40)]
    body = "".join(all_reduce(f"next_{name}", name, kind) for name in names)
    step = program(dict.fromkeys(names, kind), {f"next_{name}": kind for name in names}, body)
    args = [{"name": names, "kind": "variable", "from": "first.npy"}]
    files = {"step.mlir": step, "first.npy": np.ones(262144, np.float32)}
    job = write_job(tmp_path, files, replicas=2, steps=3, args=args, results=[{"updates": names}])
    with Cluster(tmp_path / "cluster", 2) as cluster:
        worker = psutil.Process(cluster.processes["w0"].pid)
        before = worker.memory_info().rss
        for run in range(2):
            cluster.run(job, tmp_path / f"out{run}", "--min-workers", 2)
        wait_until(lambda: worker.memory_info().rss < before + 10e6, "the worker to shrink", timeout=20)
