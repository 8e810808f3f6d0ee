"""A spare is sent the copies of a worker that has fallen quiet. The job must never be the worse for it."""

import signal
from contextlib import ExitStack

import pytest
from churn import await_steps, churning_job
from faults import FaultyCluster, Wire, check_same_bytes, reserved_address
from fleet import resident_bytes

TWO = ("--min-workers", 2, "--max-workers", 2)
SIZE = 1 << 16  # so a copy is 256 KiB


class Scene(ExitStack):
    """A job on w0 and w1. A worker is quiet after 4 s."""

    def __init__(self, folder, out, size=SIZE):
        super().__init__()
        self.job, self.out = churning_job(folder / "job", size=size), out
        self.cluster = self.enter_context(FaultyCluster(folder, 2, flags=("--heartbeat-timeout", "12s")))
        self.run = self.cluster.start_endless(self.job, out, *TWO)
        self.epoch = self.cluster.status()["jobs"][0]["epoch"]

    def add_spare(self, name, *flags):
        count = len(self.cluster.status()["workers"])
        self.cluster.start_worker(name, *flags)
        self.cluster.await_workers(count + 1)

    def add_wired_spare(self, name):
        address = self.enter_context(reserved_address())
        wire = self.enter_context(Wire(address))
        self.add_spare(name, "--listen", address, "--advertise", wire.address)
        return wire

    def signal(self, name, number):
        self.cluster.processes[name].signal(number)

    def used_by(self, name):
        return next(each["memory_used_bytes"] for each in self.cluster.status()["workers"] if each["name"] == name)

    def await_standby(self, name):
        said = self.cluster.processes["coordinator"]
        said.wait_until(
            lambda: f"worker {name} stands by" in said.stderr or " left: no heart" in said.stderr, "a standby"
        )
        assert f"worker {name} stands by" in said.stderr
        self.run.wait_until(lambda: self.used_by(name) >= 4 * SIZE, f"{name} held copies")

    def check_undisturbed(self):
        self.signal("w0", signal.SIGCONT)
        await_steps(self.run, self.out, 100)
        assert self.cluster.status()["jobs"][0]["epoch"] == self.epoch
        check_same_bytes(self.run, self.job, self.out)


@pytest.fixture
def scene(tmp_path, out):
    with Scene(tmp_path, out) as scene:
        yield scene


@pytest.mark.sanitize
def test_the_job_moves_to_the_spare_without_sending_its_copies_again(scene):
    wire = scene.add_wired_spare("spare")
    scene.signal("w0", signal.SIGSTOP)
    scene.run.wait_until(lambda: scene.used_by("spare") >= 5 * 4 * SIZE, "the spare held all five tensors")
    scene.cluster.order("spare", "slow 1h")  # so that no step sends anything
    before = wire.carried
    scene.cluster.kill("w0")
    scene.cluster.await_placement(scene.run, "spare", "w1")
    assert wire.carried - before < 4 * SIZE
    scene.cluster.kill("spare")
    scene.add_spare("last")
    check_same_bytes(scene.run, scene.job, scene.out)


@pytest.mark.sanitize
def test_a_spare_that_dies_in_mid_copy_is_replaced_and_the_job_never_knows(scene):
    wire = scene.add_wired_spare("spare")
    scene.add_spare("other", "--domain", "w0")  # second choice, since it may fail with w0
    wire.rate, before = 100_000, wire.carried
    scene.signal("w0", signal.SIGSTOP)
    scene.run.wait_until(lambda: wire.carried > before + 30_000, "a copy was on the way")
    scene.cluster.kill("spare")
    scene.await_standby("other")
    scene.signal("w0", signal.SIGCONT)
    scene.run.wait_until(lambda: not scene.used_by("other"), "the spare was dismissed")
    scene.check_undisturbed()


def test_a_spare_in_another_domain_comes_first_and_drains_without_moving_the_job(scene):
    scene.add_spare("near", "--domain", "w0")
    scene.add_spare("far")
    scene.signal("w0", signal.SIGSTOP)
    scene.await_standby("far")
    assert "near stands by" not in scene.cluster.processes["coordinator"].stderr
    scene.signal("far", signal.SIGTERM)
    scene.cluster.processes["far"].wait()
    scene.check_undisturbed()


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_the_spare_readies_the_memory_of_a_step_before_it_takes_one(tmp_path, out, fault):
    tensor_bytes = 8 << 20
    with Scene(tmp_path, out, size=tensor_bytes // 4) as scene:
        scene.add_spare("spare")
        scene.cluster.order("spare", "slow 1h")
        scene.run.wait_until(lambda: scene.used_by("w0") >= 8 * tensor_bytes, "w0 was past a snapshot")
        await_steps(scene.run, out)
        pid = scene.cluster.processes["spare"].pid
        idle = resident_bytes(pid)
        scene.signal("w0", fault)
        scene.run.wait_until(lambda: resident_bytes(pid) > idle + 8 * tensor_bytes, "the spare was warm")
        assert scene.used_by("spare") < 6 * tensor_bytes  # its five copies
        if fault == signal.SIGSTOP:
            scene.signal("w0", signal.SIGCONT)
            scene.run.wait_until(lambda: resident_bytes(pid) < idle + tensor_bytes, "the spare had shrunk")
            assert scene.cluster.status()["jobs"][0]["epoch"] == scene.epoch
        else:
            scene.cluster.kill("w0")
            scene.cluster.kill("spare")


def test_another_jobs_backup_does_not_stand_by(scene, tmp_path):
    scene.add_spare("lone")
    scene.add_spare("backup")
    other = churning_job(tmp_path / "other", name="other", copies=4)
    scene.cluster.start_endless(other, tmp_path / "other-out", "--max-workers", 1, name="other")
    scene.add_spare("free", "--domain", "w0")
    scene.signal("w0", signal.SIGSTOP)
    scene.await_standby("free")
