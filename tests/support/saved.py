"""Where runs leave their checkpoints, and looking at those."""

import json

from cluster import Cluster


def sharing_cluster(tmp_path_factory, kind=Cluster):
    """Two workers, whose --data-dir is `data` in the cluster's folder."""
    folder = tmp_path_factory.mktemp("sharing")
    (folder / "data").mkdir()
    return kind(folder, 2, worker_flags=["--data-dir", folder / "data"])


def whole_steps(folder):
    return sorted(int(path.parent.name.removeprefix("step-")) for path in folder.glob("step-*/manifest.json"))


def manifest_of(folder, step):
    return json.loads((folder / f"step-{step:09}" / "manifest.json").read_text())


def tree(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def await_checkpoint(run, folder, after=0):
    run.wait_until(lambda: max(whole_steps(folder), default=0) > after, "there was a checkpoint")
