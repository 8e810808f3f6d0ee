"""What snapshots and faults cost a job with 100 MB of state, on two workers with a spare."""

import io
import itertools
import signal
import time
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial

import numpy as np
from churn import await_steps
from cluster import Cluster
from jobs import all_reduce, count_lines, program, write_job

from tests.bench.measure import Row, Sample

HEARTBEAT_SECONDS = 1
KILL_PERIOD_SECONDS = 15
WINDOW_SECONDS = 2.4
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
    random = np.random.default_rng(0)
    files = {
        "step.mlir": step,
        "w.npy": random.standard_normal((2048, 4096), np.float32) / 64,
        "x.npy": random.standard_normal((1024, 2048), np.float32),
    }
    args = [
        {"name": "w", "kind": "variable", "from": "w.npy"},
        {"name": ["m", "v"], "kind": "variable", "value": 0},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
    ]
    return write_job(folder, files, replicas=2, steps=10**9, args=args, results=[{"updates": ["w", "m", "v"]}])


class Training:
    def __init__(self, cluster, job, out, *flags):
        self.cluster, self.out = cluster, out
        self.process = cluster.start_run(
            job, out, "--quiet", "--lease", "100ms", "--min-workers", 2, "--max-workers", 2, *flags
        )
        await_steps(self.process, out, 3)

    def next_step(self):
        await_steps(self.process, self.out, 1)
        return time.monotonic(), count_lines(self.out)

    def seconds_per_step(self, window, event=lambda: None):
        start, first = now, last = self.next_step()
        event()
        while now - start < window:
            time.sleep(max(0, start + window - now - 0.1))
            now, last = self.next_step()
        return (now - start) / (last - first)

    def victim(self):
        return self.cluster.status()["jobs"][0]["workers"][0]


@contextmanager
def training(cluster, job, folder, *flags):
    run = Training(cluster, job, folder / f"out-{time.monotonic_ns()}", *flags)
    yield run
    run.process.kill()


def with_snapshots(start, *flags):
    with start(*flags) as run:
        return Sample(run.seconds_per_step(WINDOW_SECONDS))


def pause(run, phases, target, number):
    """From the fault until three more steps are reported. It comes at a different point between snapshots each time."""
    name = target or run.victim()
    time.sleep(next(phases))
    start, _ = run.next_step()
    run.cluster.processes[name].signal(number)
    if name == "coordinator":
        run.cluster.restart(name)
    await_steps(run.process, run.out, 3)
    seconds = time.monotonic() - start
    if name != "coordinator":
        run.cluster.restart(name)
    return Sample(seconds)


def undisturbed(run):
    start, _ = run.next_step()
    await_steps(run.process, run.out, 3)
    return Sample(time.monotonic() - start)


def with_kills(run):
    name = run.victim()
    return Sample(run.seconds_per_step(KILL_PERIOD_SECONDS, partial(run.cluster.restart, name)))


@contextmanager
def quiet_cluster(folder):
    """A Cluster prints its logs as it ends, which is worth it only after a failure."""
    with ExitStack() as stack:
        yield stack.enter_context(Cluster(folder, 3, flags=["--heartbeat-timeout", HEARTBEAT_SECONDS]))
        with redirect_stdout(io.StringIO()):
            stack.close()


def rows(folder):
    job = write_inputs(folder)
    with quiet_cluster(folder) as cluster:
        start = partial(training, cluster, job, folder)
        for state, sharded in (("replicated", False), ("two thirds sharded", True)):
            flags = ["--set", f"options.shard_updates={sharded}"]
            contenders = {
                "Snapshots": partial(with_snapshots, start, *flags),
                "None": partial(with_snapshots, start, *flags, "--snapshot-interval", "1h"),
            }
            yield Row(f"Snapshots of 100 MB of state, {state}, on 2 workers", "step", contenders, share=0.6)
        with start() as run:
            phases = itertools.cycle([0.3, 0.8, 0.55, 1.05, 0.15])
            contenders = {
                "No fault": partial(undisturbed, run),
                "A worker killed": partial(pause, run, phases, None, signal.SIGKILL),
                "The coordinator killed": partial(pause, run, phases, "coordinator", signal.SIGKILL),
                f"A worker frozen, {HEARTBEAT_SECONDS} s timeout": partial(pause, run, phases, None, signal.SIGSTOP),
            }
            yield Row("Three steps after a fault, replay included", "run", contenders, share=0.7)
            contenders = {"With kills": partial(with_kills, run), "Without": lambda: Sample(run.seconds_per_step(4))}
            title = f"A worker killed and restarted every {KILL_PERIOD_SECONDS} s"
            yield Row(title, "step", contenders, share=0.3)
