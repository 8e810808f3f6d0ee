"""Many workers on one machine, and the processor time that each role spends, which other load hardly changes."""

import ctypes
import signal
import time
from functools import partial
from pathlib import Path

from churn import await_steps
from cluster import SHOAL, Cluster, shoal
from jobs import count_lines, read_bytes

ROLES = ("client", "coordinator", "workers")
HEARTBEAT_SECONDS = 60  # a hundred processes share a few cores
WORKER_BYTES = 2 << 30  # of address space


def cpu_seconds(pid):
    """Of all its threads."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def status_bytes(pid, field):
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0])


def peak_bytes(pid):
    return status_bytes(pid, "VmHWM")


def resident_bytes(pid):
    return status_bytes(pid, "VmRSS")


class Fleet(Cluster):
    def __init__(self, folder, workers):
        super().__init__(folder, flags=["--heartbeat-timeout", HEARTBEAT_SECONDS])
        capped = {"launcher": ["prlimit", f"--as={WORKER_BYTES}", SHOAL], "env": {"MALLOC_ARENA_MAX": "4"}}
        try:
            for index in range(workers):
                self.start_worker(f"w{index}", **capped)
            self.await_workers(workers)
        except BaseException:
            self._kill_all()
            raise

    def pids(self, role):
        word = {"client": "run", "coordinator": "coordinator", "workers": "worker"}[role]
        return [p.pid for p in self.processes.values() if p.words[0] == word and p.popen.returncode is None]

    def spent(self):
        """Seconds so far, by role, of the processes that are alive."""
        return {role: sum(map(cpu_seconds, self.pids(role))) for role in ROLES}


def run_with_faults(fleet, job, out, workers, steps_between):
    """Kills a worker, then the coordinator, then stops the job. Returns the seconds to each recovery."""
    run = fleet.start_run(job, out, "--min-workers", workers, "--max-workers", workers, "--lease", "1h", "--quiet")
    delays = {}
    await_steps(run, out, steps_between)
    victim = fleet.status()["jobs"][0]["workers"][workers // 2]
    for name, fault, notice in (
        ("a worker", partial(fleet.kill, victim), f"worker {victim} was lost"),
        ("the coordinator", partial(fleet.restart, "coordinator"), "the coordinator was lost"),
    ):
        start = time.monotonic()
        fault()
        run.wait_until(partial(has_recovered, run, notice), f"the recovery from the loss of {name}")
        delays[name] = time.monotonic() - start
        await_steps(run, out, steps_between)
    run.signal(signal.SIGINT)
    run.wait(1)
    return delays


def has_recovered(run, notice):
    return any(notice in line and "going on with" in line for line in run.stderr.splitlines())


def check_bits(job, out):
    """The run that wrote `out` must have the bits of an undisturbed one on one worker."""
    calm = out.with_name(f"{out.name}-calm")
    shoal("run", job, "--local", 1, "--set", f"steps={count_lines(out)}", "--out", calm, "--quiet")
    if read_bytes(out) != read_bytes(calm):
        raise AssertionError(f"{out} and {calm} differ")
