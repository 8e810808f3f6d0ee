"""The installed units: judged by systemd-analyze, and their commands run as they stand, though not by systemd."""

import re
import shlex
import signal
import subprocess

import psutil
import pytest
from cluster import PATIENCE, ROOT, Network, shoal
from jobs import read_variables, summing_job

ROLES = ["coordinator", "worker"]


def unit(prefix, role):
    return prefix / f"lib/systemd/system/shoal-{role}.service"


def setting(path, name):
    (value,) = re.findall(rf"^{name}=(.*)", path.read_text(), re.M)
    return value


def analyze(*words, **options):
    return subprocess.run(["systemd-analyze", *words], capture_output=True, text=True, **options)


def test_systemd_has_no_complaint(prefix):
    done = analyze("verify", *(unit(prefix, role) for role in ROLES), env={"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.parametrize("role", ROLES)
def test_the_exposure_is_low(prefix, role):
    done = analyze("security", "--offline=true", "--threshold=25", unit(prefix, role))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_user_is_made(prefix, tmp_path, as_root):
    (tmp_path / "etc").mkdir()
    subprocess.run(["systemd-sysusers", f"--root={tmp_path}", prefix / "lib/sysusers.d/shoal.conf"], check=True)
    users = {line.split(":")[0] for line in (tmp_path / "etc/passwd").read_text().splitlines()}
    assert users == {setting(unit(prefix, role), "User") for role in ROLES}


def system_calls(group):
    words = [line.strip() for line in analyze("syscall-filter", group, check=True).stdout.splitlines()[1:]]
    return {call for word in words for call in (system_calls(word) if word.startswith("@") else [word])}


def start(prefix, role, folder, namespace):
    """Under strace, with the unit's variables and those of the file that docs/guide/deploy.md writes for it."""
    path, manual = unit(prefix, role), (ROOT / "docs/guide/deploy.md").read_text()
    written = re.findall(rf"echo (\S+) >{setting(path, 'EnvironmentFile').lstrip('-')}", manual)
    pairs = " ".join([setting(path, "Environment"), *written]).replace("%H", "host").replace("HOST", "10.77.0.1")
    variables = [re.sub("=(/etc|/var/cache)/shoal", f"={folder}", pair) for pair in pairs.split()]
    trace = ["strace", "--follow-forks", "-qq", f"--output={folder}/{role}.calls"]
    command = shlex.split(setting(path, "ExecStart"))
    return subprocess.Popen(["ip", "netns", "exec", namespace, *trace, "env", "-i", *variables, *command])


def test_their_commands_train_within_their_filters_and_stop_cleanly(prefix, tmp_path):
    shoal("keygen", tmp_path / "keys")
    with Network(2) as network:
        servers = [start(prefix, role, tmp_path, host) for role, host in zip(ROLES, network.namespaces, strict=True)]
        try:
            cluster = ["--coordinator", f"{network.addresses[0]}:7400", "--keys", tmp_path / "keys", "--wait", 60]
            job = summing_job(tmp_path, steps=1)
            shoal("run", job, *cluster, "--out", tmp_path / "out", namespace=network.namespaces[0])
            for server in reversed(servers):
                psutil.Process(server.pid).children()[0].send_signal(signal.SIGTERM)
                assert server.wait(PATIENCE) == 0
        finally:
            for server in servers:
                for process in psutil.Process(server.pid).children() if server.poll() is None else []:
                    process.kill()
                server.wait()
    assert read_variables(tmp_path / "out") == {"total": 36}
    for role in ROLES:
        calls = (tmp_path / f"{role}.calls").read_text()
        made, families = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M)), set(re.findall(r"socket\((AF_\w+)", calls))
        assert "bind" in made and made <= system_calls(setting(unit(prefix, role), "SystemCallFilter"))
        assert families and families <= set(setting(unit(prefix, role), "RestrictAddressFamilies").split())
