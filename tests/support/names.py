"""Host names for processes in a test's network namespaces: a DNS server of the test's own, and nothing else."""

import concurrent.futures
import contextlib
import ctypes
import socket
import struct
import threading
from pathlib import Path

from cluster import SHOAL

CLONE_NEWNET = 0x40000000
FAMILIES = {1: socket.AF_INET, 28: socket.AF_INET6}  # by the type of a record


def _bind_in(namespace, address):
    """A thread of its own enters the namespace, and the socket stays there."""

    def bind():
        with Path("/run/netns", namespace).open() as file:
            assert ctypes.CDLL(None).setns(file.fileno(), CLONE_NEWNET) == 0
        server = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
        server.bind((address, 53))
        return server

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(bind).result()


class NameServer:
    """Answers from `addresses`, and keeps questions for the names in `held` until `release`. Start processes with
    `launcher` to have them ask it."""

    def __init__(self, folder, namespace, address):
        self.addresses, self.held, self.waiting = {}, set(), []
        self._socket, self._lock, self._stopping = _bind_in(namespace, address), threading.Lock(), False
        self._socket.settimeout(0.05)
        self._thread = threading.Thread(target=self._serve)
        files = {"resolv.conf": f"nameserver {address}\noptions timeout:30\n", "nsswitch.conf": "hosts: dns\n"}
        for name, text in files.items():
            (folder / name).write_text(text)
        mounts = "".join(f'mount --bind "$0/{name}" /etc/{name} && ' for name in files)
        self.launcher = ["unshare", "--mount", "sh", "-c", mounts + 'exec "$@"', folder, SHOAL]

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        self._socket.close()

    def release(self):
        with self._lock:
            waiting, self.waiting, self.held = self.waiting, [], set()
        for question in waiting:
            self._answer(*question)

    def _serve(self):
        while not self._stopping:
            with contextlib.suppress(TimeoutError):
                self._answer(*self._socket.recvfrom(512))

    def _answer(self, packet, asker):
        labels, end = [], 12
        while length := packet[end]:
            labels.append(packet[end + 1 : end + 1 + length].decode())
            end += 1 + length
        name, kind = ".".join(labels), int.from_bytes(packet[end + 1 : end + 3])
        with self._lock:
            if name in self.held:
                self.waiting.append((packet, asker))
                return
        address, record = self.addresses.get(name), b""
        if address and FAMILIES.get(kind) == (socket.AF_INET6 if ":" in address else socket.AF_INET):
            data = socket.inet_pton(FAMILIES[kind], address)
            record = struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(data)) + data
        header = struct.pack("!HHHHH", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
        self._socket.sendto(packet[:2] + header + packet[12 : end + 5] + record, asker)
