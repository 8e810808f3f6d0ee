"""128 real workers that carry 4,096 logical devices. Each replica gets a row and reports a number at every step."""

import os
import statistics
import time
from functools import partial

from churn import await_steps, churning_job
from fleet import ROLES, check_bits, peak_bytes, run_with_faults
from jobs import count_lines

from tests.bench.measure import Table, verdict
from tests.bench.phases import quiet_fleet

DEVICES, ELEMENTS = 4096, 64
MOST_COORDINATOR_SECONDS = 5e-6  # for each replica and step
WINDOW_SECONDS = 1.5  # of a round: three snapshot intervals


def write_inputs(folder):
    return churning_job(folder, size=ELEMENTS, replicas=DEVICES, steps=10**9)


def window(fleet, run, out):
    """Seconds for each step: on the clock, and of each role's processor time."""
    await_steps(run, out, 1)
    start, first, before = time.monotonic(), count_lines(out), fleet.spent()
    time.sleep(WINDOW_SECONDS)
    await_steps(run, out, 1)
    spent = {role: seconds - before[role] for role, seconds in fleet.spent().items()}
    steps = count_lines(out) - first
    return {name: seconds / steps for name, seconds in (spent | {"clock": time.monotonic() - start}).items()}


def steady(job, workers, rounds):
    with quiet_fleet(job.parent, workers) as fleet:
        out = fleet.folder / "out"
        run = fleet.start_run(job, out, "--min-workers", workers, "--quiet")
        await_steps(run, out, 10)
        windows = [window(fleet, run, out) for _ in range(rounds)]
        peaks = {role: max(map(peak_bytes, fleet.pids(role))) for role in ROLES}
        files = max(len(os.listdir(f"/proc/{pid}/fd")) for pid in fleet.pids("workers"))
        run.kill()
    lines = [f"{statistics.median(w['clock'] for w in windows) * 1e3:.1f} ms a step; {files} files open on a worker"]
    for role in ROLES:
        each = [w[role] / DEVICES * 1e6 for w in windows]
        spread = f"({min(each):.2f} to {max(each):.2f})"
        lines.append(
            f"{role:<12} {statistics.median(each):6.2f} µs a replica and step {spread}, peak {peaks[role] / 1e6:.0f} MB"
        )
    met = statistics.median(w["coordinator"] for w in windows) / DEVICES < MOST_COORDINATOR_SECONDS
    lines.append(f"target for the coordinator, {MOST_COORDINATOR_SECONDS * 1e6:g} µs: {verdict(met)}")
    return lines, {"windows": windows, "peak_bytes": peaks}


def faults(job, workers, _):
    with quiet_fleet(job.parent, workers + 1) as fleet:
        delays = run_with_faults(fleet, job, fleet.folder / "out", workers, steps_between=20)
    check_bits(job, fleet.folder / "out")
    lines = [f"{name} killed: going on after {seconds:.2f} s" for name, seconds in delays.items()]
    return [*lines, "the same bits as on one worker"], delays


def rows(folder):
    job = write_inputs(folder)
    for workers in (16, 128):
        yield Table(f"{workers} workers carrying {DEVICES:,} devices", partial(steady, job, workers))
    yield Table(f"Faults among 128 workers carrying {DEVICES:,} devices", partial(faults, job, 128))
