"""No other job, joining worker, drain, silence or flapping worker ends a job whose state is intact.

The JAX program has four devices and arrays of half a MiB. With two copies, 60 of them take 15 MiB on each of four
workers, and 80 take 20."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from churn import await_steps, churning_job
from cluster import FULL, Cluster, shoal, wait_until
from faults import ENDLESS, FaultyCluster, await_notice, check_same_bytes
from jax_runs import PYTHON

MIB = 1 << 20
SMALL = ("--memory", "25MiB")
ALL_FOUR = ["w0", "w1", "w2", "w3"]
QUICK_HEARTBEAT = ("--heartbeat-timeout", "1s")
STATE_GRACE = 2  # seconds, for which a job waits for a worker whose connection has closed


class Arrays:
    """A run of jax_arrays.py, once a snapshot with two copies holds its arrays."""

    def __init__(self, cluster, count, name="arrays"):
        self.cluster, self.folder = cluster, cluster.folder / name
        self.folder.mkdir()
        self.ask_for(count)
        program = [PYTHON, Path(__file__).with_name("jax_arrays.py"), self.folder]
        self.run = cluster.start(name, "exec", *cluster.flags, "--devices", 4, "--", *program)
        self.grow(count)
        self.run.wait_until(lambda: self._used_bytes() >= count * MIB, "its arrays had their copies")

    def ask_for(self, count):
        (self.folder / "next").write_text(str(count))
        (self.folder / "next").replace(self.folder / "count")

    def _used_bytes(self):
        return sum(worker.get("memory_used_bytes", 0) for worker in self.cluster.status()["workers"])

    def grow(self, count):
        self.ask_for(count)
        self.run.wait_until(lambda: str(count) in self.run.stdout.split(), f"it held {count} arrays")

    def await_passes(self, more=3):
        target = len(self.run.stdout.split()) + more
        self.run.wait_until(lambda: len(self.run.stdout.split()) >= target, "it had read its arrays again")

    def status(self):
        return self.cluster.status()["jobs"][0]

    def await_workers(self, count):
        def is_there():
            job = self.status()
            return job["state"] == "running" and len(job["workers"]) == count and not job.get("missing_copies")

        self.run.wait_until(is_there, f"it ran on {count} workers, with all its copies")

    def finish(self):
        (self.folder / "stop").touch()
        self.run.wait()


def start_newcomer(cluster, code):
    return cluster.start("newcomer", "exec", *cluster.flags, "--devices", 4, "--", PYTHON, "-c", code)


def test_a_job_keeps_the_workers_that_its_live_arrays_need(tmp_path):
    with Cluster(tmp_path, 4, worker_flags=SMALL) as cluster:
        first = Arrays(cluster, 60)
        newcomer = start_newcomer(cluster, "import jax; print(len(jax.devices()))")
        await_notice(newcomer, "other jobs are using them")
        first.await_passes()
        assert sorted(first.status()["workers"]) == ALL_FOUR
        first.finish()
        newcomer.wait()
        assert newcomer.stdout == "4\n"


def test_a_job_that_outgrows_its_share_takes_its_workers_back_and_the_other_waits(tmp_path, job, out):
    with FaultyCluster(tmp_path, 4, worker_flags=SMALL) as cluster:
        first = Arrays(cluster, 4)
        second = cluster.start_endless(job, out, "--wait", "5s")
        first.await_workers(2)
        first.grow(80)
        first.await_workers(4)
        await_notice(second, "other jobs are using them")
        with pytest.raises(subprocess.TimeoutExpired):
            second.popen.wait(6)
        first.finish()
        check_same_bytes(second, job, out)


def test_a_joiner_that_is_too_small_is_not_used(tmp_path):
    with Cluster(tmp_path, 2, worker_flags=["--memory", "128MiB"]) as cluster:
        arrays = Arrays(cluster, 75)
        epoch = arrays.status()["epoch"]
        cluster.start_worker("small", "--memory", "8MiB")
        cluster.await_workers(3)
        arrays.await_passes()
        assert (sorted(arrays.status()["workers"]), arrays.status()["epoch"]) == (["w0", "w1"], epoch)
        arrays.finish()


def test_a_worker_that_a_job_has_outgrown_is_given_up(tmp_path):
    with Cluster(tmp_path, 2, worker_flags=["--memory", "128MiB"]) as cluster:
        cluster.start_worker("small", "--memory", "8MiB")
        cluster.await_workers(3)
        arrays = Arrays(cluster, 2)
        arrays.await_workers(3)
        arrays.grow(75)
        arrays.await_workers(2)
        arrays.finish()


def test_a_drain_that_a_job_cannot_bear_is_refused_until_there_is_room(tmp_path):
    with Cluster(tmp_path, 4, worker_flags=SMALL) as cluster:
        arrays = Arrays(cluster, 80)
        refused = shoal("drain", "w1", *cluster.flags, status=1)
        assert re.search(r"worker w1 stays, since job \w+ would not fit", refused.stderr), refused.stderr
        arrays.await_passes()
        assert sorted(arrays.status()["workers"]) == ALL_FOUR
        cluster.start_worker("w4", *SMALL)
        cluster.await_workers(5)
        assert "worker w1 has left" in shoal("drain", "w1", *cluster.flags).stderr
        cluster.processes["w1"].wait()
        arrays.await_workers(4)
        arrays.finish()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "terminated"])
def test_a_job_that_barely_fits_outlives_a_worker_and_gets_its_copies_back(tmp_path, fault):
    with Cluster(tmp_path, 4, worker_flags=SMALL) as cluster:
        arrays = Arrays(cluster, 80)
        cluster.processes["w1"].signal(fault)
        cluster.processes["w1"].wait(status=0 if fault == signal.SIGTERM else -fault)
        await_notice(arrays.run, "its state has 1 of 2 copies")
        arrays.await_passes()
        cluster.restart("w1")
        arrays.await_workers(4)
        arrays.finish()


def test_a_job_waits_for_room_where_not_even_one_copy_fits(tmp_path):
    with Cluster(tmp_path, 4, worker_flags=SMALL) as cluster:
        arrays = Arrays(cluster, 80)
        cluster.kill("w0")
        await_notice(arrays.run, "its state has 1 of 2 copies")
        arrays.ask_for(120)
        await_notice(arrays.run, "waiting: the job has")
        cluster.start_worker("large", "--memory", "128MiB")
        arrays.grow(120)
        arrays.finish()


def test_min_workers_does_not_hold_up_recovery(tmp_path, job, out):
    with FaultyCluster(tmp_path, 4) as cluster:
        run = cluster.start_endless(job, out, "--min-workers", 4)
        cluster.kill("w2")
        await_notice(run, "going on with 3 workers")
        newcomer = cluster.start_run(job, tmp_path / "other", "--set", "name=other", name="newcomer")
        await_notice(newcomer, "other jobs are using them")  # the flag still governs sharing
        check_same_bytes(run, job, out)


def silence_three(cluster, run):
    for name in ALL_FOUR[1:]:
        cluster.processes[name].signal(signal.SIGSTOP)
    await_notice(run, "only on workers that do not answer")


@pytest.mark.parametrize("restarts", [False, True], ids=["alone", "with-a-new-coordinator"])
def test_silent_workers_are_waited_for(tmp_path, job, out, restarts):
    if restarts and not FULL:
        pytest.skip("it outlasts a new coordinator's first 10 s; set SHOAL_TEST_FULL")
    with FaultyCluster(tmp_path, 4, flags=QUICK_HEARTBEAT) as cluster:
        run = cluster.start_endless(job, out)
        silence_three(cluster, run)
        if restarts:
            cluster.restart("coordinator")
        with pytest.raises(subprocess.TimeoutExpired):
            run.popen.wait(11 if restarts else STATE_GRACE + 1)
        for name in ALL_FOUR[1:]:
            cluster.processes[name].signal(signal.SIGCONT)
        check_same_bytes(run, job, out)


@pytest.mark.parametrize("wait", ["3s", "1h"], ids=["the-wait-ends", "they-come-back-empty"])
def test_state_on_silent_workers_is_lost_in_the_end(tmp_path, job, out, wait):
    with FaultyCluster(tmp_path, 4, flags=QUICK_HEARTBEAT) as cluster:
        run = cluster.start_endless(job, out, "--wait", wait)
        silence_three(cluster, run)
        for name in ALL_FOUR[1:]:
            cluster.restart(name) if wait == "1h" else cluster.kill(name)
        run.wait(status=1)
        assert ("the last copy" if wait == "1h" else "gave up after 3 s: some of the job's state") in run.stderr


def test_a_flapping_worker_is_quarantined_and_the_job_is_not_blamed(tmp_path, job, out):
    """It is back before the job is placed again, and the first launch outlasts it each time, as under a large state."""
    with FaultyCluster(tmp_path, 3) as cluster:
        coordinator = cluster.processes["coordinator"]
        cluster.order("w0", "slow 1h")
        run = cluster.start_run(job, out, *ENDLESS, "--quiet")

        def replace_w1():
            joins = coordinator.stderr.count("worker w1 joined")
            cluster.start_worker("w1")
            run.wait_until(lambda: coordinator.stderr.count("worker w1 joined") > joins, "w1 was back")

        for _ in range(4):
            run.wait_until(lambda: cluster.status()["workers"][0]["state"] == "busy", "the launch ran")
            replace_w1()
            run.wait_until(lambda: [each["state"] for each in cluster.status()["jobs"]] == ["running"], "it ran again")
        cluster.order("w0", "slow 1ms")
        while "w1 is quarantined for 4.00 s" not in coordinator.stderr:
            cluster.await_placement(run, "w0", "w1", "w2")
            replace_w1()
        assert sorted({*re.findall(r"w1 is quarantined for (\S+) s", coordinator.stderr)}) == ["1.00", "2.00", "4.00"]
        await_steps(run, out)
        cluster.await_placement(run, "w0", "w1", "w2")
        check_same_bytes(run, job, out)


def test_the_state_of_a_stopped_client_outlives_every_worker_in_turn(tmp_path, out):
    job = churning_job(tmp_path / "job", copies=1)
    with FaultyCluster(tmp_path, 2, flags=QUICK_HEARTBEAT) as cluster:
        run = cluster.start_endless(job, out)
        await_steps(run, out, 200)
        run.signal(signal.SIGSTOP)
        wait_until(lambda: cluster.status()["jobs"][0]["state"] == "detached", "the job to be detached")
        assert "has left" in shoal("drain", "w0", *cluster.flags).stderr
        cluster.processes["w0"].wait()
        assert "no other worker has room for its state" in shoal("drain", "w1", *cluster.flags, status=1).stderr
        cluster.start_worker("w2")
        cluster.processes["w1"].signal(signal.SIGTERM)
        cluster.processes["w1"].wait()
        run.signal(signal.SIGCONT)
        cluster.await_placement(run, "w2")
        check_same_bytes(run, job, out)


def test_the_only_worker_of_a_job_is_not_drained(tmp_path, job, out):
    with FaultyCluster(tmp_path, 1) as cluster:
        run = cluster.start_endless(job, out)
        assert "would have no worker left" in shoal("drain", "w0", *cluster.flags, status=1).stderr
        check_same_bytes(run, job, out)


def test_a_drain_has_no_deadline_and_fails_if_the_worker_dies_first(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, worker_flags=["--grace", "100ms"]) as cluster:
        run = cluster.start_endless(job, out)
        cluster.order("w0", "slow 1h")
        drain = cluster.start("drain", "drain", "w0", *cluster.flags)
        drain.wait_until(lambda: "draining" in [each["state"] for each in cluster.status()["workers"]], "it drained")
        with pytest.raises(subprocess.TimeoutExpired):
            cluster.processes["w0"].popen.wait(1)
        cluster.kill("w0")
        drain.wait(status=1)
        assert "before it had handed over its state, worker w0 was lost" in drain.stderr
        check_same_bytes(run, job, out)
