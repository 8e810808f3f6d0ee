"""A contender's side of the training benchmark. It needs only NumPy and safetensors, so any Python can import it."""

import itertools
import json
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


def train(step, out):
    """Without end. `step(number)` starts a step and returns its loss, which is read once the next step is queued."""
    with open(Path(out, "results.jsonl"), "w") as results:

        def report(loss):
            print(json.dumps({"loss": [float(loss)]}), file=results, flush=True)

        report(step(0))  # at once, for the time to the first step
        for loss, _ in itertools.pairwise(map(step, itertools.count(1))):
            report(loss)
