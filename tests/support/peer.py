"""A peer that speaks docs/internals/protocol.md by hand, and so can say what libshoal and the worker never would.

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

    def __init__(self, address, folder, routing_id=None):
        self.address, self._context = address, zmq.Context()
        self._context.linger = 0  # or a peer that never got through would hold up the exit
        self.socket = self._context.socket(zmq.DEALER)
        if routing_id:
            self.socket.routing_id = routing_id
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
        """Returns the address that is offered, and the secrets for writing to it and reading from it."""
        host, port = self.address.split(":")
        exchange = Exchange()
        self.send_piece(ASK, struct.pack("<QQ", int(port), 1) + exchange.public_key)
        offer = self._await_piece(OFFER)
        return f"{host}:{struct.unpack_from('<Q', offer)[0]}", exchange.finish(offer[16:])

    def take_shortcut(self):
        """From here on, pieces go as records of what this returns."""
        address, secrets = self.ask_for_shortcut()
        records = Records(connect(address), secrets)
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
ENDS_KEY = 1 << 63


def derive(secret, number, context):
    """libsodium's crypto_kdf."""
    return hashlib.blake2b(key=secret, salt=struct.pack("<Q", number), person=context, digest_size=32).digest()


class Exchange:
    """The dialer's half of libsodium's crypto_kx."""

    def __init__(self):
        self._secret_key, public = os.urandom(32), ctypes.create_string_buffer(32)
        SODIUM.crypto_scalarmult_base(public, self._secret_key)
        self.public_key = public.raw

    def finish(self, peer_key):
        """The secrets for writing and for reading."""
        shared = ctypes.create_string_buffer(32)
        assert SODIUM.crypto_scalarmult(shared, self._secret_key, peer_key) == 0
        both = hashlib.blake2b(shared.raw + self.public_key + peer_key).digest()
        self.secrets = [shared.raw, both[:32], both[32:]]
        return both[32:], both[:32]


class Direction:
    """One direction's chain of keys. `spent` has all that the other end should no longer hold."""

    def __init__(self, secret):
        self._secret, self.key, self.spent, self._count = secret, None, [], 0
        self.change_key()

    def change_key(self):
        self.spent += filter(None, [self._secret, self.key])
        self.key, self._secret = (derive(self._secret, number, b"shoal-rk") for number in (0, 1))

    def transform(self, header, data, seals):
        out, size = ctypes.create_string_buffer(len(data) + (16 if seals else -16)), ctypes.c_uint64
        nonce, self._count = struct.pack("<QI", self._count, 0), self._count + 1
        text = data, size(len(data)), header, size(len(header))
        if seals:
            SODIUM.crypto_aead_chacha20poly1305_ietf_encrypt(out, None, *text, None, nonce, self.key)
        else:
            assert SODIUM.crypto_aead_chacha20poly1305_ietf_decrypt(out, None, None, *text, nonce, self.key) == 0
        if struct.unpack_from("<Q", header)[0] & ENDS_KEY:
            self.change_key()
        return out.raw


class Records:
    """A connection's records, under ChaCha20-Poly1305."""

    def __init__(self, connection, secrets=()):
        self.socket, self.recording = connection, b""
        if secrets:
            self.outgoing, self.incoming = map(Direction, secrets)

    def write(self, data):
        self.last_write = len(self.recording)
        self.recording += data
        self.socket.sendall(data)

    def seal(self, kind, label, data=b"", total=None, ends_key=False):
        first = ENDS_KEY * ends_key | kind << 32 | len(data)
        header = struct.pack("<4Q", first, label, 0, len(data) if total is None else total)
        return header + self.outgoing.transform(header, data, seals=True)

    def _receive(self, size):
        data = b""
        while len(data) < size:
            more = self.socket.recv(size - len(data))
            assert more, "the connection was closed"
            data += more
        return data

    def read(self):
        """The next record's kind and bytes."""
        header = self._receive(32)
        size, kind = struct.unpack_from("<IH", header)
        return kind, self.incoming.transform(header, self._receive(size + 16), seals=False)

    def ask(self, piece, **options):
        """Sends a piece on a shortcut, and returns the names of the messages in the next frame."""
        self.write(self.seal(WHOLE, 0, piece, **options))
        while (answer := self.read()[1])[0] == HEARTBEAT:
            pass
        assert answer[0] == FRAME, answer[17:]
        return [name for name, _ in decode(answer[17:])]


class Link(Records):
    """The dialer's end of a tensor link. It is open if `verdict` is ACCEPTED."""

    def __init__(self, address, secret, job, epoch, to, node=0, purpose=0):
        def digest(subkey, *parts):
            return hashlib.blake2b(b"".join(parts), key=derive(secret, subkey, b"shoal-tl"), digest_size=32).digest()

        super().__init__(connect(address))
        self.exchange = Exchange()
        hello = b"shoal-tl" + struct.pack("<8Q", PROTOCOL, 0, purpose, 1, job, epoch, node, to)
        hello += self.exchange.public_key
        hello += digest(1, hello)
        self.write(hello)
        answer = self._receive(136)
        (self.verdict,) = struct.unpack_from("<Q", answer, 16)
        if self.verdict == ACCEPTED:
            assert answer[104:] == digest(1, hello, answer[:104])
            self.peer_key = answer[72:104]
            shared = self.exchange.finish(self.peer_key)
            self.outgoing, self.incoming = (Direction(digest(2, hello, answer[:104], each)) for each in shared)
            self.write(self.seal(RECEIPT, 0))

    def deliver(self, label, data, **options):
        """Sends a tensor, and waits for its receipt."""
        self.write(self.seal(WHOLE, label, data, **options))
        assert self.read()[0] == RECEIPT
