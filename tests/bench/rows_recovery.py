"""What snapshots and faults cost a job with 100 MB of state, on two workers with a spare."""

import random
import signal
import time
from contextlib import ExitStack
from functools import cache, partial

import numpy as np
from churn import await_steps
from jobs import all_reduce, count_lines, program, write_job

from tests.bench.contenders import with_new_libsodium
from tests.bench.measure import Row, Sample
from tests.bench.slices import Sliced, quiet_cluster

HEARTBEAT_SECONDS = 1
KILL_PERIOD_SECONDS = 15
PHASE_STEPS = 30  # about as many as lie between snapshots at most, so that a fault meets any phase of them
WARM_STEPS = 60  # in which a job learns what its snapshots cost
WEIGHT, BATCH = "2048x4096xf32", "128x2048xf32"


def write_inputs(folder):
    """One wide layer under an update like Adam's: the weight and its two moments have 33.6 MB each."""
    weight, batch, output = f"tensor<{WEIGHT}>", f"tensor<{BATCH}>", "tensor<128x4096xf32>"
    body = f"""
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({batch}, {weight}) -> {output}
  %error = stablehlo.tanh %y : {output}
  %own = stablehlo.dot_general %x, %error, contracting_dims = [0] x [0] : ({batch}, {output}) -> {weight}
  {all_reduce("g", "own", WEIGHT)}
  %decay = stablehlo.constant dense<0.9> : {weight}
  %rate = stablehlo.constant dense<1.0e-3> : {weight}
  %m1 = stablehlo.multiply %m, %decay : {weight}
  %m2 = stablehlo.add %m1, %g : {weight}
  %square = stablehlo.multiply %g, %g : {weight}
  %v1 = stablehlo.multiply %v, %decay : {weight}
  %v2 = stablehlo.add %v1, %square : {weight}
  %floor = stablehlo.add %v2, %rate : {weight}
  %scale = stablehlo.rsqrt %floor : {weight}
  %direction = stablehlo.multiply %m2, %scale : {weight}
  %change = stablehlo.multiply %direction, %rate : {weight}
  %w2 = stablehlo.subtract %w, %change : {weight}"""
    step = program(dict.fromkeys("wmv", WEIGHT) | {"x": BATCH}, dict.fromkeys(["w2", "m2", "v2"], WEIGHT), body)
    generator = np.random.default_rng(0)
    files = {
        "step.mlir": step,
        "w.npy": generator.standard_normal((2048, 4096), np.float32) / 64,
        "x.npy": generator.standard_normal((1024, 2048), np.float32),
    }
    args = [
        {"name": "w", "kind": "variable", "from": "w.npy"},
        {"name": ["m", "v"], "kind": "variable", "value": 0},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
    ]
    return write_job(folder, files, replicas=2, steps=10**9, args=args, results=[{"updates": ["w", "m", "v"]}])


class Training(ExitStack):
    """An endless run on a cluster of its own."""

    def __init__(self, job, workers, heartbeat_seconds, *flags):
        super().__init__()
        folder = job.parent / str(time.monotonic_ns())
        self.cluster, self.out = self.enter_context(quiet_cluster(folder, heartbeat_seconds)), folder / "out"
        for index in range(workers):
            self.cluster.start_worker(f"w{index}", env=with_new_libsodium())
        flags = ["--quiet", "--lease", "1h", "--min-workers", 2, "--max-workers", 2, *flags]
        self.process = self.cluster.start_run(job, self.out, *flags)
        self.callback(self.process.kill)
        await_steps(self.process, self.out, WARM_STEPS)

    def sliced(self):
        pids = [process.pid for process in self.cluster.processes.values()]
        return self.enter_context(Sliced(pids, self.out / "results.jsonl"))

    def after_steps(self, more=1):
        await_steps(self.process, self.out, more)
        return time.monotonic(), count_lines(self.out)

    def seconds_per_step(self, window, event=lambda: None):
        start, first = self.after_steps()
        event()
        time.sleep(max(0, start + window - time.monotonic()))
        end, last = self.after_steps()
        return (end - start) / (last - first)

    def victim(self):
        return self.cluster.status()["jobs"][0]["workers"][0]


def delay(run, phases, target, number):
    """How much later the third step after a fault is reported than the pace before the fault promised."""
    name = target or run.victim()
    pace = run.seconds_per_step(2)
    start, first = run.after_steps()
    time.sleep(phases.uniform(0, PHASE_STEPS * pace))
    run.cluster.processes[name].signal(number)
    if name == "coordinator":
        run.cluster.restart(name)
    end, last = run.after_steps(3)
    if name != "coordinator":
        run.cluster.restart(name)
        run.cluster.await_workers(3)
    return Sample(end - start - (last - first) * pace)


def with_kills(run):
    name = run.victim()
    return Sample(run.seconds_per_step(KILL_PERIOD_SECONDS, partial(run.cluster.restart, name)))


def snapshot_rows(job, state, layout):
    with ExitStack() as stack:

        @cache
        def sliced(*flags):
            return stack.enter_context(Training(job, 2, "1h", layout, *flags)).sliced()

        contenders = {"Snapshots": lambda: sliced()(), "None": lambda: sliced("--snapshot-interval", "1h")()}
        yield Row(f"Snapshots of 100 MB of state, {state}", "step", contenders, share=10, targets={"None": 0.97})


def fault_rows(job, state, layout):
    with ExitStack() as stack:
        run, phases = cache(lambda: stack.enter_context(Training(job, 3, HEARTBEAT_SECONDS, layout))), random.Random(0)
        contenders = {
            "A worker killed": lambda: delay(run(), phases, None, signal.SIGKILL),
            "The coordinator killed": lambda: delay(run(), phases, "coordinator", signal.SIGKILL),
            f"A worker frozen, {HEARTBEAT_SECONDS} s timeout": lambda: delay(run(), phases, None, signal.SIGSTOP),
        }
        most = dict(zip(contenders, (1, 1, HEARTBEAT_SECONDS + 1), strict=True))
        yield Row(f"The delay from a fault, {state}", "fault", contenders, ours=len(contenders), most_seconds=most)
        contenders = {"With kills": lambda: with_kills(run()), "Without": lambda: Sample(run().seconds_per_step(5))}
        title = f"A worker killed and restarted every {KILL_PERIOD_SECONDS} s, {state}"
        yield Row(title, "step", contenders, share=0.5, targets={"Without": 0.9})


def rows(folder):
    job = write_inputs(folder)
    for state, sharded in (("replicated", False), ("sharded", True)):
        for group in (snapshot_rows, fault_rows):
            yield from group(job, state, f"--set=options.shard_updates={sharded}")
