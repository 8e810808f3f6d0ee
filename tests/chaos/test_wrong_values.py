"""A bit flips, and is caught only after a program has read values. One that was given a wrong one must hear of it."""

import subprocess
from pathlib import Path

import pytest
from cluster import BUILD, PATIENCE, ROOT, environment, shoal
from faults import FaultyCluster
from jax_runs import PYTHON

# The first launch's result is flipped on the first device. A snapshot comes with each 8,192 commands.
JAX_PROGRAM = """
import jax, numpy as np, os, sys, time
given, ending = sys.argv[1:]
everywhere = jax.NamedSharding(jax.make_mesh((2,), ("x",)), jax.P())
seen = []

@jax.jit
def step(w):
    return w + 1

@jax.jit
def tell(w):
    jax.debug.callback(lambda w: seen.append(int(w[0])), w)

w = step(jax.device_put(np.zeros(4, np.uint32), everywhere))
if given == "callback":
    tell(w)
    jax.effects_barrier()
elif given != "nothing":
    seen.append(int(np.asarray(w.addressable_shards[given == "right"].data)[0]))
print("wrong" if seen and seen != [1] else "right")
if ending != "go on":  # it ends once there is such a file
    sys.stdout.flush()
    while not os.path.exists(ending):
        time.sleep(0.01)
    if ending.endswith("read"):
        try:
            np.asarray(w)
        except jax.errors.JaxRuntimeError as error:
            print(str(error).split(":")[0], np.asarray(w.copy()).tolist())
    sys.exit()
errors = 0
for _ in range(9000):
    try:
        w = step(w)
    except (ValueError, jax.errors.JaxRuntimeError) as error:
        print(error, file=sys.stderr)
        errors += 1
print(errors, np.asarray(w).tolist() == [9001 - errors] * 4)
"""


@pytest.fixture
def cluster(tmp_path):
    with FaultyCluster(tmp_path, 2) as running:
        for name in ("w0", "w1"):
            running.order(name, "slow 0")
        running.order(running.status()["workers"][0]["name"], "flip")
        yield running


@pytest.mark.parametrize("given", ["wrong", "callback", "right", "nothing"])
def test_jax_hears_once_of_a_wrong_value_and_only_of_that(cluster, given):
    flags = [*cluster.flags, "--devices", 2, "--snapshot-interval", "1h"]
    done = shoal("exec", *flags, "--", PYTHON, "-c", JAX_PROGRAM, given, "go on")
    was_wrong = given in ("wrong", "callback")
    assert done.stdout == ("wrong\n1 True\n" if was_wrong else "right\n0 True\n"), done.stderr
    assert "a replay has repaired them" in done.stderr
    assert ("DATA_LOSS: 1 of the values that the program was given" in done.stderr) == was_wrong


@pytest.mark.parametrize("then", ["exit", "read"])
def test_a_jax_program_that_launches_no_more_hears_at_its_exit_or_its_next_read(cluster, tmp_path, then):
    flags = [*cluster.flags, "--devices", 2, "--snapshot-interval", "3s"]
    job = cluster.start("job", "exec", *flags, "--", PYTHON, "-c", JAX_PROGRAM, "wrong", tmp_path / then)
    job.wait_until(lambda: job.stdout and "a replay has repaired them" in job.stderr, "the flip was caught")
    (tmp_path / then).touch()
    job.wait(1 if then == "exit" else 0)
    assert job.stdout == ("wrong\n" if then == "exit" else "wrong\nDATA_LOSS [1, 1, 1, 1]\n")
    assert ("1 of the values that the program was given" in job.stderr) == (then == "exit")


@pytest.mark.parametrize(("device", "told"), [(0, "wrong DATA_LOSS OK right"), (1, "right OK OK right")])
def test_c_hears_once_of_a_wrong_value_and_only_of_that(cluster, tmp_path, device, told):
    library, program = (BUILD / "lib").resolve(), tmp_path / "flipped"
    line = ["cc", Path(__file__).with_name("flipped.c"), f"-I{ROOT}/client", f"-I{ROOT}/common/public", f"-L{library}"]
    subprocess.run([*line, "-lshoal", f"-Wl,-rpath,{library}", "-o", program], check=True)
    variables = {"SHOAL_COORDINATOR": cluster.address, "SHOAL_KEYS": str(cluster.keys), "SHOAL_SNAPSHOT_INTERVAL": "1h"}
    done = subprocess.run(
        [program, str(device)], env=environment(variables), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.stdout.split() == told.split(), done.stderr
