"""A Python signal handler that raises while JAX waits."""

from pathlib import Path

from cluster import Cluster, shoal
from faults import FaultyCluster
from jax_runs import PYTHON

SCRIPT = Path(__file__).with_name("signalled.py")


def test_a_handlers_exception_arrives_from_every_wait_and_the_arrays_remain(tmp_path):
    with FaultyCluster(tmp_path, workers=1) as cluster:
        cluster.order("w0", "slow 0")
        done = shoal("exec", *cluster.flags, "--devices", 2, "--", PYTHON, SCRIPT, tmp_path / "w0.faults")
    assert len(done.stdout.split()) == 13 and done.stderr == ""


def test_a_handlers_exception_arrives_from_the_wait_for_workers(tmp_path):
    with Cluster(tmp_path) as cluster:
        assert shoal("exec", *cluster.flags, "--", PYTHON, SCRIPT, "", "open").stdout == "devices\n"
