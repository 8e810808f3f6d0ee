"""Names, advertised addresses and IPv6, between network namespaces."""

import json
import subprocess
import time

import pytest
from churn import await_steps, churning_job
from cluster import Cluster, Network, shoal, wait_until
from doctor import findings, links
from faults import FaultyCluster, await_notice, check_same_bytes, outputs, undisturbed
from names import NameServer


def ip(namespace, *words):
    return subprocess.run(["ip", "-n", namespace, *words], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def network():
    with Network(4) as network:
        yield network


@pytest.fixture
def job(tmp_path):
    return churning_job(tmp_path / "job", steps=30)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_coordinators_name_resolves_late_and_then_to_a_new_address(network, tmp_path, job, out):
    hosts, addresses = network.namespaces, network.addresses
    with (
        NameServer(tmp_path, hosts[3], addresses[3]) as dns,
        FaultyCluster(tmp_path, host=addresses[0], namespace=hosts[0]) as cluster,
    ):
        port = cluster.address.split(":")[1]
        by_name = ["--coordinator", f"head.test:{port}"]
        workers = [cluster.start_worker(f"w{i}", *by_name, namespace=hosts[i], launcher=dns.launcher) for i in (2, 3)]
        words = ["run", job, *cluster.flags, *by_name, "--out", out, "--set", "steps=1000000000", "--quiet"]
        run = cluster.start("run", *words, "--min-workers", 2, namespace=hosts[3], launcher=dns.launcher)
        for process in (*workers, run):
            await_notice(process, 'cannot look up "head.test"')
        (error,) = findings(cluster.doctor(*by_name, "--wait", "1s", status=1, launcher=dns.launcher), level="error")
        assert 'cannot look up "head.test"' in error and "DNS" in error

        dns.addresses["head.test"] = addresses[0]
        await_steps(run, out)
        cluster.kill("coordinator")
        cluster.address, cluster.namespace = f"{addresses[1]}:{port}", hosts[1]
        cluster.start_coordinator()
        for worker in workers:
            await_notice(worker, f"cannot connect to head.test:{port}")
        dns.addresses["head.test"] = addresses[1]
        cluster.await_placement(run, "w2", "w3")
        check_same_bytes(run, job, out)


def test_a_slow_lookup_stalls_no_heartbeat(network, tmp_path):
    """One worker looks up the name to listen on, and its peers the name that it advertises."""
    heartbeat = 1.5
    hosts, addresses = network.namespaces, network.addresses
    with (
        NameServer(tmp_path, hosts[0], addresses[0]) as dns,
        Cluster(tmp_path, host=addresses[0], namespace=hosts[0], flags=["--heartbeat-timeout", heartbeat]) as cluster,
    ):
        dns.addresses = {"two.test": addresses[2], "three.test": addresses[3]}
        dns.held = set(dns.addresses)
        for index, flags in ((1, []), (2, ["--advertise", "two.test"]), (3, ["--listen", "three.test"])):
            cluster.start_worker(f"w{index}", *flags, namespace=hosts[index], launcher=dns.launcher)
        wait_until(lambda: {asker[0] for _, asker in dns.waiting} == {addresses[1], addresses[3]}, "both had asked")
        time.sleep(2 * heartbeat)
        assert sorted(worker["name"] for worker in cluster.status()["workers"]) == ["w1", "w2"]
        dns.release()
        cluster.await_workers(3)
        report = cluster.doctor("--quick", launcher=dns.launcher)
        assert len(links(report, "ok")) == 6 + 3
        assert "left" not in cluster.processes["coordinator"].stderr
        assert not any("lost" in cluster.processes[f"w{index}"].stderr for index in (1, 2, 3))


def test_an_address_that_peers_cannot_reach_is_found_at_join(network, tmp_path, job, out):
    hosts, addresses = network.namespaces, network.addresses
    with Cluster(tmp_path, host=addresses[0], namespace=hosts[0]) as cluster:
        coordinator = cluster.processes["coordinator"]
        # Its neighbour on the same host reaches it, and nobody else does.
        hidden = cluster.start_worker("hidden", "--listen", "127.0.0.1:7500", "--domain", "one", namespace=hosts[1])
        cluster.start_worker("near", "--domain", "one", namespace=hosts[1])
        cluster.await_workers(2)
        report = cluster.doctor("--quick")
        assert links(report, "failed") == {(None, "hidden")} and "relay" in findings(report, "client", "note")[0]
        for index in (2, 3):
            cluster.start_worker(f"w{index}", namespace=hosts[index])
        cause = "cannot connect to 127.0.0.1:7500: Connection refused"
        words = f"cannot reach worker hidden at 127.0.0.1:7500 ({cause}); set --advertise on hidden"
        for process in (coordinator, hidden):
            await_notice(process, words)
            assert f"worker w2 {words}" in process.stderr or f"worker w3 {words}" in process.stderr
        await_notice(coordinator, "worker hidden is quarantined")
        states = {each["name"]: (each["state"], words in each["problem"]) for each in cluster.status()["workers"]}
        assert states == {"hidden": ("set aside", True)} | dict.fromkeys(("near", "w2", "w3"), ("idle", False))
        assert cluster.run(job, out, "--quiet").stderr == "" and outputs(out) == undisturbed(job, out, 30)

        report = cluster.doctor("--quick", status=1)
        assert links(report, "failed") == {(None, "hidden"), ("w2", "hidden"), ("w3", "hidden")}
        assert all(
            "cannot reach hidden" in each and "--advertise on hidden" in each
            for each in findings(report, level="error")
        )


def test_a_worker_gets_jobs_again_once_its_port_is_opened(network, tmp_path):
    hosts, addresses = network.namespaces, network.addresses
    firewall = ["to", addresses[3], "ipproto", "tcp", "dport", "7500", "prohibit"]
    with Cluster(tmp_path, host=addresses[0], namespace=hosts[0]) as cluster:
        for index in (1, 2):
            ip(hosts[index], "rule", "add", *firewall)
            cluster.start_worker(f"w{index}", namespace=hosts[index])
        cluster.start_worker("w3", "--listen", "*:7500", namespace=hosts[3])
        await_notice(cluster.processes["coordinator"], "worker w3 is quarantined")
        assert "cannot reach worker w3" in shoal("status", *cluster.flags, namespace=hosts[0]).stdout
        for index in (1, 2):
            ip(hosts[index], "rule", "delete", *firewall)
        await_notice(cluster.processes["coordinator"], "can now reach worker w3")
        assert {(each["state"], each["problem"]) for each in cluster.status()["workers"]} == {("idle", "")}


def test_the_doctor_tells_a_bad_address_from_a_bad_route(network, tmp_path):
    hosts, addresses = network.namespaces, network.addresses
    with Cluster(tmp_path, host=addresses[0], namespace=hosts[0]) as cluster:
        for index in (1, 2, 3):
            cluster.start_worker(f"w{index}", namespace=hosts[index])
        cluster.await_workers(3)
        # w1 may not open a connection to a tensor port, and answers those that come to it.
        for worker in cluster.status()["workers"]:
            host, port = worker["address"].split(":")
            ip(hosts[1], "rule", "add", "to", host, "ipproto", "tcp", "dport", port, "prohibit")
        cluster.start_worker("lost", "--advertise", "10.77.1.1")
        cluster.await_workers(4)
        report = cluster.doctor("--quick", status=1)
        into_lost = {(name, "lost") for name in (None, "w1", "w2", "w3")}
        assert links(report, "failed") == {("w1", "w2"), ("w1", "w3"), *into_lost}
        route, address = findings(report, level="error")
        assert route.startswith("w1 cannot reach w") and "though others can" in route and "firewall" in route
        assert "cannot reach lost at 10.77.1.1:" in address and "set --advertise on lost" in address


@pytest.mark.parametrize(
    ("flag", "value", "words"),
    [
        ("--advertise", "0.0.0.0:7000", "--advertise 0.0.0.0:7000 names no host"),
        ("--advertise", "node1:70000", '--advertise: address "node1:70000": the port is not a number'),
        ("--listen", "a:b:7000", '--listen: address "a:b:7000": an IPv6 address needs brackets'),
    ],
)
def test_a_bad_address_flag_is_refused_without_a_coordinator(network, tmp_path, flag, value, words):
    shoal("keygen", tmp_path)
    line = ["worker", "--coordinator", "127.0.0.1:7000", "--keys", tmp_path, flag, value]
    assert words in shoal(*line, status=2, namespace=network.namespaces[0]).stderr


def test_a_cluster_with_only_ipv6(network, tmp_path, job, out):
    hosts, addresses = network.namespaces, [f"fd77::{index + 1}" for index in range(4)]
    for host, address in zip(hosts, addresses, strict=True):
        ip(host, "-4", "address", "flush", "dev", "eth0")
        ip(host, "-4", "address", "flush", "dev", "lo")
        ip(host, "address", "add", f"{address}/64", "dev", "eth0", "nodad")
        assert ip(host, "-4", "address") == ""
    with (
        NameServer(tmp_path, hosts[0], addresses[0]) as dns,
        Cluster(tmp_path, host=f"[{addresses[0]}]", namespace=hosts[0]) as cluster,
    ):
        dns.addresses = {"head.test": addresses[0], "three.test": addresses[3]}
        by_name = ["--coordinator", "head.test:" + cluster.address.rsplit(":", 1)[1]]
        choices = [
            ["--listen", addresses[0]],
            [],
            ["--listen", "*:7500"],
            [*by_name, "--listen", "::", "--advertise", "three.test"],
        ]
        for index, flags in enumerate(choices):
            cluster.start_worker(f"w{index}", *flags, namespace=hosts[index], launcher=dns.launcher)
        cluster.await_workers(4)
        advertised = {each["address"].rsplit(":", 1)[0] for each in cluster.status()["workers"]}
        assert advertised == {"[fd77::1]", "[fd77::2]", "[fd77::3]", "three.test"}
        done = cluster.run(job, out, "--min-workers", 4, "--quiet", launcher=dns.launcher)
        assert done.stderr == "" and json.loads(done.stdout)["collective_bytes"] > 0
        assert outputs(out) == undisturbed(job, out, 30)
        assert len(links(cluster.doctor("--quick", launcher=dns.launcher), "ok")) == 12 + 4
