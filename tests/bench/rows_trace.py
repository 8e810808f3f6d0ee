"""What `--trace` costs. The client, which writes the file, shares two cores with the two workers."""

import json
from functools import partial

from cluster import ROOT, shoal
from jobs import read_lines

from tests.bench.measure import Row, Sample

STEPS = {"mlp": 300, "transformer": 10}


def train(name, folder, *flags):
    settings = "--set", f"steps={STEPS[name]}", "--set", "checkpoint=null"
    job = ROOT / "examples" / name / "job.yaml"
    done = shoal("run", job, "--local", 2, "--pin", "--quiet", "--out", folder, *settings, *flags)
    return Sample(1 / json.loads(done.stdout)["steps_per_second"], sum(read_lines(folder)[-1]["loss"]))


def rows(folder):
    for name in STEPS:
        plain = partial(train, name, folder / name)
        contenders = {"traced": partial(plain, "--trace", folder / "trace.json"), "not traced": plain}
        yield Row(f"examples/{name} with --trace, 2 workers", "step", contenders, tolerance=0)
