"""Releases that differ from this one, in every role; and upgrades under a running job."""

import signal

import pytest
from churn import await_steps, churning_job
from cluster import Cluster, shoal
from doctor import findings, links
from faults import FaultyCluster, await_notice, check_same_bytes, outputs, undisturbed
from releases import release


@pytest.fixture
def job(tmp_path):
    return churning_job(tmp_path / "job", steps=30)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def replace_coordinator(cluster, launcher):
    old = cluster.processes["coordinator"]
    old.signal(signal.SIGTERM)
    old.wait()
    return cluster.start_coordinator(launcher=launcher)


def test_replacing_the_workers_and_then_the_coordinator_changes_no_bit(tmp_path, job, out):
    names, newer = ("w0", "w1", "w2"), release("next")
    with FaultyCluster(tmp_path, len(names)) as cluster:
        run = cluster.start_endless(job, out)
        for name in names:
            cluster.processes[name].signal(signal.SIGTERM)
            cluster.processes[name].wait()
            cluster.start_worker(name, launcher=newer)
            cluster.await_placement(run, *names)
            await_steps(run, out)
        assert "replayed" not in run.stderr and "lost" not in run.stderr
        report = cluster.doctor()
        assert {worker["version"] for worker in report["workers"]} == {"7.1.0"} != {report["coordinator"]["version"]}

        replace_coordinator(cluster, newer)
        await_notice(run, "the coordinator was lost")
        cluster.restart("w0")  # so that one worker has the plan from the old coordinator, and one asks the new
        cluster.await_workers(len(names))
        cluster.await_placement(run, *names)
        assert cluster.status()["version"] == "7.1.0"
        check_same_bytes(run, job, out)

        # The new rewrite does give other bits, and workers that still have the old plan loaded do not use it.
        cluster.run(job, tmp_path / "later", "--min-workers", len(names))
        shoal("run", job, "--local", 1, "--out", tmp_path / "new", launcher=newer)
        assert outputs(tmp_path / "later") == outputs(tmp_path / "new") != undisturbed(job, out, 30)


def test_a_newer_client_and_worker_work_with_older_ones(tmp_path, job, out):
    with Cluster(tmp_path, workers=1) as cluster:
        cluster.start_worker("new", launcher=release("next"))
        cluster.await_workers(2)
        done = cluster.run(job, out, "--min-workers", 2, "--quiet", launcher=release("next"))
        assert done.stderr == "" and outputs(out) == undisturbed(job, out, 30)
        report = cluster.doctor(launcher=release("next"))
        assert links(report, "ok") == {("w0", "new"), ("new", "w0"), (None, "w0"), (None, "new")}
        assert [worker["protocols"] for worker in report["workers"]] == [[2, 2], [2, 3]]
        (note,) = findings(report, "versions", "note")
        assert "7.1.0 here" in note and "7.1.0 on new" in note


def test_releases_with_no_protocol_in_common_refuse_each_other(tmp_path, job, out):
    ours = shoal("--version").stdout.split()[1] + " (protocol 2)"
    far = "8.0.0 (protocol 3)"
    with Cluster(tmp_path) as cluster:

        def check_refusals(launcher, own, coordinator):
            words = f"is Shoal {own} and the coordinator is {coordinator}; upgrade the older one"
            worker = cluster.start_worker("w", launcher=launcher)
            worker.wait(status=1)
            assert f"the worker {words}" in worker.stderr
            assert f"the client {words}" in cluster.run(job, out, status=1, launcher=launcher).stderr
            assert words in findings(cluster.doctor(status=1, launcher=launcher), "versions", "error")[0]
            assert words in cluster.processes["coordinator"].stderr

        check_refusals(release("far"), far, ours)
        assert any(f"the worker is Shoal {far}" in each for each in findings(cluster.doctor(status=1), "refusals"))
        replace_coordinator(cluster, release("far"))
        check_refusals(None, ours, far)


def test_a_job_outwaits_a_coordinator_of_the_wrong_version(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out)
        replace_coordinator(cluster, release("far"))
        for process in (run, cluster.processes["w0"], cluster.processes["w1"]):
            await_notice(process, "upgrade the older one")
        replace_coordinator(cluster, None)
        cluster.await_placement(run, "w0", "w1")
        check_same_bytes(run, job, out)


def test_tensor_links_with_no_protocol_in_common_are_named(tmp_path, job, out):
    """The coordinator speaks with both."""
    with Cluster(tmp_path) as cluster:
        coordinator = replace_coordinator(cluster, release("next"))
        cluster.start_worker("far", launcher=release("far"))
        relayed = cluster.run(job, out)
        assert "it speaks protocol 3, and we speak protocol 2" in relayed.stderr and "relayed" in relayed.stderr
        cluster.start_worker("old")
        await_notice(coordinator, "worker old cannot reach worker far")
        await_notice(coordinator, "it speaks protocol 2, and we speak protocol 3; upgrade the older one")
        assert "--advertise" not in coordinator.stderr
        report = cluster.doctor(status=1, launcher=release("next"))
        assert links(report, "failed") == {("old", "far"), ("far", "old")}
        assert links(report, "ok") == {(None, "far"), (None, "old")}
        assert all("a protocol in common" in each for each in findings(report, level="error"))


def test_other_numerics_and_new_features_are_refused_clearly(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2) as cluster:
        refused = cluster.run(job, tmp_path / "refused", status=2, launcher=release("odd"))
        assert "a feature that the coordinator" in refused.stderr and "upgrade the coordinator" in refused.stderr
        run = cluster.start_endless(job, out, "--min-workers", 2)
        cluster.kill("w1")
        cluster.start_worker("odd", launcher=release("odd"))
        cluster.await_placement(run, "w0")
        run.wait_until(lambda: not cluster.status()["jobs"][0].get("missing_copies"), "odd was to keep a copy")
        cluster.await_placement(run, "w0")
        report = cluster.doctor()
        assert "numerics-1000" in findings(report, "numerics", "warning")[0]
        (odd,) = (worker for worker in report["workers"] if worker["name"] == "odd")
        assert abs(odd["clock_ahead_seconds"] - 3600) <= odd["clock_error_seconds"] + 0.5
        (clocks,) = findings(report, "clocks", "warning")
        assert "odd is" in clocks and "ahead" in clocks and "w0" not in clocks
        cluster.kill("w0")
        await_notice(run, 'and worker odd with "cpu')
        assert "numerics-1000" in run.stderr and "which gives other bits" in run.stderr
        cluster.restart("w0")
        cluster.restart("w1")
        cluster.await_placement(run, "w0", "w1")
        check_same_bytes(run, job, out)
