"""A client that is stopped, and one whose process has ended."""

import signal
import time

import pytest
from churn import await_steps, churning_job
from cluster import FULL, shoal, wait_until
from faults import FaultyCluster, await_notice, check_same_bytes

HASTY = ["--heartbeat-timeout", "1s"]


def states(cluster):
    return {job["name"]: job["state"] for job in cluster.status()["jobs"]}


def stop_until_detached(cluster, run):
    run.signal(signal.SIGSTOP)
    wait_until(lambda: states(cluster)["churn"] == "detached", "the job to be detached")


def test_a_stopped_client_gives_up_its_devices_and_goes_on(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, flags=HASTY) as cluster:
        run = cluster.start_endless(job, out, "--min-workers", 2)
        stop_until_detached(cluster, run)
        cluster.run(job, tmp_path / "other", "--min-workers", 2, "--set", "steps=5")
        time.sleep(45 if FULL else 0)
        run.signal(signal.SIGCONT)
        await_notice(run, "this process was stopped for")
        check_same_bytes(run, job, out)
    assert "coordinator" not in run.stderr and "going on from" not in run.stderr


def test_a_stop_times_no_step_out_and_outlasts_the_coordinator(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, flags=HASTY) as cluster:
        run = cluster.start_endless(job, out, "--set", "timeout=5s")
        stop_until_detached(cluster, run)
        cluster.restart("coordinator")
        time.sleep(5)
        run.signal(signal.SIGCONT)
        check_same_bytes(run, job, out)
    assert "going on from" not in run.stderr


def test_a_stop_does_not_count_as_waiting(tmp_path, job, out):
    with FaultyCluster(tmp_path, flags=HASTY) as cluster:
        run = cluster.start_run(job, out, "--wait", "6s", "--set", "steps=5")
        await_notice(run, "0 of 1 workers")
        stop_until_detached(cluster, run)
        cluster.start_worker("w0")
        time.sleep(6)
        run.signal(signal.SIGCONT)
        run.wait()


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_client_that_returns_too_late_hears_why(tmp_path, job, out, cancelled):
    with FaultyCluster(tmp_path, 1, flags=HASTY) as cluster:
        run = cluster.start_endless(job, out, "--lease", "1h" if cancelled else "2s")
        await_steps(run, out, 200)
        if cancelled:
            stop_until_detached(cluster, run)
            shoal("cancel", cluster.status()["jobs"][0]["job"], *cluster.flags)
        else:
            run.signal(signal.SIGSTOP)
        wait_until(lambda: not states(cluster), "the job to end")
        run.signal(signal.SIGCONT)
        run.wait(1)
    assert ("the job was cancelled" if cancelled else "longer than its lease of 2 s") in run.stderr
    assert ("raise --lease" in run.stderr) != cancelled and "last copy" not in run.stderr


@pytest.mark.parametrize("stopped_first", [False, True])
def test_a_client_that_has_ended_holds_up_no_drain(tmp_path, job, out, stopped_first):
    with FaultyCluster(tmp_path, 1, flags=HASTY, worker_flags=["--grace", "1h"]) as cluster:
        run = cluster.start_endless(job, out)
        if stopped_first:
            stop_until_detached(cluster, run)
            time.sleep(6)  # past the time for which the coordinator keeps other idle connections
        run.kill()
        cluster.processes["w0"].signal(signal.SIGTERM)
        cluster.processes["w0"].wait()


def test_clients_that_have_ended_keep_no_memory_from_the_next(tmp_path):
    """Each leaves 5 MiB behind, and a job needs most of the worker."""
    job = churning_job(tmp_path / "job", size=1 << 18)
    with FaultyCluster(tmp_path, 1, worker_flags=["--memory", "24MiB"]) as cluster:
        for index in range(5):
            cluster.start_endless(job, tmp_path / f"out{index}").kill()
        assert "another job needed the memory" in cluster.processes["coordinator"].stderr


@pytest.mark.skipif(not FULL, reason="a new coordinator waits a minute for clients; set SHOAL_TEST_FULL")
def test_a_job_outwaits_state_that_a_new_coordinator_cannot_place(tmp_path, out):
    """The ended clients' state would yield at once, but the new coordinator does not know that they have ended."""
    job = churning_job(tmp_path / "job", size=1 << 18)
    with FaultyCluster(tmp_path, 1, worker_flags=["--memory", "48MiB"]) as cluster:
        for index in range(7):
            cluster.start_endless(job, tmp_path / f"out{index}").kill()
        cluster.restart("coordinator")
        cluster.run(churning_job(tmp_path / "larger", size=1 << 19), out, "--set", "steps=100")
        assert "another job needed the memory" in cluster.processes["coordinator"].stderr
