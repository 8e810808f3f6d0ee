"""Bad bytes on the control port and on tensor ports end their own connection, in bounded memory.

Ann's job runs beside every test, never recovers, and ends with the bytes of an undisturbed run."""

import contextlib
import random
import re
import resource
import socket
import struct
import threading
from pathlib import Path

import psutil
import pytest
from churn import churning_job
from cluster import BUILD, FULL, wait_until
from faults import FaultyCluster, Wire, await_notice, check_same_bytes, reserved_address
from jobs import program
from peer import (
    ACCEPTED,
    ASK,
    FRAME,
    HEARTBEAT,
    MORE,
    PART,
    PIECE_BYTES,
    PROTOCOL,
    START,
    U8,
    WHOLE,
    Exchange,
    Job,
    Link,
    Peer,
    await_hang_up,
    connect,
    encode,
    fingerprint,
)
from tenants import while_ann_trains

MIB = 1 << 20
SANITIZED = BUILD.name in ("asan", "tsan")  # these reserve terabytes, and hold freed memory back
ZMTP_GREETING = (b"\xff" + bytes(8) + b"\x7f\x03\x01CURVE").ljust(64, b"\0")
MAX_STRANGERS = 256


def servers(cluster):
    return [process for process in cluster.processes.values() if process.words[0] in ("coordinator", "worker")]


def tensor_ports(cluster):
    return [worker["address"] for worker in cluster.status()["workers"]]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """The servers start with a soft limit on descriptors that a crowd would use up, and run under a cap on memory."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (MAX_STRANGERS // 2, hard))
    try:
        with while_ann_trains(tmp_path_factory.mktemp("guards")) as cluster:
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
            for server in servers(cluster) if not SANITIZED else []:
                resource.prlimit(server.pid, resource.RLIMIT_DATA, (4096 * MIB, 4096 * MIB))
            yield cluster
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.fixture
def cluster(training):
    with training.leaving_ann_alone():
        yield training


@contextlib.contextmanager
def growing_less_than(cluster, most):
    def peak(server):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) * 1024

    for server in servers(cluster):
        Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # the peak starts again from here
    before = [peak(server) for server in servers(cluster)]
    yield
    growth = [peak(server) - old for server, old in zip(servers(cluster), before, strict=True)]
    print("peak growth in MiB:", [round(each / MIB, 1) for each in growth])
    assert SANITIZED or max(growth) < most


def say(address, data):
    connection = connect(address)
    with contextlib.suppress(ConnectionError):
        connection.sendall(data)
    return connection


def test_nothing_else_listens(cluster):
    """So the tests below cover every port. That of a shortcut is open only until its connection comes."""

    def bound():
        processes = [psutil.Process(process.pid) for process in cluster.processes.values()]
        return {"{}:{}".format(*each.laddr) for p in processes for each in p.net_connections() if not each.raddr}

    wait_until(lambda: bound() == {cluster.address, *tensor_ports(cluster)}, "only the known ports to be bound")


def test_no_shortcut_is_offered_without_the_flag(tmp_path):
    with FaultyCluster(tmp_path) as plain, Peer(plain.address, plain.keys / "client") as peer:
        port = int(plain.address.split(":")[1])
        peer.send_piece(ASK, struct.pack("<QQ", port, 1) + Exchange().public_key)
        peer.status()
        sockets = psutil.Process(plain.processes["coordinator"].pid).net_connections()
        assert [each.laddr.port for each in sockets if not each.raddr] == [port]


def test_crowds_noise_and_silence_are_turned_away_on_every_port(cluster):
    """One test, so that all wait for their time-outs together."""
    rng = random.Random(1)
    greeting = b"shoal-tl" + struct.pack("<8Q", PROTOCOL, 0, 0, 1, 7, 1, 0, 1) + rng.randbytes(64)
    openings = [b"", b"GET / HTTP/1.1\r\n\r\n", greeting, ZMTP_GREETING + b"\x06" + struct.pack(">Q", 1 << 40)]
    openings += [whole[:size] for whole in (greeting, ZMTP_GREETING) for size in (1, 10, 24, 63)]
    openings += [start + rng.randbytes(size) for start in (b"", ZMTP_GREETING, greeting[:24]) for size in (9, 300, MIB)]
    openings += [ZMTP_GREETING + b"\x06" + struct.pack(">Q", 60000) + bytes(59999)]
    ports = [cluster.address, *tensor_ports(cluster)]
    with growing_less_than(cluster, 64 * MIB), contextlib.ExitStack() as stack:
        crowds = [[connect(port) for _ in range(4 * MAX_STRANGERS)] for port in ports]
        for server in servers(cluster):
            process = psutil.Process(server.pid)
            wait_until(lambda process=process: process.num_fds() < MAX_STRANGERS + 64, "the crowd to be thinned")
        with cluster.job("bob") as job:  # a newcomer gets through the crowd
            link = job.open().link()
            link.deliver(1, b"x")
        crowds += [[say(port, opening) for opening in openings] for port in ports] + [[link.socket]]
        askers = [stack.enter_context(cluster.peer("bob")) for _ in openings]
        crowds += [[say(asker.ask_for_shortcut()[0], opening) for asker, opening in zip(askers, openings, strict=True)]]
        for connection in (connection for crowd in crowds for connection in crowd):
            await_hang_up(connection)
        assert all(asker.status()["workers"] for asker in askers)


def test_a_flood_of_short_connections_leaves_nothing_behind(cluster):
    def descriptors():
        return [psutil.Process(server.pid).num_fds() for server in servers(cluster)]

    before, rng, ports = descriptors(), random.Random(2), [cluster.address, *tensor_ports(cluster)]
    with growing_less_than(cluster, 32 * MIB):
        for port in ports * (10000 if FULL else 1000):
            with say(port, rng.choice([b"", ZMTP_GREETING, b"shoal-tl"]) + rng.randbytes(200)) as connection:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        wait_until(lambda: all(now <= old for now, old in zip(descriptors(), before, strict=True)), "all to close")


class Meddler(Wire):
    """Passes `change(data)` on, once, in place of the next read of at least `least` bytes."""

    def __init__(self, target):
        super().__init__(target)
        self.change, self.least, self.heard, self._lock = None, 0, [], threading.Lock()

    def meddle(self, data):
        with self._lock:
            self.heard.append((threading.get_ident(), data))
            change, self.change = (self.change, None) if len(data) >= self.least else (None, self.change)
        return change(data) if change else data


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


# Each takes one ZeroMQ frame of more than 255 bytes: a flag, its size in 8 bytes, "\x07MESSAGE", a nonce, and a box.
CONTROL_CHANGES = {
    "replayed": lambda frame: frame + frame,
    "dropped": lambda frame: b"",
    "altered": lambda frame: flip(frame, len(frame) - 1),
    "renumbered": lambda frame: flip(frame, 20),
    "truncated": lambda frame: frame[:1] + struct.pack(">Q", len(frame) - 10) + frame[9:-1],
    "emptied": lambda frame: b"\x00\x00",
    "oversized": lambda frame: frame[:1] + struct.pack(">Q", 1 << 40) + frame[9:],
}


@pytest.mark.parametrize("change", CONTROL_CHANGES)
@pytest.mark.sanitize
def test_a_changed_control_frame_ends_that_session(cluster, change):
    with (
        growing_less_than(cluster, 8 * MIB),
        Meddler(cluster.address) as wire,
        Job(wire.address, cluster.keys / "bob") as job,
    ):
        job.open()
        wire.least, wire.change = 2000, CONTROL_CHANGES[change]
        job.command("put", id=1, devices=[0], shape={"dtype": U8, "dims": [2000]}, is_inline=True, data=bytes(2000))
        wait_until(lambda: not wire.change, "the change")
        if change == "dropped":
            job.send("status_query")  # a gap shows at the next piece
        wait_until(lambda: len(cluster.status()["jobs"]) == 1, "the session's end")
        job.goodbye = "cut off"
        if change != "dropped":  # that session ends with a goodbye, and its connection only later
            job.await_hang_up()


def test_a_recorded_session_opens_nothing(cluster):
    with Meddler(cluster.address) as wire, Job(wire.address, cluster.keys / "bob") as job:
        job.open(name="recorded")
    (dialer,) = {thread for thread, data in wire.heard if b"\x05HELLO" in data}
    replay = say(cluster.address, b"".join(data for thread, data in wire.heard if thread == dialer))
    assert b"\x05READY" not in await_hang_up(replay)
    assert cluster.processes["coordinator"].stderr.count("(recorded) asks") == 1


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (encode("open", fingerprint="x" * 99)[:-1], "cut short"),
        (b"\x92\x52\x81\x07\xdd\xff\xff\xff\xff", "cut short"),
        (encode("open", shards=[{}] * 4_000_000), "limit"),
        (encode("status_query") * 1_000_000, "queries are past the limit"),
        (encode("roster_query") * 1_000_000, "queries are past the limit"),
        (encode("roster_query") + encode("probe") * 1_000_000, "queries are past the limit"),
        (encode("open") * 1_000_000, "secret is wrong"),
    ],
    ids=[
        "truncated",
        "a false count",
        "large when decoded",
        "many queries",
        "many rosters",
        "many probes",
        "many refusals",
    ],
)
@pytest.mark.sanitize
def test_a_bad_message_under_a_good_key_ends_that_session(cluster, frame, cause):
    with growing_less_than(cluster, 32 * MIB), cluster.peer("bob") as peer:
        peer.send_frame(frame)
        assert cause in peer.await_goodbye()


def test_many_messages_in_a_frame_take_no_more_memory_than_one(cluster):
    with growing_less_than(cluster, 64 * MIB), cluster.peer("bob") as peer:
        peer.send_frame(encode("manifest", shards=[{"id": 1}] * 100_000) * 30)
        assert len(peer.status()["workers"]) == 3


@pytest.mark.sanitize
def test_a_flood_of_programs_ends_that_job(cluster):
    with growing_less_than(cluster, 32 * MIB), cluster.job("bob") as job:
        job.open().send_frame(b"".join(encode("compile", key=[0, key], source=b"x") for key in range(5000)))
        assert "wait for the rewrite are past the limit" in job.expect("end")["error"]


def test_a_flood_of_questions_for_one_plan_gets_one_answer(cluster):
    source = encode("source", program=program({"x": "f32"}, {"x": "f32"}).encode(), topology=[1, 1, 1, 1])
    with growing_less_than(cluster, 32 * MIB), cluster.job("bob") as job:
        job.open().send("compile", key=fingerprint(source), source=source)
        assert job.expect("compiled")["sealed_plan"]
        job.send_frame(encode("compile", key=fingerprint(source)) * 100_000)
        job.status()
        assert [name for name, _ in job.inbox].count("compiled") == 1


def test_an_oversized_piece_ends_that_session(cluster):
    with growing_less_than(cluster, 8 * MIB), cluster.peer("bob") as peer:
        peer.send_piece(FRAME, bytes(16 * MIB))
        peer.await_hang_up()


def test_a_message_of_endless_parts_ends_that_session(cluster):
    part = bytes(PIECE_BYTES)
    with growing_less_than(cluster, 256 * MIB), cluster.peer("bob") as peer:
        peer.socket.send_multipart([part] * (1024 * MIB // PIECE_BYTES), copy=False)
        peer.await_hang_up()


@pytest.mark.skipif(not FULL, reason="it sends 1 GiB; set SHOAL_TEST_FULL")
def test_an_endless_frame_ends_that_session(cluster):
    with growing_less_than(cluster, 1280 * MIB), cluster.peer("bob") as peer:
        for _ in range(1100 * MIB // PIECE_BYTES):
            peer.send_piece(PART, bytes(PIECE_BYTES))
        assert "past the limit" in peer.await_goodbye()


# Each gives what is sent in place of a good record of `data`.
RECORD_CHANGES = {
    "replayed": lambda link, data: link.recording[link.last_write :],
    "dropped": lambda link, data: link.seal(WHOLE, 2, data) and link.seal(WHOLE, 3, data),
    "altered": lambda link, data: flip(link.seal(WHOLE, 2, data), 32),
    "relabelled": lambda link, data: flip(link.seal(WHOLE, 2, data), 8),
    "truncated": lambda link, data: link.seal(WHOLE, 2, data)[:-1] + link.seal(WHOLE, 3, data),
    "oversized": lambda link, data: link.seal(WHOLE, 2, bytes(MIB))[:99],
    "oversized tensor": lambda link, data: link.seal(START, 2, total=1 << 50),
    "forged size": lambda link, data: flip(link.seal(START, 2, total=MIB), 28),
    "forged change of key": lambda link, data: (record := link.seal(WHOLE, 2, data))[:7] + b"\x80" + record[8:],
    "without a start": lambda link, data: link.seal(MORE, 2, data),
}


@pytest.mark.parametrize("change", RECORD_CHANGES)
def test_a_changed_record_ends_that_link_and_delivers_nothing(cluster, change):
    with growing_less_than(cluster, 8 * MIB), cluster.job("bob") as job:
        link = job.open().link()
        link.deliver(1, b"x")
        link.write(RECORD_CHANGES[change](link, b"y"))
        assert await_hang_up(link.socket) == b""  # not even a receipt


@pytest.mark.parametrize("change", RECORD_CHANGES)
def test_a_changed_record_on_a_shortcut_ends_that_session(cluster, change):
    with growing_less_than(cluster, 8 * MIB), cluster.job("bob") as job:
        shortcut = job.open().take_shortcut()
        assert "cluster_status" in shortcut.ask(job.next_piece(FRAME, encode("status_query")))
        shortcut.write(RECORD_CHANGES[change](shortcut, job.next_piece(HEARTBEAT)))
        await_hang_up(shortcut.socket)
        assert len(cluster.status()["jobs"]) == 1


def test_a_recorded_link_delivers_nothing(cluster):
    with cluster.job("bob") as job:
        link = job.open().link()
        link.deliver(1, b"x")
        replay = say(job.worker["address"], link.recording[:136])
        assert struct.unpack_from("<Q", replay.recv(136, socket.MSG_WAITALL), 16) == (ACCEPTED,)
        replay.sendall(link.recording[136:])
        assert await_hang_up(replay) == b""
        link.deliver(2, b"y")
    await_hang_up(link.socket)


def test_a_probe_cannot_take_a_workers_memory(cluster):
    with cluster.peer("bob") as peer:
        peer.send("roster_query")
        node = peer.expect("roster")["workers"][0]["worker"]["node"]
        peer.send("probe", to=node)
        probe = peer.expect("probe")
        link = Link(probe["address"], probe["secret"], probe["id"], 1, node)
        assert link.verdict == ACCEPTED
        link.write(link.seal(START, 1, total=1024 * MIB) + link.seal(WHOLE, 2))
        assert await_hang_up(link.socket) == b""


@pytest.mark.sanitize
def test_a_client_keeps_only_its_newest_links(cluster):
    with cluster.job("bob") as job:
        job.open()
        links = []
        for key in range(1, 13):
            links.append(job.link())
            links[-1].deliver(key, b"x")
        for link in links[:-8]:
            await_hang_up(link.socket)
        links[-8].deliver(13, b"x")
    for link in links[-8:]:
        await_hang_up(link.socket)


@pytest.mark.parametrize("change", [lambda data: flip(data, 500), lambda data: data * 2], ids=["altered", "replayed"])
def test_a_job_whose_own_links_are_meddled_with_recovers_with_the_same_bits(tmp_path, change):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with FaultyCluster(tmp_path) as cluster, contextlib.ExitStack() as stack:
        wires = {}
        for name in ("w0", "w1"):
            address = stack.enter_context(reserved_address())
            wires[name] = stack.enter_context(Meddler(address))
            cluster.start_worker(name, "--listen", address, "--advertise", wires[name].address)
        control = stack.enter_context(Meddler(cluster.address))
        run = cluster.start_endless(job, out, "--min-workers", 2, "--coordinator", control.address)
        busiest = max(wires.values(), key=lambda wire: wire.carried)
        busiest.least, busiest.change = 4000, change
        await_notice(run, "lost its link to worker")  # either end may be the first to say so
        assert not busiest.change
        control.least, control.change = 501, change
        await_notice(run, "the coordinator was lost")
        check_same_bytes(run, job, out)
