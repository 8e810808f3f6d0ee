"""A contender's side of the training benchmark. It needs only NumPy and safetensors, so any Python can import it."""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from safetensors.numpy import load_file


def read_workload(folder):
    """Its facts, with `weights` in order, and `batches`: each step's arrays, for all workers."""
    folder = Path(folder)
    facts = SimpleNamespace(**json.loads((folder / "workload.json").read_text()))
    weights = load_file(folder / "init.safetensors")
    facts.weights = [weights[f"w{index}"] for index in range(len(weights))]
    data = [np.load(folder / name) for name in facts.data]
    rows = facts.workers * facts.batch
    facts.batches = [[array[start : start + rows] for array in data] for start in range(0, len(data[0]), rows)]
    return facts


def serve(step, finish):
    """Takes a turn for each line of input, and is idle in between. Training goes on from turn to turn.

    `step(number)` starts a step and returns its loss. `finish()` waits for all that were started.
    """
    done = 0
    for line in sys.stdin:
        count = int(line)
        start = time.perf_counter()
        losses = [step(number) for number in range(done, done + count)]
        finish()
        seconds = time.perf_counter() - start
        done += count
        print(json.dumps({"seconds": seconds / count, "losses": [float(loss) for loss in losses]}), flush=True)
