"""What status says of a job's pace, loss, stragglers and faults."""

import json
import signal

import pytest
from cluster import Cluster, shoal, wait_until
from faults import FaultyCluster
from jobs import read_lines
from web import HTTP, address_of, get, samples


def kinds(status, leave_out=("worker_joined", "job_moved", "straggler", "straggler_cleared")):
    return [event["kind"] for event in status["events"] if event["kind"] not in leave_out]


def test_a_slow_worker_is_named_and_not_the_peers_that_wait_for_it(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=3, flags=HTTP) as cluster:
        address = address_of(cluster.processes["coordinator"])

        def lags():
            return {name: lag for name, lag in samples(address, "shoal_worker_lag_seconds", "worker").items() if lag}

        cluster.order("w1", "slow 50ms")
        run = cluster.start_run(decaying_job, tmp_path / "out", "--quiet")
        run.wait_until(lambda: 0.04 < lags().get("w1", 0) < 0.1, "the metrics named the straggler")
        status = cluster.status()
        workers = {worker["name"]: worker for worker in status["workers"]}
        assert [name for name, worker in workers.items() if worker["lag_ns"]] == list(lags()) == ["w1"]
        assert [event["worker"] for event in status["events"] if event["kind"] == "straggler"] == ["w1"]
        for peer in ("w0", "w2"):
            assert workers[peer]["pace"]["collective_ns"] > workers[peer]["pace"]["compute_ns"]
        assert status["jobs"][0]["pace"]["step_ns"] > 45e6
        for command in ("status", "jobs"):
            text = shoal(command, *cluster.flags).stdout
            assert text.count("is a straggler") == 1 and "worker w1 is a straggler" in text

        cluster.order("w1", "slow 1ms")
        cluster.order("w2", "slow 50ms")
        run.wait_until(lambda: list(lags()) == ["w2"], "the blame had moved")
        assert samples(address, "shoal_events_total", "kind")["straggler_cleared"] >= 1


@pytest.mark.sanitize
def test_the_timeline_has_each_fault_and_its_recovery(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=3) as cluster:
        run = cluster.start_endless(decaying_job, tmp_path / "out")
        cluster.kill("w2")
        cluster.await_placement(run, "w0", "w1")
        status = cluster.status()
        assert sorted(kinds(status)[1:3]) == ["job_interrupted", "worker_lost"]
        assert kinds(status)[0] == "job_started" and kinds(status)[-1] == "job_recovered"
        assert [event["worker"] for event in status["events"] if event["kind"] == "worker_lost"] == ["w2"]
        assert sorted(worker["logical_devices"] for worker in status["workers"]) == [[0, 1], [2]]
        assert status["jobs"][0]["recoveries"] >= 1 and status["jobs"][0]["recovering_ns"] > 0
        assert all(status["started_ms"] <= event["time_ms"] <= status["time_ms"] for event in status["events"])

        cluster.restart("coordinator")
        cluster.await_placement(run, "w0", "w1")
        assert "it lost its coordinator" in str(cluster.status()["events"])
        assert cluster.status()["jobs"][0]["missing_copies"] == 0
        shoal("drain", "w1", *cluster.flags)
        cluster.processes["w1"].wait()
        cluster.await_placement(run, "w0")
        assert cluster.status()["jobs"][0]["missing_copies"] == 1
        shoal("cancel", "decay", *cluster.flags)
        run.wait(status=1)
        status = cluster.status()
        assert kinds(status) == ["job_interrupted", "job_recovered", "worker_left", "job_cancelled"]
        assert [job["state"] for job in status["ended_jobs"]] == ["cancelled"]


@pytest.mark.sanitize
def test_a_run_reports_its_loss_and_its_end(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=1, flags=HTTP) as cluster:
        cluster.run(decaying_job, tmp_path / "out", "--set", "steps=400", "--quiet")
        (job,) = wait_until(lambda: cluster.status()["ended_jobs"], "the job's end")
        assert (job["state"], job["loss_name"], job["total_steps"]) == ("ended", "loss", 400)
        losses, start = [line["loss"][0] for line in read_lines(tmp_path / "out")], 0
        assert len(job["losses"]) > 2 and job["losses"][-1]["step"] == 400
        for point in job["losses"]:
            assert point["value"] == pytest.approx(sum(losses[start : point["step"]]) / (point["step"] - start))
            start = point["step"]

        cluster.run(decaying_job, tmp_path / "other", "--min-workers", 2, "--wait", "200ms", status=1)
        job = wait_until(lambda: cluster.status()["ended_jobs"][1:], "the job's end")[0]
        assert job["state"] == "failed" and "1 of 2 workers" in job["reason"]
        served = json.loads(get(address_of(cluster.processes["coordinator"]), "/status.json").text)
        assert served["ended_jobs"] == cluster.status()["ended_jobs"]


def test_a_user_sees_no_curve_or_event_of_anothers_job(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=1) as cluster:
        shoal("keys", "add", "other", tmp_path / "other", "--keys", cluster.keys / "coordinator")
        cluster.run(decaying_job, tmp_path / "done", "--set", "steps=3")
        run = cluster.start_endless(decaying_job, tmp_path / "out")
        run.wait_until(lambda: cluster.status()["jobs"][0]["losses"], "a curve")
        assert cluster.status()["ended_jobs"] and "job_started" in kinds(cluster.status())
        text = shoal("status", "--coordinator", cluster.address, "--keys", tmp_path / "other", "--json").stdout
        seen = json.loads(text)
        assert [event["kind"] for event in seen["events"]] == ["worker_joined"] and seen["ended_jobs"] == []
        assert [(job["losses"], job["loss"]) for job in seen["jobs"]] == [([], 0)] and "decay" not in text


def test_a_launch_that_does_not_end_shows_as_a_stall(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=1, flags=HTTP) as cluster:
        address = address_of(cluster.processes["coordinator"])
        run = cluster.start_endless(decaying_job, tmp_path / "out")
        cluster.order("w0", "slow 1h")
        run.wait_until(lambda: samples(address, "shoal_job_stalled_seconds", "job_name")["decay"] > 0.5, "a stall")
        cluster.order("w0", "slow 1ms")
        run.wait_until(lambda: samples(address, "shoal_job_stalled_seconds", "job_name")["decay"] < 0.5, "its end")
        run.signal(signal.SIGKILL)
        wait_until(lambda: samples(address, "shoal_jobs", "state")["detached"] == 1, "a detached job")


def test_an_empty_cluster_has_a_sample_for_each_state(tmp_path):
    with Cluster(tmp_path, flags=HTTP) as cluster:
        address = address_of(cluster.processes["coordinator"])
        assert samples(address, "shoal_jobs", "state") == {"waiting": 0, "restoring": 0, "running": 0, "detached": 0}
        assert set(samples(address, "shoal_workers", "state").values()) == {0}
