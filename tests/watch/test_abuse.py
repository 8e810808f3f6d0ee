"""Bad connections to our own HTTP ports end, in bounded memory, and the probes and a job go on."""

import contextlib
import random
import select
import socket
import time

import psutil
import pytest
from cluster import BUILD, PATIENCE, wait_until
from faults import FaultyCluster, check_same_bytes
from web import HTTP, address_of, get

MOST_CONNECTIONS = 128
REQUEST = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def ports(tmp_path_factory, decaying_job):
    """The coordinator's and a worker's, each with its process, while a job runs that must not notice."""
    folder = tmp_path_factory.mktemp("abused")
    with FaultyCluster(folder, workers=2, flags=HTTP, worker_flags=HTTP) as cluster:
        run = cluster.start_endless(decaying_job, folder / "out", "--min-workers", 2)
        cluster.order("w1", "slow 20ms")
        processes = [cluster.processes[name] for name in ("coordinator", "w0")]
        ports = {address_of(process): psutil.Process(process.pid) for process in processes}
        before = [process.memory_info().rss for process in ports.values()]
        yield ports
        for (address, process), size in zip(ports.items(), before, strict=True):
            assert get(address, "/metrics").code == 200
            assert BUILD.name.endswith("san") or process.memory_info().rss < size + 16 * 2**20
        assert cluster.status()["jobs"][0]["epoch"] == 1
        check_same_bytes(run, decaying_job, folder / "out")


def connect(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=PATIENCE)


def exchange(address, request):
    """What comes back before the server closes. It may well close before it has heard everything."""
    answer = b""
    with connect(address) as link:
        with contextlib.suppress(OSError):
            link.sendall(request)
            link.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionError):
            while data := link.recv(65536):
                answer += data
    return answer


def still_open(links):
    poll = select.poll()
    for link in links:
        poll.register(link, select.POLLRDHUP)
    closed = {fd for fd, _ in poll.poll(0)}
    return [link for link in links if link.fileno() not in closed]


@pytest.mark.sanitize
def test_truncated_and_altered_requests(ports):
    draw = random.Random(1)
    for address in ports:
        for size in range(len(REQUEST) - 1):
            assert b"shoal_" not in exchange(address, REQUEST[:size])
        for _ in range(100):
            altered = bytearray(REQUEST)
            altered[draw.randrange(len(altered))] = draw.randrange(256)
            answer = exchange(address, altered)
            assert answer == b"" or answer.startswith(b"HTTP/1.")
        assert b"shoal_" not in exchange(address, draw.randbytes(4096))


@pytest.mark.sanitize
def test_oversized_requests(ports):
    much = b"x" * 2**25
    for address in ports:
        for request in [
            b"GET /" + much + b" HTTP/1.1\r\n\r\n",
            REQUEST[:-2] + b"Cookie: " + much + b"\r\n\r\n",
            REQUEST[:-2] + b"A: b\r\n" * 2**20 + b"\r\n",
            b"GET /metrics?" + b"a&" * 2**13 + b" HTTP/1.1\r\n\r\n",
            b"POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n" + much,
            b"POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n" + much,
        ]:
            assert b"200 OK" not in exchange(address, request)
        assert exchange(address, REQUEST * 1000).count(b"200 OK") <= 1


def test_idle_and_dripping_connections_are_closed_and_never_keep_a_probe_out(ports):
    with contextlib.ExitStack() as stack:
        drips, idlers = [], []
        for address in ports:
            crowd = [stack.enter_context(connect(address)) for _ in range(3 * MOST_CONNECTIONS)]
            assert get(address, "/healthz").code == get(address, "/metrics").code == 200
            kept = still_open(crowd)
            assert 0 < len(kept) <= MOST_CONNECTIONS and kept == crowd[-len(kept) :]
            idlers += kept
            drips.append(stack.enter_context(connect(address)))
            drips[-1].sendall(REQUEST[:-2] + b"Slow: ")

        def all_closed():
            for link in still_open(drips):
                with contextlib.suppress(OSError):
                    link.send(b"z")
            time.sleep(0.2)
            return not still_open(idlers + drips)

        wait_until(all_closed, "the server to close them", timeout=30)


@pytest.mark.sanitize
@pytest.mark.threads
def test_a_flood_of_requests_that_nobody_reads(ports):
    for address, process in ports.items():
        usual = process.num_fds()
        for turn in range(10):
            with contextlib.ExitStack() as stack:
                for _ in range(200):
                    with contextlib.suppress(OSError):
                        stack.enter_context(connect(address)).sendall(
                            REQUEST if turn % 2 else b"GET / HTTP/1.0\r\n\r\n"
                        )
                assert get(address, "/readyz").code == 200
                assert process.num_fds() <= usual + 2 * MOST_CONNECTIONS
        wait_until(lambda: process.num_fds() <= usual + 1, "its descriptors to be closed")  # noqa: B023
