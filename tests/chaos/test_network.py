"""Partitions between network namespaces. Host 0 has the coordinator, the last has the client, and the rest a worker."""

import contextlib
import subprocess

import pytest
from churn import await_steps
from cluster import FULL, Network
from faults import ENDLESS, FaultyCluster, await_notice, check_same_bytes

CLIENT = 4


@pytest.fixture
def network():
    with Network(CLIENT + 1) as network:
        yield network


@pytest.fixture
def cluster(network, tmp_path):
    host, namespace = network.addresses[0], network.namespaces[0]
    with FaultyCluster(tmp_path, host=host, namespace=namespace, flags=["--heartbeat-timeout", "1s"]) as cluster:
        for index in range(1, CLIENT):
            cluster.start_worker(f"w{index}", namespace=network.namespaces[index])
        cluster.await_workers(CLIENT - 1)
        yield cluster


@contextlib.contextmanager
def cut(network, source, targets, how="blackhole"):
    """Packets from `source` to `targets` are lost. Those that go the other way arrive."""

    def route(verb):
        for target in targets:
            line = ["ip", "-n", network.namespaces[source], "route", verb, how, network.addresses[target]]
            subprocess.run(line, check=True)

    route("add")
    yield
    route("delete")


def start(cluster, network, job, out):
    words = ["run", job, *cluster.flags, "--out", out, *ENDLESS, "--quiet", "--snapshot-interval", "50ms"]
    run = cluster.start("run", *words, namespace=network.namespaces[CLIENT])
    await_steps(run, out, 60)
    return run


def test_partitions_one_way_and_both_ways(cluster, network, job, out):
    run = start(cluster, network, job, out)
    with cut(network, 1, [0, 2, 3, CLIENT]):
        await_notice(run, "worker w1 was lost (no heartbeat")
    cluster.await_placement(run, "w1", "w2", "w3")
    with cut(network, 0, [2]):
        await_notice(run, "worker w2 was lost")
        await_steps(run, out)
    network.set_link(3, up=False)
    await_notice(run, "worker w3 was lost")
    network.set_link(3, up=True)
    check_same_bytes(run, job, out)


def test_the_client_is_cut_off_from_the_coordinator_one_way(cluster, network, job, out):
    run = start(cluster, network, job, out)
    with cut(network, 0, [CLIENT]):
        run.wait_until(lambda: cluster.status()["jobs"][0]["state"] == "detached", "the job was detached")
    await_notice(run, "the coordinator was lost")
    check_same_bytes(run, job, out)


def test_a_client_that_cannot_reach_the_workers_has_its_tensors_relayed(cluster, network, job, out):
    with cut(network, CLIENT, [1, 2, 3], how="unreachable"):
        run = start(cluster, network, job, out)
        await_notice(run, "tensors are relayed by the coordinator")
        cluster.kill("w2")
        check_same_bytes(run, job, out)


@pytest.mark.skipif(not FULL, reason="a silent link takes 15 s to fail; set SHOAL_TEST_FULL")
def test_two_workers_are_cut_off_from_each_other_one_way(cluster, network, job, out):
    run = start(cluster, network, job, out)
    with cut(network, 1, [2]):
        await_notice(run, "is quarantined")
        check_same_bytes(run, job, out)
