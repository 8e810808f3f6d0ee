"""Workers and coordinators that die, freeze, return, join and leave. Each run must give an undisturbed run's bytes.

The job draws shuffled rows and random numbers at every step, so these also show that each is used exactly once."""

import re
import signal

import numpy as np
import pytest
from churn import await_steps, churning_job
from cluster import shoal
from faults import FaultyCluster, Wire, await_notice, check_same_bytes, reserved_address
from jobs import count_lines, program, read_variables, write_job

QUICK_HEARTBEAT = ("--heartbeat-timeout", "1s")


def epoch(cluster):
    return cluster.status()["jobs"][0]["epoch"]


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_worker_is_lost_inside_an_all_reduce(tmp_path, job, out, fault):
    with FaultyCluster(tmp_path, 3, flags=QUICK_HEARTBEAT) as cluster:
        run = cluster.start_endless(job, out)
        cluster.order("w0", "slow 1h")  # so the others wait for it in the collective
        before = epoch(cluster)
        cluster.kill("w1") if fault == signal.SIGKILL else cluster.processes["w1"].signal(fault)
        cluster.await_placement(run, "w0", "w2")
        assert epoch(cluster) > before
        cluster.order("w0", "slow 1ms")
        await_notice(run, "going on with 2 workers")
        assert re.search(r"worker w1 was lost \(.+\).*; going on with 2 workers after [\d.]+ s", run.stderr)
        check_same_bytes(run, job, out)


def test_a_job_moves_to_a_spare_and_goes_below_its_min_workers_when_there_is_none(tmp_path, job, out):
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(job, out, "--min-workers", 2, "--max-workers", 2)
        first, second = cluster.status()["jobs"][0]["workers"]
        (spare,) = {"w0", "w1", "w2"} - {first, second}
        cluster.kill(first)
        cluster.await_placement(run, *sorted([second, spare]))
        cluster.kill(second)
        await_notice(run, "going on with 1 worker ")
        cluster.restart(first)
        cluster.await_placement(run, *sorted([first, spare]))
        check_same_bytes(run, job, out)


def test_a_worker_that_is_too_small_for_the_copies_is_passed_over(tmp_path, out):
    job = churning_job(tmp_path / "job", size=1 << 16)  # 1.25 MiB of state
    with FaultyCluster(tmp_path) as cluster:
        for count, (name, memory) in enumerate({"w0": "1GiB", "small": "1MiB", "w1": "1GiB"}.items(), 1):
            cluster.start_worker(name, "--memory", memory)
            cluster.await_workers(count)
        run = cluster.start_endless(job, out, "--max-workers", 1)
        cluster.kill("w0")
        cluster.await_placement(run, "w1")
        assert cluster.status()["jobs"][0]["reason"] == "its state has 1 of 2 copies, for lack of workers with room"
        check_same_bytes(run, job, out)


def test_copies_are_in_different_failure_domains(tmp_path, job, out):
    with FaultyCluster(tmp_path) as cluster:
        for index, rack in enumerate("aabb"):
            cluster.start_worker(f"w{index}", "--domain", rack)
        cluster.await_workers(4)
        run = cluster.start_endless(job, out)
        for name in ("w0", "w1"):
            cluster.processes[name].signal(signal.SIGSTOP)
        for name in ("w0", "w1"):
            cluster.kill(name)
        check_same_bytes(run, job, out)


@pytest.mark.sanitize
@pytest.mark.threads
def test_the_coordinator_is_killed_and_restarted(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out)
        for _ in range(2):
            cluster.restart("coordinator")
            cluster.await_placement(run, "w0", "w1")
        await_notice(run, "the coordinator was lost")
        check_same_bytes(run, job, out)


def test_the_coordinator_is_frozen_replaced_and_thawed(tmp_path, job, out):
    with FaultyCluster(tmp_path, flags=QUICK_HEARTBEAT) as cluster, Wire(cluster.address) as wire:
        old, old_flags = cluster.processes.pop("coordinator"), cluster.flags
        cluster.address = wire.address
        for name in ("w0", "w1"):
            cluster.start_worker(name)
        cluster.await_workers(2)
        run = cluster.start_endless(job, out)
        old.signal(signal.SIGSTOP)
        cluster.address = "127.0.0.1:0"
        cluster.start_coordinator()
        wire.target = cluster.address
        await_notice(run, "going on with")
        old.signal(signal.SIGCONT)
        old.wait_until(lambda: "0 workers" in shoal("status", *old_flags).stdout, "it had lost its workers")
        cluster.await_placement(run, "w0", "w1")
        check_same_bytes(run, job, out)


def test_a_worker_returns_under_its_old_name_while_the_old_link_is_half_open(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, flags=["--heartbeat-timeout", "10m"]) as cluster:
        run = cluster.start_endless(job, out)
        old = cluster.processes["w1"]
        old.signal(signal.SIGSTOP)
        cluster.start_worker("w1")
        await_notice(run, "worker w1 was lost (a newer worker has taken this name")
        old.signal(signal.SIGCONT)
        old.wait(status=1)
        assert "a newer worker has taken this name" in old.stderr
        cluster.await_placement(run, "w0", "w1")
        check_same_bytes(run, job, out)


def test_sigterm_in_a_long_step_and_shoal_drain_lose_no_step(tmp_path, out):
    job = churning_job(tmp_path / "job", copies=1)  # what is not handed over is gone
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(job, out, "--snapshot-interval", "1h")
        cluster.order("w0", "slow 1h")
        leaving = cluster.processes["w0"]
        leaving.signal(signal.SIGTERM)
        leaving.wait_until(
            lambda: any(worker["state"] == "draining" for worker in cluster.status()["workers"]), "it was draining"
        )
        cluster.order("w0", "slow 2ms")
        leaving.wait()
        assert "has left" in shoal("drain", "w1", *cluster.flags).stderr
        cluster.processes["w1"].wait()
        assert 'there is no worker "w1"' in shoal("drain", "w1", *cluster.flags, status=2).stderr
        check_same_bytes(run, job, out)
        assert "worker w0 is draining" in run.stderr and "worker w1 is draining" in run.stderr
        assert "replayed" not in run.stderr


def test_a_drain_ends_with_its_grace_period(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, worker_flags=["--grace", "200ms"]) as cluster:
        run = cluster.start_endless(job, out)
        cluster.order("w0", "slow 1h")
        cluster.processes["w0"].signal(signal.SIGTERM)
        cluster.processes["w0"].wait(status=1)
        assert "the grace period ended" in cluster.processes["w0"].stderr
        check_same_bytes(run, job, out)


def test_workers_go_2_4_3_and_a_joiner_freezes_in_mid_transfer(tmp_path, out):
    job = churning_job(tmp_path / "job", size=1 << 16)
    with (
        FaultyCluster(tmp_path, 2, flags=QUICK_HEARTBEAT) as cluster,
        reserved_address() as address,
        Wire(address, rate=100_000) as wire,
    ):
        run = cluster.start_endless(job, out)
        cluster.start_worker("w2")
        joiner = cluster.start_worker("w3", "--listen", address, "--advertise", wire.address)
        joiner.wait_until(lambda: wire.carried > 30_000, "its state was on the way")
        joiner.signal(signal.SIGSTOP)
        await_notice(run, "worker w3 was lost")
        cluster.await_placement(run, "w0", "w1", "w2")
        check_same_bytes(run, job, out)


def test_two_jobs_each_lose_a_worker_and_there_is_room_for_one(tmp_path, job):
    outs = {name: tmp_path / name for name in "ab"}
    with FaultyCluster(tmp_path, 2, worker_flags=["--domain", "rack"]) as cluster:
        cluster.start_worker("last")  # keeps the copies of both, as the only one in another domain
        cluster.await_workers(3)
        flags = ["--max-workers", 1]
        runs = {n: cluster.start_endless(job, outs[n], *flags, "--set", f"name={n}", name=n) for n in outs}
        victims = [each["workers"][0] for each in cluster.status()["jobs"]]
        assert sorted(victims) == ["w0", "w1"]
        for name in victims:
            cluster.kill(name)

        def one_of_each():
            jobs = {each["state"]: each for each in cluster.status()["jobs"]}
            return set(jobs) == {"running", "waiting"} and not set(jobs["running"]["workers"]) & set(victims) and jobs

        jobs = runs["a"].wait_until(one_of_each, "one job ran and one waited")
        await_steps(runs[jobs["running"]["name"]], outs[jobs["running"]["name"]])
        await_notice(runs[jobs["waiting"]["name"]], "waiting: the job needs 1 worker, and other jobs are using them")
        for name in (jobs["running"]["name"], jobs["waiting"]["name"]):
            check_same_bytes(runs[name], job, outs[name])


def test_a_program_that_crashes_its_workers_fails_its_job_and_not_the_cluster(tmp_path, job, out):
    with FaultyCluster(tmp_path, 5) as cluster:
        for index in range(5):
            cluster.order(f"w{index}", "slow 0")
            cluster.order(f"w{index}", "crash-at-step 200")
        done = cluster.run(job, out, "--max-workers", 1, status=1)
        assert "workers died" in done.stderr and "on each of 3 tries" in done.stderr
        assert count_lines(out) <= 200
        cluster.await_workers(2)
        for name in {f"w{index}" for index in range(5)} - {each["name"] for each in cluster.status()["workers"]}:
            cluster.processes[name].wait(status=-signal.SIGKILL)
        cluster.run(job, out, "--set", "steps=100")


def test_losing_the_last_copy_is_an_error_that_says_so(tmp_path, out):
    job = churning_job(tmp_path / "job", copies=1)
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out)
        await_steps(run, out, 200)
        cluster.kill("w1")
        run.wait(status=1)
        assert "worker w1 was lost" in run.stderr and "the last copy" in run.stderr


def test_a_transfer_that_lasts_five_heartbeat_timeouts_evicts_nobody(tmp_path, out):
    values = np.arange(250_000, dtype=np.float32)
    kind = f"{values.size}xf32"
    files = {"step.mlir": program({"w": kind}, {"w": kind}), "w.npy": values}
    job = write_job(
        tmp_path / "job",
        files,
        steps=1,
        args=[{"name": "w", "kind": "variable", "from": "w.npy"}],
        results=[{"updates": "w"}],
    )
    with (
        FaultyCluster(tmp_path, flags=["--heartbeat-timeout", "700ms"]) as cluster,
        reserved_address() as address,
        Wire(address, rate=values.nbytes / 3.6) as wire,
    ):
        cluster.start_worker("w0", "--listen", address, "--advertise", wire.address)
        run = cluster.start_run(job, out, "--quiet")
        run.wait_until(lambda: wire.carried > values.nbytes * 0.98, "the tensor had crossed")
        wire.rate = None
        run.wait()
        assert run.stderr == "" and "left" not in cluster.processes["coordinator"].stderr
        assert (read_variables(out)["w"] == values).all()
