"""A JAX process from start to end: how it finds a cluster, fails, is interrupted and exits."""

import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from cluster import BUILD, PATIENCE, Cluster, Process, environment, shoal, wait_until
from jax_runs import PYTHON, run_python

SHIM = BUILD.resolve() / "lib/shoal/python"
ENDLESS = """
import jax, sys
x = jax.jit(lambda n: jax.lax.while_loop(lambda n: n != 1, lambda n: n + 2, n))(0)
print("launched", flush=True)
"""


def run_installed(code, **variables):
    """As if the package were installed, without `shoal exec`."""
    variables = {name: value for name, value in environment().items() if name != "JAX_PLATFORMS"} | variables
    variables["PYTHONPATH"] = str(SHIM)
    return subprocess.run([PYTHON, "-c", code], env=variables, capture_output=True, text=True, timeout=PATIENCE)


def test_inside_a_process():
    cases = Path(__file__).with_name("on_cluster.py")
    done = run_python(
        "-m", "pytest", "-p", "no:cacheprovider", cases, flags=["--topology", "2x2", "--memory", "256MiB"]
    )
    assert " passed" in done.stdout


def test_exec_passes_on_output_and_status():
    done = shoal("exec", "--local", 1, "--", "sh", "-c", 'echo "$JAX_PLATFORMS"; echo oh >&2; exit 7', status=7)
    assert (done.stdout, done.stderr) == ("shoal\n", "oh\n")
    assert "starting no-such-program" in shoal("exec", "--local", 1, "--", "no-such-program", status=127).stderr
    assert "name a cluster" in shoal("exec", "--", "true", status=2).stderr


def test_a_program_that_does_not_ask_is_left_alone():
    done = run_installed("import jax; print(jax.default_backend(), 'pjrt.so' in open('/proc/self/maps').read())")
    assert done.stdout == "cpu False\n", done.stderr


def test_with_no_cluster_named_a_local_one_starts():
    done = run_installed("import jax; print(jax.numpy.ones(3).sum(), jax.devices())", JAX_PLATFORMS="shoal")
    assert (done.stdout, done.stderr) == ("3.0 [ShoalDevice(id=0)]\n", "")


def test_a_bad_variable_is_named():
    done = run_installed("import jax; jax.devices()", JAX_PLATFORMS="shoal", SHOAL_DEVICES="four")
    assert "SHOAL_DEVICES takes a whole number from 1 to" in done.stderr
    done = run_installed("import jax; jax.devices()", JAX_PLATFORMS="shoal", SHOAL_SNAPSHOT_INTERVAL="often")
    assert "SHOAL_SNAPSHOT_INTERVAL takes a time" in done.stderr


def test_an_unsupported_version_is_named():
    done = run_installed("import jax; jax.__version__ = '0.9.2'; jax.devices()", JAX_PLATFORMS="shoal")
    assert "Shoal supports JAX 0.10.2 to 0.12.x, and this is JAX 0.9.2" in done.stderr


def test_ctrl_c_during_an_endless_launch_leaves_nothing_behind(tmp_path):
    with Process(tmp_path / "job", ["exec", "--local", 2, "--", PYTHON, "-c", ENDLESS + "print(x)"]) as job:
        job.wait_until(lambda: job.stdout, "the launch")
        children = psutil.Process(job.pid).children(recursive=True)
        job.signal(signal.SIGINT)
        job.wait(-signal.SIGINT)
    assert "KeyboardInterrupt" in job.stderr
    assert len(children) == 4
    wait_until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children), "the cluster to end")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, workers=1) as running:
        yield running


def test_exit_during_an_endless_launch_frees_the_cluster(cluster):
    leak = "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(x)); sys.exit(3)"
    shoal("exec", *cluster.flags, "--", PYTHON, "-c", ENDLESS + leak, status=3)
    wait_until(lambda: not cluster.status()["jobs"], "the job to end, well within its lease", timeout=20)


def test_ctrl_c_while_waiting_for_workers(cluster):
    code = "import jax; jax.devices()"
    job = cluster.start("job", "exec", *cluster.flags, "--min-workers", 2, "--", PYTHON, "-c", code)
    job.wait_until(lambda: "1 of 2" in job.stderr, "it says what it waits for")
    job.signal(signal.SIGINT)
    job.wait(-signal.SIGINT)


def test_training_goes_on_to_the_same_bits_when_a_worker_is_killed(tmp_path):
    code = """
import jax, numpy as np, os, sys
step = jax.pmap(lambda x: jax.numpy.sin(x + jax.lax.pmean(x, "i")), "i", donate_argnums=0)
def train(victim):
    x = np.arange(8.0).reshape(2, 4)
    for i in range(40):
        x = step(x)
        if i == 20 and victim:
            x.block_until_ready()
            os.kill(victim, 9)
    return np.asarray(x).tobytes()
mesh = jax.make_mesh((2,), ("i",))
with jax.set_mesh(mesh):
    add_up = jax.shard_map(lambda x: jax.lax.pcast(x.sum(), "i", to="unreduced"), out_specs=jax.P(unreduced={"i"}))
    terms = jax.jit(add_up)(jax.device_put(np.arange(4), jax.P("i")))
print(train(0) == train(int(sys.argv[1])), [int(shard.data) for shard in terms.addressable_shards])
"""
    with Cluster(tmp_path, workers=2) as cluster:
        victim = cluster.processes["w1"]
        done = shoal("exec", *cluster.flags, "--devices", 2, "--", PYTHON, "-c", code, victim.pid)
        victim.wait(-signal.SIGKILL)
    assert done.stdout == "True [1, 5]\n"
    assert "w1" in done.stderr and "differ" not in done.stderr
