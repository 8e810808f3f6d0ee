"""The installed sbatch script, on a real Slurm with three nodes."""

import json
import re
import sys
import time

import pytest
from churn import churning_job
from cluster import Network, shoal, wait_until
from faults import ENDLESS, outputs, undisturbed
from jobs import count_lines

from tests.deploy.slurm import Slurm

NODES = ["n1", "n2", "n3"]


@pytest.fixture(scope="module")
def slurm(as_root, prefix, tmp_path_factory):
    with Network(4) as network, Slurm(tmp_path_factory.mktemp("slurm"), network, prefix / "bin") as slurm:
        slurm.script = prefix / "share/shoal/shoal.sbatch"
        yield slurm


class Batch:
    def __init__(self, slurm, folder, *command, nodes=3, flags=()):
        self.slurm, self.folder = slurm, folder
        line = ["sbatch", "--parsable", f"--nodes={nodes}", *flags, slurm.script, *command]
        self.id = slurm.run(*line, folder=folder).strip()

    @property
    def log(self):
        path = self.folder / f"slurm-{self.id}.out"
        return path.read_text() if path.exists() else ""

    def exit_status(self):
        """None until the job has ended."""
        time.sleep(0.1)
        shown = self.slurm.run("scontrol", "show", "job", self.id)
        if not re.search("JobState=(PENDING|CONFIGURING|RUNNING|COMPLETING)", shown):
            return re.search(r"ExitCode=(\S+)", shown)[1]

    def wait(self, status):
        """It must leave no keys and no process."""
        assert wait_until(self.exit_status, "the job's end") == f"{status}:0", self.log
        assert not list(self.folder.glob(".shoal-*"))
        for name in ("shoal-worker", "shoal-coordinator"):
            wait_until(lambda name=name: not self.slurm.processes("n1", name), f"the end of {name}")

    def wait_until(self, condition, what):
        def check():
            assert not self.exit_status(), self.log
            return condition()

        return wait_until(check, what)

    def await_training(self, nodes):
        """Asks as the job's log says to. Returns the workers."""
        words = self.wait_until(lambda: re.search("shoal (status .*)", self.log), "the address")[1].split()

        def placed():
            status = json.loads(
                shoal(*words, "--json", "--wait", 60, namespace=self.slurm.network.namespaces[0]).stdout
            )
            jobs = [(job["state"], sorted(job["workers"])) for job in status["jobs"]]
            return jobs == [("running", nodes)] and status["workers"]

        workers = self.wait_until(placed, f"the job ran on {nodes}")
        target = count_lines(self.folder / "out") + 50
        self.wait_until(lambda: count_lines(self.folder / "out") > target, "more steps")
        return workers


def test_a_jax_program_gets_the_nodes_and_gives_its_exit_status(slurm, tmp_path):
    folder = tmp_path / "with a space"
    folder.mkdir()
    total = "jax.pmap(lambda x: jax.lax.psum(x, 'i'), 'i')(jax.numpy.arange(4))"
    program = f"import jax; print(jax.default_backend(), {total}); exit(7)"
    batch = Batch(slurm, folder, "exec", "--devices=4", "--min-workers=3", "--", sys.executable, "-c", program)
    batch.wait(7)
    assert "shoal [6 6 6 6]\n" in batch.log


@pytest.mark.parametrize(
    ("command", "variable", "status", "cause"),
    [
        ([], "A=1", 2, "give a command"),
        (["run", "missing.yaml"], "A=1", 2, "missing.yaml"),
        (["run", "job.yaml"], "SHOAL_CACHE_SIZE=much", 2, "SHOAL_CACHE_SIZE takes a size"),
        (["run", "job.yaml"], "SHOAL_GRACE=long", 1, "SHOAL_GRACE takes a time"),
    ],
)
def test_a_mistake_ends_the_job_and_is_named(slurm, tmp_path, command, variable, status, cause):
    churning_job(tmp_path)
    batch = Batch(slurm, tmp_path, *command, nodes=1, flags=[f"--export=ALL,{variable}"])
    batch.wait(status)
    assert cause in batch.log


def test_a_cancelled_job_saves_a_checkpoint(slurm, tmp_path):
    """Preemption and the time limit itself end a job in the same way."""
    job = churning_job(tmp_path, size=256, checkpoint={"every": "10m"})
    batch = Batch(slurm, tmp_path, "run", job, "--out=out", *ENDLESS, nodes=2)
    batch.await_training(NODES[:2])
    slurm.run("scancel", batch.id)
    batch.wait(1)
    assert (tmp_path / f"out/checkpoints/step-{count_lines(tmp_path / 'out'):09}/manifest.json").exists()


def test_a_job_keeps_its_bits_through_crashes_a_time_limit_and_a_lost_node(slurm, tmp_path):
    job, out = churning_job(tmp_path, size=256, checkpoint={"every": "10m"}), tmp_path / "out"
    command = ["run", job, "--out", out, *ENDLESS]
    (tmp_path / "faults").write_text("slow 5ms\n")  # so that an endless job leaves the machine to others
    flags = [f"--export=ALL,SHOAL_FAULT_FILE={tmp_path}/faults"]
    batch = Batch(slurm, tmp_path, *command, flags=flags)
    workers = sorted(batch.await_training(NODES), key=lambda worker: worker["name"])
    assert [worker["domain"] for worker in workers] == NODES
    assert [worker["address"].split(":")[0] for worker in workers] == slurm.network.addresses[1:]

    for node, role in (("n2", "worker"), ("n1", "coordinator")):
        (process,) = slurm.processes(node, f"shoal-{role}")
        process.kill()
        notice = f"the {role} on {node} ended with status 137"
        batch.wait_until(lambda notice=notice: notice in batch.log, notice)
        batch.await_training(NODES)

    slurm.run("scancel", "--batch", "--signal=USR1", batch.id)  # what Slurm sends before the time limit
    batch.wait(1)
    saved = re.search(r"stopped after (\d+) of", batch.log)[1]

    batch = Batch(slurm, tmp_path, *command, flags=flags)
    batch.await_training(NODES)
    assert re.search(rf"checkpoint .*\b{saved}\b", batch.log)
    slurm.power_off("n3")
    slurm.run("scontrol", "update", "NodeName=n3", "State=DOWN", "Reason=test")
    batch.await_training(NODES[:2])
    slurm.run("scancel", "--batch", "--signal=USR1", batch.id)
    batch.wait(1)
    assert outputs(out) == undisturbed(job, out, count_lines(out))
