"""`shoal keys`, and what a running cluster does when its keys change."""

import json
import os
import re
import shutil
import stat
import subprocess

import pytest
from churn import await_steps, churning_job
from cluster import Cluster, shoal
from faults import await_notice, check_same_bytes, reserved_address
from peer import ACCEPTED, Link, Peer, await_hang_up
from tenants import SharedCluster


def listed(keys, *flags, **options):
    done = shoal("keys", "list", "--keys", keys, "--json", *flags, **options)
    return [(key["role"], key["name"]) for key in json.loads(done.stdout)]


def test_keys_are_added_listed_and_revoked(tmp_path):
    keys = tmp_path / "keys"
    shoal("keygen", keys, umask=0)
    for name, flags in {"ann": [], "root": ["--role", "operator"], "rack-2": ["--role", "worker"]}.items():
        shoal("keys", "add", name, tmp_path / name, "--keys", keys, *flags, umask=0)
    workers = [("worker", "default"), ("worker", "rack-2")]
    assert listed(keys) == [*workers, ("client", "ann"), ("operator", "default"), ("operator", "root")]
    assert listed(keys / "coordinator", "--role", "worker") == workers
    table = [line.split() for line in shoal("keys", "list", "--keys", keys).stdout.splitlines()]
    assert table[3][:2] == ["ann", "client"] and table[3][2] in (keys / "coordinator/client.ann.pub").read_text()

    secrets = list(tmp_path.rglob("secret.key"))
    assert len(secrets) == 6
    assert {(stat.S_IMODE(s.stat().st_mode), stat.S_IMODE(s.parent.stat().st_mode)) for s in secrets} == {
        (0o600, 0o700)
    }
    assert sorted(path.name for path in (tmp_path / "ann").iterdir()) == ["coordinator.pub", "secret.key"]

    shoal("keys", "revoke", "ann", "rack-2", "ann", "--keys", keys)
    shoal("keys", "revoke", "default", "--role", "worker", "--keys", keys)
    assert listed(keys) == [("operator", "default"), ("operator", "root")]


@pytest.mark.sanitize
def test_a_bad_request_names_its_cause_and_changes_nothing(tmp_path):
    shoal("keygen", "keys", cwd=tmp_path)
    shoal("keys", "add", "ann", "ann", "--keys", "keys", cwd=tmp_path)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    for words, message in [
        (["add", "ann", "other"], "a key is already here"),
        (["add", "ann", "other", "--role", "operator"], "a key is already here"),
        (["add", "bob", "ann"], "a key is already here"),
        (["add", "../bob", "bob"], "letters, digits"),
        (["add", "bob", ""], "is empty"),
        (["add", "bob"], "add NAME FOLDER"),
        (["add", "bob", "bob", "--role", "coordinator"], "client, operator or worker"),
        (["add", "bob", "bob", "--keys", "ann"], "a client's secret key, not a coordinator's"),
        (["revoke", "ann", "bob"], 'there is no key "bob"'),
        (["revoke", "ann", "--role", "worker"], 'there is no worker key "ann"'),
        (["revoke", "default"], "say which with --role"),
        (["remove", "ann"], "revoke NAME"),
    ]:
        assert message in shoal("keys", "--keys", "keys", *words, cwd=tmp_path, status=2).stderr
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("role", "words"),
    [
        ("coordinator", "coordinator --listen 127.0.0.1:0"),
        ("coordinator", "keys list"),
        ("worker", "worker --coordinator {address}"),
        ("client", "status --coordinator {address}"),
        ("client", "exec --coordinator {address} -- true"),
    ],
)
def test_a_secret_that_all_can_read_is_refused_with_the_command_that_mends_it(tmp_path, role, words):
    keys = tmp_path / "Ann's keys"
    shoal("keygen", keys)
    with reserved_address() as address:
        for mode in (0o644, 0o602):
            (keys / role / "secret.key").chmod(mode)
            command, *rest = words.format(address=address).split()
            said = shoal(command, "--keys", keys, *rest, status=2).stderr
            assert f"{role}/secret.key: this secret is open to every user of this host (mode {mode:04o})" in said
            subprocess.run(re.search(r"run: (chmod .*') \(", said)[1], shell=True, check=True)
            assert stat.S_IMODE((keys / role / "secret.key").stat().st_mode) == mode & 0o770


def test_a_secret_that_only_a_group_can_read_is_accepted(tmp_path):
    """As Kubernetes mounts one."""
    with Cluster(tmp_path) as cluster:
        for secret in cluster.keys.rglob("secret.key"):
            secret.chmod(0o440)
        cluster.restart("coordinator")
        cluster.start_worker("w0")
        cluster.await_workers(1)


@pytest.mark.sanitize
def test_a_damaged_key_is_named_and_can_be_revoked(tmp_path):
    shoal("keygen", tmp_path)
    (tmp_path / "coordinator/client.torn.pub").write_text("shoal-key 1\nrole client\npublic 12")
    assert listed(tmp_path, status=2) == [("worker", "default"), ("operator", "default")]
    assert "client.torn.pub: the key is not 64" in shoal("keys", "list", "--keys", tmp_path, status=2).stderr
    shoal("keys", "revoke", "torn", "--keys", tmp_path)
    assert len(listed(tmp_path)) == 2


@pytest.mark.sanitize
def test_a_revoked_user_loses_the_job_and_every_link(tmp_path):
    with SharedCluster(tmp_path, workers=2) as cluster:
        cluster.add_key("bob")
        with cluster.job("bob") as job, cluster.peer("bob") as busy:
            shortcut = busy.take_shortcut()
            workers = job.open(devices=2, max_workers=2).placement["peers"]
            job.open(devices=2, copies=2, lease_ns=10**13)
            links = [job.link(worker) for worker in workers]  # one worker computes, and the other keeps a copy
            assert [link.verdict for link in links] == [ACCEPTED] * 2
            shoal("keys", "revoke", "bob", "--keys", cluster.keys)
            assert job.await_goodbye() == 'the client key "bob" was revoked'
            for link in [*links, shortcut]:
                await_hang_up(link.socket)
            assert cluster.status()["jobs"] == []
            job.await_hang_up()
        assert "the key was revoked" in shoal("status", *cluster.as_user("bob"), status=1).stderr


@pytest.mark.parametrize("absence", ["client", "coordinator"])
def test_no_link_outlives_its_session(tmp_path, absence):
    """Otherwise a key that is revoked during the absence would keep its links."""
    with SharedCluster(tmp_path, workers=2) as cluster, cluster.job("client") as job:
        workers = job.open(devices=2, max_workers=2).placement["peers"]
        job.open(devices=2, copies=2, lease_ns=10**13)
        links = [job.link(worker) for worker in workers]
        assert [link.verdict for link in links] == [ACCEPTED] * 2
        job.goodbye = "left"
        if absence == "client":
            job.send_frame(b"\xc1")
        else:
            cluster.restart("coordinator")
        for link in links:
            await_hang_up(link.socket)
        assert [entry["state"] for entry in cluster.status()["jobs"]] == ["detached"]


def test_a_job_outlives_a_revoked_worker_but_not_its_own_key(tmp_path):
    job = churning_job(tmp_path / "job")
    with SharedCluster(tmp_path, workers=2) as cluster:
        cluster.add_key("spare", "--role", "worker")
        cluster.add_key("bob")
        spare = cluster.start_worker("spare", "--keys", cluster.keys / "spare")
        cluster.await_workers(3)
        run = cluster.start_endless(job, tmp_path / "out")
        cluster.await_placement(run, "spare", "w0", "w1")
        shoal("keys", "revoke", "spare", "--keys", cluster.keys)
        spare.wait(status=1)
        assert 'the worker key "spare" was revoked' in spare.stderr
        cluster.await_placement(run, "w0", "w1")
        check_same_bytes(run, job, tmp_path / "out")

        run = cluster.start_endless(job, tmp_path / "bobs", "--keys", cluster.keys / "bob")
        shoal("keys", "revoke", "bob", "--keys", cluster.keys)
        run.wait(status=1)
        assert "revoked" in run.stderr


def test_every_job_gets_new_secrets_when_a_drained_workers_key_is_revoked(tmp_path):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with SharedCluster(tmp_path, workers=3) as cluster, cluster.job("client") as other:
        cluster.add_key("rack", "--role", "worker")
        leaver = cluster.start_worker("leaver", "--keys", cluster.keys / "rack")
        cluster.await_workers(4)
        run = cluster.start_endless(job, out, "--max-workers", 4)
        cluster.await_placement(run, "leaver", "w0", "w1", "w2")
        shoal("drain", "leaver", *cluster.flags)
        leaver.wait()
        link = other.open().link()
        await_steps(run, out, 3)
        link.deliver(1, b"x")

        shoal("keys", "revoke", "rack", "--keys", cluster.keys)
        assert "revoked" in other.expect("restart")["reason"]
        await_hang_up(link.socket)  # though this client has yet to open a new epoch
        old_secret = other.placement["link_secret"]
        assert other.open().placement["link_secret"] != old_secret
        assert (
            Link(other.worker["address"], old_secret, other.id, other.epoch, other.worker["node"]).verdict != ACCEPTED
        )
        assert other.link().verdict == ACCEPTED
        await_notice(cluster.processes["coordinator"], "recovers: a worker's key was revoked")
        assert cluster.processes["coordinator"].stderr.count("recovers: a worker's key was revoked") == 2
        check_same_bytes(run, job, out)


class SecretMount:
    """A folder as a kubelet keeps one: each file is a link through ..data, and an update swaps that link."""

    def __init__(self, path):
        self.path, self.updates = path, 0
        path.mkdir()

    def update(self, source):
        self.updates += 1
        shutil.copytree(source, self.path / f"..{self.updates}")
        (self.path / "..data_tmp").symlink_to(f"..{self.updates}")
        (self.path / "..data_tmp").rename(self.path / "..data")
        wanted, present = set(os.listdir(source)), {name for name in os.listdir(self.path) if name[:2] != ".."}
        for name in wanted - present:
            (self.path / name).symlink_to(f"..data/{name}")
        for name in present - wanted:
            (self.path / name).unlink()
        if self.updates > 1:
            shutil.rmtree(self.path / f"..{self.updates - 1}")


def test_keys_change_through_a_mounted_secret(tmp_path):
    with Cluster(tmp_path, flags=["--heartbeat-timeout", "10m"]) as cluster:
        master, mount = tmp_path / "master", SecretMount(cluster.keys / "mount")
        (cluster.keys / "coordinator").rename(master)
        mount.update(master)
        (cluster.keys / "coordinator").symlink_to("mount")
        cluster.restart("coordinator")
        cluster.start_worker("w0")
        run = cluster.start_run(churning_job(tmp_path / "job", steps=10**9), tmp_path / "out", "--quiet")
        await_steps(run, tmp_path / "out")

        shoal("keys", "add", "ann", tmp_path / "ann", "--role", "operator", "--keys", master)
        mount.update(master)
        with Peer(cluster.address, tmp_path / "ann") as ann:
            assert ann.status()["jobs"][0]["name"] == "churn"
            listing = master / "client.ann.pub"
            listing.write_text(listing.read_text().replace("rights operator\n", ""))
            mount.update(master)
            assert "rights have changed" in ann.await_goodbye()
        with Peer(cluster.address, tmp_path / "ann") as ann:
            assert "name" not in ann.status()["jobs"][0]
            shoal("keys", "revoke", "ann", "--keys", master)
            mount.update(master)
            assert "revoked" in ann.await_goodbye()
        await_steps(run, tmp_path / "out")
        assert [job["epoch"] for job in cluster.status()["jobs"]] == [1]
        run.kill()
