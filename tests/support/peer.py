"""A peer that speaks docs/protocol.md by hand, and so can say what libshoal and the worker never would.

It sends no heartbeats, so give its coordinator a long --heartbeat-timeout."""

import contextlib
import ctypes
import ctypes.util
import hashlib
import os
import re
import socket
import struct

import msgpack
import zmq
from cluster import PATIENCE, ROOT

HELLO, WELCOME, REFUSAL, PART, FRAME, HEARTBEAT, GOODBYE, ASK, OFFER, SWITCH = range(1, 11)
PROTOCOL, PIECE_BYTES = 2, 65536
U8, F32 = 10, 16
SODIUM = ctypes.CDLL(ctypes.util.find_library("sodium"))
assert SODIUM.sodium_init() >= 0


def read_schemas():
    """For each message, its number and its fields as {name: (tag, FIELD or NESTED or LIST, type)}."""
    text = "".join(path.read_text() for path in (ROOT / "schemas").glob("*.def"))
    schemas = {}
    for name, number, body in re.findall(r"^MESSAGE\((\w+), (\d+)\)(.*?)^END", text, re.MULTILINE | re.DOTALL):
        fields = re.findall(r"(FIELD|NESTED|LIST)\((\w+), (\w+), (\d+)\)", body)
        schemas[name] = int(number), {field: (int(tag), form, kind) for form, kind, field, tag in fields}
    return schemas


SCHEMAS = read_schemas()
NAMES = {number: name for name, (number, _) in SCHEMAS.items()}


def _translate(name, body, to_tags):
    result = {}
    for field, (tag, form, kind) in SCHEMAS[name][1].items():
        old, new = (field, tag) if to_tags else (tag, field)
        if old in body and form == "LIST":
            result[new] = [_translate(kind, item, to_tags) for item in body[old]]
        elif old in body:
            result[new] = _translate(kind, body[old], to_tags) if form == "NESTED" else body[old]
    assert len(result) == len(body), f"{name} lacks one of {list(body)}"
    return result


def encode(name, /, **fields):
    return msgpack.packb([SCHEMAS[name][0], _translate(name, fields, True)])


def decode(frame):
    """Its messages, each as (name, fields)."""
    messages = msgpack.Unpacker(strict_map_key=False, unicode_errors="replace")
    messages.feed(frame)
    return [(NAMES[number], _translate(NAMES[number], body, False)) for number, body in messages]


def fingerprint(data):
    return list(struct.unpack("<QQ", hashlib.blake2b(data, digest_size=16).digest()))


def read_key(path):
    return bytes.fromhex(re.search(r"^(?:secret|public) (\w+)", path.read_text(), re.MULTILINE)[1])


def connect(address):
    host, port = address.rsplit(":", 1)
    assert host == "127.0.0.1"
    return socket.create_connection((host, int(port)), timeout=PATIENCE)


def await_hang_up(connection):
    """Returns what came before it."""
    data = b""
    with connection, contextlib.suppress(ConnectionResetError):
        while more := connection.recv(65536):
            data += more
    return data


class Peer:
    """One session with a coordinator, under the key in `folder`."""

    def __init__(self, address, folder):
        self.address, self._context = address, zmq.Context()
        self._context.linger = 0  # or a peer that never got through would hold up the exit
        self.socket = self._context.socket(zmq.DEALER)
        secret, public = read_key(folder / "secret.key"), ctypes.create_string_buffer(32)
        SODIUM.crypto_scalarmult_base(public, secret)
        self.socket.curve_secretkey, self.socket.curve_publickey = secret, public.raw
        self.socket.curve_serverkey = read_key(folder / "coordinator.pub")
        self.socket.reconnect_ivl, self.socket.rcvtimeo, self.socket.sndhwm = 10**8, PATIENCE * 1000, 0
        self.socket.sndtimeo = PATIENCE * 1000
        self._monitor = self.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self.socket.connect(f"tcp://{address}")
        self.socket.send(struct.pack("<BQQ", HELLO, PROTOCOL, 0))
        assert self.socket.recv()[0] == WELCOME
        self.sent, self.inbox, self.goodbye, self._parts = 0, [], None, b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.disable_monitor()
        self._context.destroy(linger=0)

    def next_piece(self, kind, body=b""):
        self.sent += 1
        return struct.pack("<BQQ", kind, self.sent - 1, 0) + body

    def send_piece(self, kind, body=b""):
        self.socket.send(self.next_piece(kind, body))

    def _await_piece(self, kind):
        while (piece := self.socket.recv())[0] != kind:
            pass
        return piece[17:]

    def ask_for_shortcut(self):
        """Returns the address that is offered, and the key for writing to it."""
        host, port = self.address.split(":")
        self.send_piece(ASK, struct.pack("<QQ", int(port), 1))
        offer = self._await_piece(OFFER)
        return f"{host}:{struct.unpack_from('<Q', offer)[0]}", offer[48:80]

    def take_shortcut(self):
        """From here on, pieces go as records of what this returns."""
        address, key = self.ask_for_shortcut()
        records = Records(connect(address), key)
        records.write(records.seal(RECEIPT, 0))
        self._await_piece(SWITCH)
        self.send_piece(SWITCH)
        self.goodbye = "the session has left this socket"
        return records

    def send_frame(self, frame):
        for start in range(0, len(frame), PIECE_BYTES):
            self.send_piece(PART if start + PIECE_BYTES < len(frame) else FRAME, frame[start : start + PIECE_BYTES])

    def send(self, name, /, **fields):
        self.send_frame(encode(name, **fields))

    def receive(self):
        piece = self.socket.recv()
        if piece[0] == GOODBYE:
            self.goodbye = piece[17:].decode()
        elif piece[0] in (PART, FRAME):
            self._parts += piece[17:]
        if piece[0] == FRAME:
            self.inbox += decode(self._parts)
            self._parts = b""

    def expect_any(self, *names):
        """Takes the first message of these kinds, as (name, fields). Others stay in `inbox`."""
        while not (found := [message for message in self.inbox if message[0] in names]):
            assert self.goodbye is None, f"no {names} came before the goodbye: {self.goodbye}; {self.inbox}"
            assert "end" not in dict(self.inbox), f"no {names} came before the end: {self.inbox}"
            self.receive()
        self.inbox.remove(found[0])
        return found[0]

    def expect(self, name):
        return self.expect_any(name)[1]

    def await_goodbye(self):
        while self.goodbye is None:
            self.receive()
        return self.goodbye

    def await_hang_up(self):
        assert self._monitor.poll(PATIENCE * 1000), "the connection stayed open"

    def status(self, **query):
        """The answer also shows that the coordinator has handled all that was sent before."""
        self.send("status_query", **query)
        return self.expect("cluster_status")


class Job(Peer):
    """A client with a job of one logical device."""

    def __init__(self, address, folder, secret=None):
        super().__init__(address, folder)
        self.secret = secret or fingerprint(os.urandom(16))
        self.id = fingerprint(struct.pack("<QQ", *self.secret))[1] >> 1 | 1
        self.epoch = self.sequence = 0

    def __exit__(self, failure, *_):
        try:
            if self.goodbye is None and not failure:
                self.inbox.clear()
                self.send_frame(encode("end") + encode("status_query"))
                while self.goodbye is None and "cluster_status" not in dict(self.inbox):
                    self.receive()
        finally:
            super().__exit__()

    def stamp(self, sequence=0):
        return {"job": self.id, "epoch": self.epoch, "sequence": sequence}

    def ask_to_open(self, shards=(), **spec):
        self.epoch, self.sequence = self.epoch + 1, 0
        spec = {"name": "by-hand", "devices": 1, "min_workers": 1, "max_workers": 1, "copies": 1} | spec
        self.send("open", stamp=self.stamp(), secret=self.secret, spec=spec, shards=shards)

    def open(self, **options):
        self.ask_to_open(**options)
        self.placement = self.expect("placement")
        self.worker = self.placement["peers"][0]
        return self

    def command(self, name, /, **fields):
        self.sequence += 1
        self.send(name, stamp=self.stamp(self.sequence), **fields)

    def put(self, id, data):
        self.command("put", id=id, devices=[0], shape={"dtype": U8, "dims": [len(data)]}, is_inline=True, data=data)
        self.expect("done")

    def snapshot(self):
        self.send("snapshot", stamp=self.stamp(self.sequence))
        shards = self.expect("manifest")["shards"]
        self.send("keep", stamp=self.stamp(self.sequence))
        return shards

    def link(self, worker=None, **fields):
        worker = worker or self.worker
        fields = {"job": self.id, "epoch": self.epoch, "to": worker["node"]} | fields
        return Link(worker["address"], self.placement["link_secret"], **fields)


ACCEPTED, WRONG_SECRET = 1, 7
WHOLE, START, MORE, RECEIPT = range(1, 5)


class Records:
    """Writes a connection's records, under ChaCha20-Poly1305."""

    def __init__(self, connection, key):
        self.socket, self._key, self.sealed, self.recording = connection, key, 0, b""

    def write(self, data):
        self.last_write = len(self.recording)
        self.recording += data
        self.socket.sendall(data)

    def seal(self, kind, label, data=b"", total=None):
        header = struct.pack("<4Q", kind << 32 | len(data), label, 0, len(data) if total is None else total)
        body, nonce, size = (
            ctypes.create_string_buffer(len(data) + 16),
            struct.pack("<QI", self.sealed, 0),
            ctypes.c_uint64,
        )
        SODIUM.crypto_aead_chacha20poly1305_ietf_encrypt(
            body, None, data, size(len(data)), header, size(len(header)), None, nonce, self._key
        )
        self.sealed += 1
        return header + body.raw


class Link(Records):
    """The dialer's end of a tensor link. It is open if `verdict` is ACCEPTED."""

    def __init__(self, address, secret, job, epoch, to, node=0, purpose=0):
        def derive(*parts):
            return hashlib.blake2b(b"".join(parts), key=secret, digest_size=32).digest()

        super().__init__(connect(address), None)
        hello = b"shoal-tl" + struct.pack("<8Q", PROTOCOL, 0, purpose, 1, job, epoch, node, to) + os.urandom(32)
        hello += derive(b"m", hello)
        self.write(hello)
        answer = self.socket.recv(136, socket.MSG_WAITALL)
        (self.verdict,) = struct.unpack_from("<Q", answer, 16)
        self._key = derive(b"d", hello, answer[:104])
        if self.verdict == ACCEPTED:
            self.write(self.seal(RECEIPT, 0))

    def deliver(self, label, data):
        """Sends a tensor, and waits for its receipt."""
        self.write(self.seal(WHOLE, label, data))
        assert struct.unpack_from("<Q", self.socket.recv(48, socket.MSG_WAITALL))[0] >> 32 == RECEIPT
