"""The simulator's schedules hold for the shipped state machines, and do not once those are broken."""

import re
import subprocess

import pytest
from cluster import BUILD, FULL, ROOT

LIBRARIES = ["-lczmq", "-lzmq", "-lmsgpackc", "-lsodium", "-lxxhash", "-lm", "-pthread"]

# (file, what it says, what it says instead)
BUGS = {
    "the coordinator hears workers of any epoch": (
        "coordinator/core/coordinator.c",
        "under_way && job->epoch == stamp.epoch",
        "under_way",
    ),
    "a worker takes tensors and tasks of any epoch": (
        "worker/core/worker.c",
        "job && job->active && job->epoch == stamp.epoch",
        "job && job->active",
    ),
    "a command commits when one worker is done": (
        "coordinator/core/dispatch/stream.c",
        "if (--pending->awaited)",
        "if (false)",
    ),
    "a command commits before what it depends on": ("client/core/log.c", "earlier && !earlier->settled", "!self"),
    "replicas are not compared": ("client/core/snapshots.c", "!divergence_judge(self)", "false"),
    "copies are not checked": ("worker/core/snapshot_store.c", "!digest_equal(task->digest, expected)", "false"),
    "a snapshot has one copy": (
        "coordinator/core/recovery/copies.c",
        "choose_copies(self, job, &candidates, set);",
        ";",
    ),
}
ENDED = "a job whose state is intact was ended"
DROPPED = "the last copy of a snapshot's tensor was dropped"
# These give up intact state. Each is with what the simulator then says.
LOSSES = {
    "silent workers are not waited for": (
        ("coordinator/core/recovery/inventory.c", "if (job->recovery->absent.count)", "if (false)"),
        ENDED,
    ),
    "a copy that does not fit ends the job": (
        ("coordinator/core/coordinator.c", "if (failed->is_fatal)", "if (!failed->link && !failed->stamp.sequence)"),
        f"{ENDED}|{DROPPED}",
    ),
    "a move that does not fit is not undone": (
        ("coordinator/core/schedule/shortage.c", "shortage->floor_bytes = floor_bytes;\n}", "}"),
        f"{ENDED}|though a worker had room",
    ),
    "min_workers governs recovery": (
        (
            "coordinator/core/schedule/shares.c",
            "bool is_enough = workers &&",
            "workers *= workers >= shares_fewest_workers(job); bool is_enough = workers &&",
        ),
        f"{ENDED}|a job hangs",
    ),
    "a drained worker is told to leave at once": (
        (
            "coordinator/core/membership/drain.c",
            "member->membership->drain_is_revocable |= !member->membership->draining;",
            "TELL(self, member, drain);",
        ),
        "left with state",
    ),
    "a handover does not wait for its copies": (
        ("coordinator/core/recovery/handover.c", "if (!lacking)", "if (!lacking || goes_on)"),
        DROPPED,
    ),
}


# These change no result within a schedule. Each is with the check of a core's own that finds it.
INCONSISTENCIES = {
    "an evicted plan still counts against the cache": (
        ("coordinator/core/dispatch/plans.c", "self->dispatch->plan_bytes -= plans_size(plan);", ""),
        "dispatch_check_invariants",
    ),
    "a restored job still counts on the workers that it has left": (
        ("coordinator/core/recovery/recovery.c", "job->recovery->fenced.count = 0;", ""),
        "recovery/state.c",
    ),
    "a worker's count of tensors on their way drifts": (
        ("worker/core/transfers.c", "job->stream_receives -= key < REPLICATION_KEYS;", ""),
        "stream_receives == job->stream_receives",
    ),
}


def simulate(program, count):
    return subprocess.run([program, str(count)], capture_output=True, text=True)


@pytest.mark.timeout(1800)
def test_schedules_hold():
    count = 200_000 if FULL else 10_000
    done = simulate(BUILD / "tests" / "shoal-sim", count)
    assert done.returncode == 0 and done.stdout.startswith(f"{count} schedules hold"), done.stdout + done.stderr
    shortages, crowded_out = map(
        int, re.search(r"(\d+) times out of memory.* (\d+) were crowded", done.stdout).groups()
    )
    assert shortages > count / 2 and crowded_out <= count / 1000


@pytest.mark.sanitize
def test_a_seed_replays():
    first, second = (simulate(BUILD / "tests" / "shoal-sim", 200) for _ in range(2))
    assert first.returncode == 0, first.stdout + first.stderr
    assert first.stdout == second.stdout


def build_with(bug, tmp_path):
    path, right, wrong = bug
    source = (ROOT / path).read_text()
    assert source.count(right) == 1
    (tmp_path / "broken.c").write_text(source.replace(right, wrong))
    objects = BUILD / "obj"
    archives = [objects / f"{name}.a" for name in ("client", "coordinator", "worker", "common")]
    compile_line = ["cc", "-std=c11", "-D_GNU_SOURCE", "-w", f"-I{ROOT}", f"-I{ROOT}/common/public", "broken.c"]
    simulator = sorted(objects.glob("tests/sim/*.o"))
    subprocess.run([*compile_line, *simulator, *archives, *LIBRARIES, "-o", "sim"], cwd=tmp_path, check=True)
    return tmp_path / "sim"


def simulate_with(bug, tmp_path):
    done = simulate(build_with(bug, tmp_path), 5000)
    assert done.returncode == 1 and "an invariant is broken" in done.stdout, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("bug", BUGS)
def test_finds_a_bug(bug, tmp_path):
    assert simulate_with(BUGS[bug], tmp_path).startswith("seed ")


def test_the_client_finds_a_log_that_only_grows(tmp_path):
    bug = ("client/core/log.c", "self->log_bytes -= command->logged_bytes;", "")
    done = simulate(build_with(bug, tmp_path), 300)
    assert done.returncode != 0 and "self->log_bytes == bytes" in done.stderr, done.stdout + done.stderr


@pytest.mark.parametrize("loss", LOSSES)
def test_finds_intact_state_given_up(loss, tmp_path):
    bug, verdict = LOSSES[loss]
    assert re.search(verdict, simulate_with(bug, tmp_path))


@pytest.mark.parametrize("inconsistency", INCONSISTENCIES)
def test_a_core_finds_its_structures_at_odds(inconsistency, tmp_path):
    bug, check = INCONSISTENCIES[inconsistency]
    assert check in simulate_with(bug, tmp_path)
