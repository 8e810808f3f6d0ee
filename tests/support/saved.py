"""Looking at the checkpoints that a run has left."""

import json


def whole_steps(folder):
    return sorted(int(path.parent.name.removeprefix("step-")) for path in folder.glob("step-*/manifest.json"))


def manifest_of(folder, step):
    return json.loads((folder / f"step-{step:09}" / "manifest.json").read_text())


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def await_checkpoint(run, folder, after=0):
    run.wait_until(lambda: max(whole_steps(folder), default=0) > after, "there was a checkpoint")
