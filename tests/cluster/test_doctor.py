"""`shoal doctor` on loopback. Faults of the network are in test_addresses.py, and releases in test_versions.py."""

import itertools
import json
import signal

import pytest
from churn import churning_job
from cluster import Cluster, shoal, wait_until
from doctor import findings, links
from faults import FaultyCluster, Wire, check_same_bytes, reserved_address


def between_workers(report):
    return [link for link in report["links"] if link["from"]]


@pytest.mark.sanitize
@pytest.mark.threads
def test_a_healthy_cluster(tmp_path):
    (data := tmp_path / "data").mkdir()
    (tmp_path / "mount").symlink_to(data)
    with Cluster(tmp_path, workers=2, worker_flags=["--data-dir", data]) as cluster:
        cluster.start_worker("w2", "--data-dir", tmp_path / "mount")
        cluster.await_workers(3)
        report = cluster.doctor("--data-dir", data)
        names = ["w0", "w1", "w2"]
        assert report["healthy"] and links(report, "ok") == {
            *itertools.permutations(names, 2),
            *((None, n) for n in names),
        }
        assert all(link["round_trip_seconds"] > 0 and link["bytes_per_second"] > 0 for link in between_workers(report))
        for topic in ("keys", "workers", "versions", "numerics", "domains", "data", "links", "client"):
            assert findings(report, topic) == findings(report, topic, "ok") != [], topic
        assert not findings(report, "clocks", "warning")
        assert bool(findings(report, "cipher", "note")) == (report["workers"][0]["cipher"] != "AEGIS-128L")
        wait_until(lambda: not any(data.iterdir()), "the mark was removed")

        text = shoal("doctor", *cluster.flags, "--quick").stdout
        assert "6 of the 6 links" in text and text.count("2 of 2") == 3 and "\n0 errors" in text

        shoal("keys", "add", "ada", tmp_path / "ada", "--keys", cluster.keys)
        report = cluster.doctor("--keys", tmp_path / "ada")
        assert "not an operator's" in findings(report, "keys", "note")[0]
        assert len(links(report, "ok")) == 9 and not any(link["bytes_per_second"] for link in report["links"])


@pytest.mark.sanitize
def test_folders_domains_numerics_and_odd_names(tmp_path):
    odd = "w\x1b[2J\n\u202e\udcff"
    for name in "ab":
        (tmp_path / name).mkdir()
    with Cluster(tmp_path) as cluster:
        assert "no worker has joined" in findings(cluster.doctor(status=1), "workers", "error")[0]
        cluster.start_worker("a", "--domain", "rack", "--data-dir", tmp_path / "a")
        cluster.start_worker("b", "--domain", "rack", "--data-dir", tmp_path / "b", "--device", "reference")
        cluster.await_workers(2)
        report = cluster.doctor("--quick")
        assert '"rack"' in findings(report, "domains", "warning")[0]
        assert '"reference' in findings(report, "numerics", "warning")[0]
        assert all(f"{tmp_path / name} on {name}" in findings(report, "data", "warning")[0] for name in "ab")

        cluster.start_worker("c", "--name", odd, "--data-dir", tmp_path / "absent")
        cluster.await_workers(3)
        broken, apart = findings(cluster.doctor("--quick", "--data-dir", tmp_path / "a", status=1), "data", "error")
        assert "absent: No such file" in broken and "is not shared with b ->" in apart
        text = shoal("doctor", *cluster.flags, "--quick", status=1).stdout
        assert text.count(r"w\x1b[2J\x0a\xe2\x80\xae\xff") >= 2 and all(line.isprintable() for line in text.split("\n"))


@pytest.mark.sanitize
def test_without_a_coordinator_or_with_the_wrong_keys(tmp_path):
    def diagnose(address, keys, status=1, wait="1m"):
        done = shoal("doctor", "--coordinator", address, "--keys", keys, "--json", "--wait", wait, status=status)
        return json.loads(done.stdout)

    shoal("keygen", tmp_path / "other")
    with Cluster(tmp_path, workers=1) as cluster, reserved_address() as closed:
        (error,) = findings(diagnose(closed, cluster.keys, wait="1s"), level="error")
        assert "Connection refused -> start `shoal coordinator`" in error

        report = diagnose(cluster.address, tmp_path / "nothing")
        assert "no client key here" in findings(report, "keys", "error")[0] and findings(report, "coordinator", "ok")
        assert len(findings(diagnose(closed, tmp_path / "nothing"), level="error")) == 2

        (error,) = findings(diagnose(cluster.address, tmp_path / "other"), "keys", "error")
        assert "is not the one that the keys" in error and "-> use keys from the same `shoal keygen`" in error
        assert "keys are for another coordinator" in findings(cluster.doctor(), "refusals", "warning")[0]

        (cluster.keys / "worker" / "secret.key").chmod(0o644)
        assert "-> run: chmod o=" in findings(diagnose(cluster.address, cluster.keys / "worker"), "keys", "error")[0]
        (cluster.keys / "worker" / "secret.key").chmod(0o640)
        report = diagnose(cluster.address, cluster.keys / "worker", status=0)
        assert "accepts this worker key" in findings(report, "keys", "ok")[0]
        assert len(cluster.status()["workers"]) == 1

        (cluster.keys / "coordinator" / "worker.default.pub").unlink()
        cluster.processes["w0"].wait(status=1)
        assert "revoked" in findings(diagnose(cluster.address, cluster.keys / "worker"), "keys", "error")[0]
    assert "it has no port" in shoal("doctor", "--coordinator", "node1", "--keys", tmp_path, status=2).stderr


def test_a_slow_link_is_measured_and_named(tmp_path):
    rate = 1_000_000
    with Cluster(tmp_path, workers=2) as cluster, reserved_address() as address, Wire(address, rate) as wire:
        cluster.start_worker("slow", "--listen", address, "--advertise", wire.address)
        cluster.await_workers(3)
        report = cluster.doctor()
        rates = [link["bytes_per_second"] for link in between_workers(report) if link["to"] == "slow"]
        assert len(rates) == 2 and all(0 < each <= rate for each in rates)
        assert "to slow (" in findings(report, "speed", "warning")[0]


def test_a_sample_covers_every_worker_and_a_frozen_one_is_named(tmp_path):
    with Cluster(tmp_path, workers=7, flags=["--heartbeat-timeout", "10m"]) as cluster:
        report = cluster.doctor("--quick", "--max-links", 1)
        pairs = {pair for pair in links(report, "ok") if pair[0]}
        assert len(pairs) == 14 and pairs == {(b, a) for a, b in pairs} and len({a for a, _ in pairs}) == 7
        assert "28 links were not checked" in findings(report, "links", "note")[0]
        assert "42 links were not checked" in findings(cluster.doctor("--time-limit", "0.000000001s"), "links")[0]
        cluster.processes["w3"].signal(signal.SIGSTOP)
        report = cluster.doctor("--quick", "--wait", "2s", status=1)
        assert findings(report, level="error") == findings(report, "workers")
        assert "no answer came from w3 ->" in findings(report, "workers")[0] and len(links(report, "ok")) == 30 + 6


@pytest.mark.threads
def test_a_running_job_is_not_disturbed(tmp_path):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with FaultyCluster(tmp_path, 4) as cluster:
        run = cluster.start_endless(job, out, "--max-workers", 2)
        report = cluster.doctor()
        (status,) = cluster.status()["jobs"]
        assert len(links(report, "ok")) == 12 + 4 and (status["epoch"], run.stderr) == (1, "")
        for link in between_workers(report):
            assert bool(link["bytes_per_second"]) == {link["from"], link["to"]}.isdisjoint(status["workers"])
        check_same_bytes(run, job, out)
