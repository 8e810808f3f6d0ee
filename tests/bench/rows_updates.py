"""The training benchmark's step with its update sharded across replicas, and repeated on each worker."""

import json
from functools import partial

from cluster import shoal
from jobs import read_lines

from tests.bench.measure import Row, Sample
from tests.bench.rows_train import PATIENCE, write_inputs

STEPS = 80


def train(job, replicas, sharded):
    out = job.parent / "out"
    settings = [f"steps={STEPS}", f"replicas={replicas}", f"options.shard_updates={sharded}"]
    flags = ["--local", 2, "--threads", 1, "--pin", *(word for one in settings for word in ("--set", one))]
    done = shoal("run", job, "--out", out, *flags, timeout=PATIENCE)
    return Sample(1 / json.loads(done.stdout)["steps_per_second"], read_lines(out)[-1]["loss"][0])


def rows(folder):
    job = write_inputs(folder)
    for replicas in (2, 4):
        contenders = {"Sharded": partial(train, job, replicas, "true"), "Whole": partial(train, job, replicas, "false")}
        yield Row(f"The weight update of an MLP with AdamW, {replicas} replicas on 2 workers", "step", contenders, 0)
