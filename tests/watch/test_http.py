"""The HTTP port: its probes, and who may read the rest."""

import fcntl
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from cluster import FULL, Cluster, Network, Process, command_line, environment, shoal, wait_until
from faults import FaultyCluster
from web import HTTP, TOKEN, address_of, get, samples

pytestmark = pytest.mark.sanitize


def test_http_is_off_and_not_even_loaded_unless_asked_for(tmp_path):
    with Cluster(tmp_path, workers=1) as cluster:
        for process in cluster.processes.values():
            listening = [c for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"]
            assert len(listening) == 1
            assert "microhttpd" not in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.threads
def test_a_worker_is_ready_only_while_it_has_a_coordinator(tmp_path):
    with Cluster(tmp_path, workers=1, flags=HTTP, worker_flags=HTTP) as cluster:
        coordinator, worker = (address_of(cluster.processes[name]) for name in ("coordinator", "w0"))
        assert get(coordinator, "/healthz")[:2] == get(coordinator, "/readyz")[:2] == (200, "ok\n")
        wait_until(lambda: get(worker, "/readyz")[:2] == (200, "ok\n"), "a ready worker")
        cluster.kill("coordinator")
        wait_until(lambda: get(worker, "/readyz")[:2] == (503, "disconnected\n"), "an unready worker")
        assert get(worker, "/healthz")[:2] == (200, "ok\n")
        cluster.restart("coordinator")
        wait_until(lambda: get(worker, "/readyz").code == 200, "a ready worker")


def test_a_draining_worker_is_healthy_and_not_ready(tmp_path, decaying_job):
    with FaultyCluster(tmp_path, workers=1, worker_flags=HTTP) as cluster:
        worker, address = cluster.processes["w0"], address_of(cluster.processes["w0"])
        run = cluster.start_endless(decaying_job, tmp_path / "out")
        worker.signal(signal.SIGTERM)
        wait_until(lambda: get(address, "/readyz")[:2] == (503, "draining\n"), "an unready worker")
        assert get(address, "/healthz").code == 200
        assert samples(address, "shoal_device_launches_total", "worker")["w0"] >= 60
        shoal("cancel", "decay", *cluster.flags)
        run.wait(status=1)
        worker.wait()


@pytest.mark.skipif(not FULL, reason="it waits for 30 s; set SHOAL_TEST_FULL=1")
def test_a_coordinator_whose_log_nobody_reads_is_stuck(tmp_path):
    shoal("keygen", tmp_path / "keys")
    line = command_line(["coordinator", "--listen", "127.0.0.1:0", "--keys", tmp_path / "keys", *HTTP])
    reader, writer = os.pipe()
    with subprocess.Popen(line, env=environment(), stdout=subprocess.PIPE, stderr=writer, text=True) as coordinator:
        try:
            flags = ["--coordinator", coordinator.stdout.readline().strip(), "--keys", tmp_path / "keys"]
            address = re.search(r"http://(\S+?)/", os.read(reader, 65536).decode())[1]
            os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
            with Process(tmp_path / "worker", ["worker", *flags]):
                wait_until(lambda: time.sleep(1) or get(address, "/healthz")[:2] == (503, "stuck\n"), "the verdict")
                os.read(reader, 2**20)
                wait_until(lambda: get(address, "/healthz").code == 200, "its recovery")
        finally:
            coordinator.kill()
            os.close(reader)
            os.close(writer)


def test_a_local_cluster_serves_its_coordinators_page(tmp_path):
    with Process(tmp_path / "local", ["local", "--workers", 2], env={"SHOAL_HTTP": HTTP[1]}) as local:
        local.wait_until(lambda: "SHOAL_KEYS" in local.stdout, "its variables")
        assert len(json.loads(get(address_of(local), "/status.json").text)["workers"]) == 2
        assert local.stderr.count("serving http") == 1
        local.signal(signal.SIGINT)
        local.wait()


def test_a_port_in_use_is_named(tmp_path):
    with Cluster(tmp_path, flags=HTTP) as cluster:
        taken = address_of(cluster.processes["coordinator"])
        for role in (["coordinator", "--listen", "127.0.0.1:0"], ["worker", "--coordinator", cluster.address]):
            done = shoal(*role, "--keys", cluster.keys, "--http", taken, status=1)
            assert f"--http: cannot listen on {taken}" in done.stderr


def test_the_port_is_read_only_and_for_this_machine(tmp_path):
    with Cluster(tmp_path, workers=1, worker_flags=HTTP) as cluster:
        address = address_of(cluster.processes["w0"])
        for method in ("POST", "PUT", "DELETE", "PATCH", "OPTIONS"):
            answer = get(address, "/metrics", method)
            assert (answer.code, answer.headers["Allow"]) == (405, "GET, HEAD")
        assert get(address, "/metrics", "HEAD")[:2] == (200, "")
        assert get(address, "/../etc/passwd").code == 404
        for host in ("localhost:8080", "127.0.0.1", "[::1]:80"):
            assert get(address, "/metrics", Host=host).code == 200
        for host in ("site.example", "localhost.example:80", "127.0.0.1.example"):
            assert get(address, "/metrics", Host=host).code == 403
            assert get(address, "/healthz", Host=host).code == 200


@pytest.mark.skipif(os.geteuid() != 0, reason="asking as another user needs root")
@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_without_a_token_other_users_of_the_host_get_only_the_probes(tmp_path, host):
    with Cluster(tmp_path, flags=["--http", f"{host}:0"]) as cluster:
        port = address_of(cluster.processes["coordinator"]).rsplit(":", 1)[1]

        def ask(path, user):
            script = f"exec 3<>/dev/tcp/{host.strip('[]')}/{port}; printf 'GET {path} HTTP/1.0\r\n\r\n' >&3; cat <&3"
            return subprocess.check_output(["bash", "-c", script], text=True, user=user, cwd="/").split()[1]

        assert [ask(path, 65534) for path in ("/", "/status.json", "/metrics", "/healthz")] == ["403"] * 3 + ["200"]
        assert ask("/status.json", 0) == "200"


@pytest.mark.parametrize("saved", [TOKEN, f"{TOKEN}\n", f"\ufeff{TOKEN} \r\n\r\n"])
def test_all_but_the_probes_needs_the_token(tmp_path, saved):
    (tmp_path / "token").touch(0o600)
    (tmp_path / "token").write_text(saved)
    with Cluster(tmp_path, workers=1, worker_flags=[*HTTP, "--http-token-file", tmp_path / "token"]) as cluster:
        address = address_of(cluster.processes["w0"])
        assert get(address, "/healthz")[:2] == (200, "ok\n")
        assert get(address, "/metrics").code == get(address, "/nothing").code == 401
        assert get(address, f"/metrics?token={TOKEN}").code == 401
        for wrong in ("", "Bearer ", TOKEN, f"Basic {TOKEN}", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x"):
            answer = get(address, "/metrics", Authorization=wrong)
            assert answer.code == 401 and "shoal_" not in answer.text
        assert "shoal_build_info" in get(address, "/metrics", Authorization=f"bearer {TOKEN}").text
        assert TOKEN not in cluster.processes["w0"].stderr


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (None, "No such file"),
        (b"", "has 0 characters, and needs at least 16"),
        (b"short\n", "has 5 characters"),
        (b"two words that are long enough", "one word of printable ASCII"),
        (b"x" * 5000, "limit"),
        (TOKEN.encode(), "open to every user of this host (mode 0644)\n  run: chmod o= 'token'"),
    ],
)
def test_a_bad_token_file_is_refused(tmp_path, saved, message):
    if saved is not None:
        (tmp_path / "token").write_bytes(saved)
        (tmp_path / "token").chmod(0o644)
    shoal("keygen", tmp_path / "keys")
    line = ["coordinator", "--listen", "127.0.0.1:0", "--keys", "keys", *HTTP, "--http-token-file", "token"]
    done = shoal(*line, status=2, cwd=tmp_path)
    assert "--http-token-file" in done.stderr and message in done.stderr and done.stdout == ""


def test_off_loopback_there_must_be_a_token(tmp_path):
    (tmp_path / "token").touch(0o600)
    (tmp_path / "token").write_text(TOKEN)
    flags = ["--http", "*:9400", "--http-token-file", tmp_path / "token"]
    with Network(2) as network, Cluster(tmp_path, namespace=network.namespaces[0], flags=flags) as cluster:
        for address in ("*:0", "0.0.0.0:0", f"{network.addresses[0]}:0"):
            for role in (["coordinator", "--listen", "127.0.0.1:0"], ["worker", "--coordinator", cluster.address]):
                done = shoal(*role, "--keys", cluster.keys, "--http", address, status=2, namespace=cluster.namespace)
                assert "is not on loopback, so it needs --http-token-file" in done.stderr

        def ask(path):
            script = f"exec 3<>/dev/tcp/{network.addresses[0]}/9400; printf 'GET {path} HTTP/1.0\r\n\r\n' >&3; cat <&3"
            line = ["ip", "netns", "exec", network.namespaces[1], "bash", "-c", script]
            return subprocess.check_output(line, text=True).split()[1]

        assert (ask("/readyz"), ask("/metrics")) == ("200", "401")
