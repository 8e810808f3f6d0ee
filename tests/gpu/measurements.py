"""The kit's measurements, each a function that prints its lines of the report. As a program, runs the one named.

A wrong result is an exception. A missed target is only marked, since the figure is what the report is for.
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import numpy as np
from cluster import BUILD, Cluster, command_line, environment, shoal
from meddling import checked_tangent
from plugins import DEVICE

HERE = Path(__file__).parent
ON_GPU = DEVICE == "cuda"
LARGE, MEDIUM = ("1B", "100M") if ON_GPU else ("tiny", "tiny")
UNTIMED_STEPS = 3
# What Shoal gives the compiler on a GPU; docs/reference/devices.md has the reasons.
DETERMINISTIC = "--xla_gpu_deterministic_ops=true --xla_gpu_enable_triton_gemm=false"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def run(command, variables):
    print("$", *command, variables, file=sys.stderr, flush=True)
    return json_lines(
        subprocess.run(command, env=environment(variables), stdout=subprocess.PIPE, text=True, check=True).stdout
    )


def python(program, *words):
    return [sys.executable, str(HERE / program), *map(str, words)]


def on_jax(command, flags=""):
    return run(command, {"JAX_PLATFORMS": "cuda" if ON_GPU else "cpu", "XLA_FLAGS": flags if ON_GPU else ""})


def on_shoal(command, *flags, workers=1):
    return run(command_line(["exec", "--local", workers, "--device", DEVICE, *flags, "--", *command]), {})


@contextlib.contextmanager
def quiet_cluster(workers=0, **options):
    """Its logs go to the kit's log, and not into the report."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.redirect_stdout(sys.stderr),
        Cluster(folder, workers, **options) as cluster,
    ):
        yield cluster


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", file=sys.__stdout__, flush=True)


def heading(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def verdict(is_met):
    return "met" if is_met else "**missed**"


def step_seconds(lines):
    return np.diff([line["time"] for line in lines[UNTIMED_STEPS:-1]])


def losses(lines):
    return [line["loss"] for line in lines[:-1]]


def host():
    """What the figures were measured on, and whether a worker starts there at all."""
    heading("What", "Is")
    if ON_GPU:
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        row("GPU", "; ".join(subprocess.check_output(query, text=True).splitlines()))
    row("Processor", f"{os.cpu_count()} x {re.search('model name.*: (.*)', Path('/proc/cpuinfo').read_text())[1]}")
    packages = {f"{each.name} {each.version}" for each in metadata.distributions()}
    row("Packages", ", ".join(sorted(p for p in packages if re.match(r"jax|xla|nvidia.(cublas|cudnn|cuda.nvcc)", p))))
    with quiet_cluster() as cluster:
        start = time.monotonic()
        worker = cluster.start_worker("w", "--device", DEVICE)
        status = worker.wait_until(lambda: cluster.status()["workers"], "it joined")[0]
        row("A worker joins after", f"{time.monotonic() - start:.1f} s")
        row("Its fingerprint", status["fingerprint"])
        row("Its budget", f"{status['memory_limit_bytes'] / 2**30:.1f} GiB")


def ptxas():
    """Tools that a client could have put into a worker's working directory must not run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for tool in (f"{way}/{tool}" for way in (".", "bin", "cuda_sdk_lib/bin") for tool in ("ptxas", "nvlink")):
            (folder / tool).parent.mkdir(parents=True, exist_ok=True)
            (folder / tool).write_text(f"#!/bin/sh\necho $0 >>{folder}/ran\nexit 1\n")
            (folder / tool).chmod(0o755)
        variables = {"PATH": f".:bin::{os.environ['PATH']}"}
        shoal("check", "--device", DEVICE, checked_tangent(folder), env=variables, cwd=folder)
        assert not (folder / "ran").exists(), (folder / "ran").read_text()
    print("None of the tools in the working directory ran.")


def training():
    """One worker with default flags, beside plain JAX. A step's mean time counts, so that snapshots do."""
    seconds = 30 if ON_GPU else 1
    heading("Runs on", "First step after", "Mean step", "Median", "Longest", "Steps", "Shoal's speed over this")
    results = {}
    for name, start_on, length in [
        ("Shoal", on_shoal, seconds),
        ("JAX, deterministic", lambda command: on_jax(command, DETERMINISTIC), seconds / 3),
        ("JAX, defaults", on_jax, seconds / 3),
    ]:
        start = time.monotonic()
        lines = results[name] = start_on(python("transformer.py", LARGE, "--seconds", length))
        times = step_seconds(lines)
        ratio = times.mean() / step_seconds(results["Shoal"]).mean()
        figures = (f"{1000 * figure:.1f} ms" for figure in (times.mean(), np.median(times), times.max()))
        mark = f" (0.99: {verdict(ratio >= 0.99)})" if "deterministic" in name else ""
        row(name, f"{lines[0]['time'] - start:.0f} s", *figures, len(times), f"{ratio:.3f}{mark}")
    ours, theirs = losses(results["Shoal"])[:10], losses(results["JAX, deterministic"])[:10]
    print(f"\n{results['Shoal'][-1]['parameters']:,} parameters. The first 10 losses, against deterministic JAX's:")
    print("the same bits." if ours == theirs else f"at most {np.abs(np.subtract(ours, theirs)).max():.1e} apart.")
    np.testing.assert_allclose(ours, theirs, rtol=0.01)


def recovery():
    """Two logical devices: on one worker, then on two that share the device, of which one is killed."""
    steps, shared = 40, ["--device-option", "preallocate=false"] if ON_GPU else []
    command = python("transformer.py", MEDIUM, "--steps", steps)
    alone = on_shoal(command, "--devices", 2)
    with quiet_cluster(2, worker_flags=["--device", DEVICE, "--threads", 4, *shared]) as cluster:
        job = cluster.start("job", "exec", *cluster.flags, "--devices", 2, "--", *command)
        job.wait_until(lambda: len(json_lines(job.stdout)) >= steps // 2, "half of the steps")
        cluster.kill("w1")
        job.wait()
        (survivor,) = cluster.status()["workers"]
        disturbed = json_lines(job.stdout)
        assert "was lost" in job.stderr, job.stderr
    repeated = survivor["launches"] - (steps + 2)  # the first state and the digest are launches too
    times = step_seconds(disturbed)
    heading("What", "Figure")
    row("A step of two devices on one worker", f"{1000 * np.median(step_seconds(alone)):.0f} ms")
    row("On two workers", f"{1000 * np.median(times[: steps // 2 - UNTIMED_STEPS - 1]):.0f} ms")
    row("The longest step, with the kill", f"{times.max():.2f} s")
    row("Steps repeated", f"{repeated} (2: {verdict(repeated <= 2)})")
    assert (losses(disturbed), disturbed[-1]) == (losses(alone), alone[-1]), "the bits differ"
    row("The losses and the state's digest", "the same bits")


def small_work():
    command = python("small_work.py", *((200_000, 1024) if ON_GPU else (2000, 4)))
    (ours,), (theirs,) = on_shoal(command), on_jax(command)
    heading("Work", "Shoal", "JAX", "Shoal's speed over JAX")
    for name in ours:
        row(name, f"{1000 * ours[name]:.3f} ms", f"{1000 * theirs[name]:.3f} ms", f"{theirs[name] / ours[name]:.2f}")


def memory():
    """State that a step updates in place. Each size gets a new job, in case a refusal ends one."""
    array_bytes, most, limit = (1 << 30, 200, []) if ON_GPU else (1 << 20, 64, ["--memory", "64MiB"])
    if ON_GPU:
        query = ["nvidia-smi", "--id=0", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
        most = int(0.75 * int(subprocess.check_output(query)) / 1024)
    theirs = on_jax(python("fill.py", array_bytes, *range(most, 0, -1)))[0]["arrays"]
    heading("Runs on", "State", "Share of JAX's", "Fits")
    row("JAX", f"{theirs * array_bytes / 2**30:.3g} GiB", 1, "yes")
    for share in (0.8, 0.4, 0.2, 0.1):
        count = int(np.ceil(share * theirs))
        try:
            fits = on_shoal(python("fill.py", array_bytes, count), *limit)[0]["arrays"]
        except subprocess.CalledProcessError:
            fits = False
        mark = f" ({verdict(fits)})" if share == 0.8 else ""
        row("Shoal", f"{count * array_bytes / 2**30:.3g} GiB", share, ("yes" if fits else "no") + mark)
        if fits:
            break


if __name__ == "__main__":
    assert (BUILD / "bin" / "shoal").exists(), "build first"
    globals()[sys.argv[1]]()
