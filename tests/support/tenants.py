"""A cluster with two users. Ann's job runs throughout, on two of three workers, and must never notice Bob."""

import contextlib

from churn import await_steps, churning_job
from cluster import shoal
from faults import FaultyCluster, check_same_bytes
from peer import Job, Peer


class SharedCluster(FaultyCluster):
    def __init__(self, folder, workers):
        (folder / "data").mkdir()
        flags = {
            "flags": ["--heartbeat-timeout", "10m", "--shortcuts"],
            "worker_flags": ["--data-dir", folder / "data"],
        }
        super().__init__(folder, workers, **flags)

    def add_key(self, name, *flags):
        shoal("keys", "add", name, self.keys / name, "--keys", self.keys, *flags)

    def as_user(self, name):
        return ["--coordinator", self.address, "--keys", self.keys / name]

    def peer(self, name):
        return Peer(self.address, self.keys / name)

    def job(self, name, secret=None):
        return Job(self.address, self.keys / name, secret)

    def anns_job(self):
        (job,) = (job for job in self.status()["jobs"] if job["user"] == "ann")
        return job

    @contextlib.contextmanager
    def leaving_ann_alone(self):
        before = self.anns_job()
        yield self
        await_steps(self.processes["ann"], self.folder / "out", 3)
        after = self.anns_job()
        assert (after["state"], after["epoch"], after["workers"]) == ("running", before["epoch"], before["workers"])
        assert [worker["state"] in ("idle", "assigned", "busy") for worker in self.status()["workers"]] == [True] * 3


@contextlib.contextmanager
def while_ann_trains(folder):
    """At the end her results must be those of a run on a cluster of its own."""
    with SharedCluster(folder, workers=3) as cluster:
        for name in ("ann", "bob"):
            cluster.add_key(name)
        job, out = churning_job(folder / "job", name="anns-secret-model"), folder / "out"
        run = cluster.start_endless(job, out, "--max-workers", 2, "--keys", cluster.keys / "ann", name="ann")
        for name in cluster.anns_job()["workers"]:
            cluster.order(name, "slow 10ms")
        yield cluster
        check_same_bytes(run, job, out)
