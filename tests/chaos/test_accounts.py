"""Only the client's and the workers' accounts can read what holds tensors. The users are numbers, not accounts."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from churn import await_steps, churning_job
from cluster import BUILD, Cluster, shoal
from faults import ENDLESS, outputs, undisturbed
from jobs import count_lines
from saved import await_checkpoint, whole_steps

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")
CLIENT, WORKER, SECOND_WORKER, STRANGER = range(61001, 61005)
GROUP = 61000  # of all of them


def as_user(user):
    return ["setpriv", f"--reuid={user}", f"--regid={GROUP}", "--clear-groups"]


def can_read(user, path):
    return subprocess.run([*as_user(user), "cat", path], capture_output=True).returncode == 0


class Site:
    """A folder that every user can reach, with the programs, a job, and room for the rest."""

    def __init__(self, folder):
        self.folder, self.data, self.out = folder, folder / "data", folder / "runs" / "out"
        shutil.copytree(BUILD / "bin", folder / "bin")
        self.job = churning_job(folder / "job", steps=40, record=0, checkpoint={"every": 20})
        self.data.mkdir()
        self.out.parent.mkdir()
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        for shared in (self.data, self.out.parent):
            shared.chmod(0o1777)

    def launcher(self, user, umask):
        return [*as_user(user), "sh", "-c", f'umask {umask:03o}; exec "$0" "$@"', self.folder / "bin" / "shoal"]

    def keys_for(self, cluster, role, user):
        keys = shutil.copytree(cluster.keys / role, self.folder / f"keys-{role}-{user}", dirs_exist_ok=True)
        subprocess.run(["chown", "-R", str(user), keys], check=True)
        return ["--coordinator", cluster.address, "--keys", keys]

    def start_worker(self, cluster, name, user, umask=0):
        flags = [*self.keys_for(cluster, "worker", user), "--name", name, "--domain", name, "--data-dir", self.data]
        cluster.start(name, "worker", *flags, "--threads", 1, launcher=self.launcher(user, umask))
        cluster.await_workers(sum(process.words[0] == "worker" for process in cluster.processes.values()))

    def run_words(self, cluster, *flags):
        return ["run", self.job, *self.keys_for(cluster, "client", CLIENT), "--out", self.out, *flags]

    def run(self, cluster, *flags, umask=0):
        return shoal(*self.run_words(cluster, *flags), launcher=self.launcher(CLIENT, umask)).stderr

    def check_readers(self, folder, *users):
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert files
        for user in (CLIENT, WORKER, SECOND_WORKER, STRANGER):
            assert [path for path in files if can_read(user, path) != (user in users)] == [], user


@pytest.fixture
def site():
    with tempfile.TemporaryDirectory() as folder:
        yield Site(Path(folder))


def owners(folder):
    return {path.stat().st_uid for path in folder.rglob("*.safetensors")}


@pytest.mark.parametrize("umask", [0, 0o077])
def test_a_client_and_workers_with_other_accounts_share_checkpoints_with_nobody_else(site, tmp_path, umask):
    with Cluster(tmp_path) as cluster:
        site.start_worker(cluster, "w0", WORKER, umask)
        site.start_worker(cluster, "w1", SECOND_WORKER, umask)
        site.run(cluster, "--data-dir", site.data, umask=umask)
        assert "going on from" in site.run(cluster, "--data-dir", site.data, "--set", "steps=80", umask=umask)
        words = ["run", site.job, *site.keys_for(cluster, "client", STRANGER), "--data-dir", site.data]
        done = shoal(
            *words, "--out", site.out.with_name("strangers"), launcher=site.launcher(STRANGER, umask), status=1
        )
        assert "Permission denied" in done.stderr and "choose another `name`" in done.stderr
    assert whole_steps(site.data / "churn") == [40, 60, 80] and owners(site.data) == {WORKER, SECOND_WORKER}
    site.check_readers(site.data, CLIENT, WORKER, SECOND_WORKER)
    site.check_readers(site.out, CLIENT)
    assert (site.out / "step-0.recording").exists() and outputs(site.out) == undisturbed(site.job, site.out, 80)


@pytest.mark.parametrize("shared", [False, True])
def test_one_account_keeps_everything_to_itself(site, tmp_path, shared):
    with Cluster(tmp_path) as cluster:
        site.start_worker(cluster, "w0", CLIENT)
        site.run(cluster, *(["--data-dir", site.data] if shared else []))
    folder = site.data / "churn" if shared else site.out / "checkpoints"
    site.check_readers(site.out, CLIENT)
    site.check_readers(folder, CLIENT)
    assert {path.stat().st_mode & 0o777 for path in folder.glob("step-*/*")} == {0o600}


@pytest.mark.parametrize("joiner", [WORKER, 0], ids=["user", "root"])
def test_a_joiner_with_a_new_account_is_let_in_and_no_checkpoint_is_unreadable(site, tmp_path, joiner):
    folder = site.data / "churn"
    with Cluster(tmp_path) as cluster:
        site.start_worker(cluster, "w0", CLIENT)
        words = site.run_words(
            cluster, "--data-dir", site.data, *ENDLESS, "--set", "checkpoint={every: 50, keep: 1000}"
        )
        run = cluster.start("run", *words, launcher=site.launcher(CLIENT, 0o077))
        await_steps(run, site.out)
        site.start_worker(cluster, "w1", joiner, 0o077)
        run.wait_until(lambda: joiner in owners(folder), "the joiner wrote a file")
        await_checkpoint(run, folder, after=count_lines(site.out))
        run.signal(signal.SIGTERM)
        run.wait(status=1)
    assert "was not saved" not in run.stderr
    subprocess.run([*as_user(CLIENT), "cat", *folder.glob("step-*/*")], stdout=subprocess.DEVNULL, check=True)
    site.check_readers(sorted(folder.glob("step-*"))[-1], CLIENT, joiner)


def test_without_access_control_lists_the_client_writes_the_files(site, tmp_path):
    if subprocess.run(["mount", "-t", "ramfs", "-o", "mode=1777", "ramfs", site.data], capture_output=True).returncode:
        pytest.skip("this machine does not let a file system be mounted")
    try:
        with Cluster(tmp_path) as cluster:
            site.start_worker(cluster, "w0", WORKER)
            assert site.run(cluster, "--data-dir", site.data).count("so this client writes the checkpoints") == 1
        assert whole_steps(site.data / "churn") == [20, 40]
        site.check_readers(site.data, CLIENT)
    finally:
        subprocess.run(["umount", site.data], check=True)
