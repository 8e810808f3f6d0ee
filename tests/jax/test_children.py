"""A JAX process that has a job, and starts others with `multiprocessing`."""

import json
import signal

import psutil
import pytest
from cluster import Cluster, shoal, wait_until
from jax_runs import PYTHON

PROGRAM = """
import concurrent.futures, json, multiprocessing, sys
import jax, jax.numpy as jnp, numpy as np

double = jax.jit(lambda x: 2 * x)
if sys.argv[2] == "at_import":
    SCALE = jnp.ones(())

def load(n):
    x = double(jnp.arange(n) + jax.random.randint(jax.random.key(0), (), 0, 1))
    return [int(x.sum()), *(device.platform for device in x.devices())]

def use_inherited(_):
    try:
        return str(np.asarray(weights))
    except jax.errors.JaxRuntimeError as error:
        return str(error)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    if sys.argv[2] == "early":  # children, and a fork server, that are older than the job
        early = context.Pool(1)
    if sys.argv[2] == "no_job":
        with context.Pool(1) as pool:
            sys.exit(print(json.dumps(pool.map(load, [4]))))
    seen = [load(4)]
    weights = jnp.ones(4) + 1
    with jax.set_mesh(jax.make_mesh((2,), ("x",))):
        if sys.argv[2] == "early":
            seen += early.map(load, [4])
        with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
            seen += pool.map(load, [4, 5])
            if sys.argv[1] == "fork":
                print(*pool.map(use_inherited, [0]), file=sys.stderr)
    print(json.dumps([*seen, load(5)]))
"""


def run(tmp_path, method, when):
    (tmp_path / "train.py").write_text(PROGRAM)
    with Cluster(tmp_path, workers=1) as cluster:
        done = shoal("exec", *cluster.flags, "--devices", 2, "--", PYTHON, tmp_path / "train.py", method, when)
        jobs = cluster.processes["coordinator"].stderr.count("asks for")
    return json.loads(done.stdout), jobs, done.stderr


@pytest.mark.parametrize(("method", "when"), [("spawn", "at_import"), ("forkserver", "early"), ("fork", "early")])
def test_children_compute_on_their_own_cpu(tmp_path, method, when):
    seen, jobs, notices = run(tmp_path, method, when)
    early = [[12, "cpu"]] * (when == "early")
    assert seen == [[12, "shoal"], *early, [12, "cpu"], [20, "cpu"], [20, "shoal"]]
    assert jobs == 1
    assert notices.count("computes on its own CPU, since its parent has the job") == 1 + len(early)
    assert ("numpy.asarray before the fork" in notices) == (method == "fork")


def test_the_child_of_a_process_without_a_job_opens_one(tmp_path):
    seen, jobs, notices = run(tmp_path, "spawn", "no_job")
    assert (seen, jobs) == ([[12, "shoal"]], 1) and "own CPU" not in notices


def test_a_forked_child_does_not_keep_a_dead_parents_job_alive(tmp_path):
    code = """
import jax, os, time
x = jax.numpy.zeros(4)
for _ in range(100):  # so that its link is a busy one
    x = (x + 1).block_until_ready()
print(os.fork() or "", end="", flush=True)
time.sleep(3600)
"""
    with Cluster(tmp_path, workers=1, flags=["--heartbeat-timeout", "1h"], worker_flags=["--grace", "1h"]) as cluster:
        parent = cluster.start("job", "exec", *cluster.flags, "--", PYTHON, "-c", code)
        child = psutil.Process(int(parent.wait_until(lambda: parent.stdout, "the fork")))
        try:
            parent.kill()
            wait_until(lambda: cluster.status()["jobs"][0]["state"] == "detached", "the connection to close")
        finally:
            child.kill()
        cluster.processes["w0"].signal(signal.SIGTERM)
        cluster.processes["w0"].wait()
