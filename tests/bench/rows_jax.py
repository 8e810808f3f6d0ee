"""The distilgpt2 example, unchanged, on two workers and on two devices of JAX's CPU back end."""

import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise

from cluster import ROOT, command_line, environment

from tests.bench.measure import Row, Sample

EXAMPLE = [sys.executable, ROOT / "examples/jax/distilgpt2.py", "--steps", "6"]


def fine_tune(command, variables=None):
    """A step's time is that between two lines of output, which leaves out loading and compiling."""
    with subprocess.Popen(command, env=environment(variables), stdout=subprocess.PIPE, text=True) as process:
        steps = [(time.monotonic(), float(line.split()[-1])) for line in process.stdout if line.startswith("step")]
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    return Sample(statistics.median(after - before for (before, _), (after, _) in pairwise(steps)), steps[-1][1])


def rows(_folder):
    contenders = {
        "Shoal": partial(fine_tune, command_line(["exec", "--local", 2, "--", *EXAMPLE])),
        "JAX in one process": partial(fine_tune, EXAMPLE, {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}),
    }
    yield Row("Fine-tuning distilgpt2 through JAX, two devices", "step", contenders, tolerance=1e-2)
