"""Whoever has recorded a link and then reads the servers' memory finds nothing that opens the recording.

The test is the other end of each link, so it knows every secret to look for."""

import contextlib
import re
from pathlib import Path

import pytest
from cluster import BUILD
from peer import FRAME, U8, WHOLE, encode
from tenants import SharedCluster

pytestmark = pytest.mark.skipif(BUILD.name in ("asan", "tsan"), reason="a sanitizer maps terabytes")
RECORD_BYTES, KEY_LIFE_BYTES = 256 << 10, 64 << 20


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with SharedCluster(tmp_path_factory.mktemp("secrecy"), workers=1) as cluster:
        yield cluster


def held(process, secrets):
    """Those of them that are anywhere in its writable memory."""
    found = set()
    regions = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{process.pid}/maps").read_text(), re.MULTILINE)
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for start, end in ((int(start, 16), int(end, 16)) for start, end in regions):
            with contextlib.suppress(OSError):  # it has been unmapped since
                memory.seek(start)
                data = memory.read(end - start)
                found |= {secret for secret in secrets if secret in data}
    return found


def check_holds_only_current_keys(process, records, others=()):
    current = {records.outgoing.key, records.incoming.key}
    assert held(process, {*current, *records.outgoing.spent, *records.incoming.spent, *others}) == current


def test_each_link_has_an_exchange_of_its_own_and_leaves_no_key_behind(cluster):
    with cluster.job("client") as job:
        links = [job.open().link(), job.link()]
        assert links[0].peer_key != links[1].peer_key
        for label in range(1, 4):
            links[0].deliver(label, bytes(2000), ends_key=True)
        check_holds_only_current_keys(cluster.processes["w0"], links[0], links[0].exchange.secrets)
        job.open().link().deliver(1, b"x")  # so the worker has left the first epoch
        keys = [each.key for link in links for each in (link.outgoing, link.incoming)]
        assert held(cluster.processes["w0"], keys) == held(cluster.processes["coordinator"], keys) == set()


def test_a_worker_changes_keys_as_it_sends(cluster):
    with cluster.job("client") as job:
        link = job.open().link()
        job.command("put", id=1, devices=[0], shape={"dtype": U8, "dims": [RECORD_BYTES]})
        link.deliver(job.sequence, bytes(RECORD_BYTES))
        for _ in range(2 * KEY_LIFE_BYTES // RECORD_BYTES + 1):
            job.command("fetch", id=1)
            assert link.read() == (WHOLE, bytes(RECORD_BYTES))
        assert len(link.incoming.spent) >= 5  # the first secret, and a key and a secret for each change
        check_holds_only_current_keys(cluster.processes["w0"], link)


def test_a_shortcut_changes_keys_and_leaves_none_behind(cluster):
    with cluster.peer("client") as peer:
        shortcut = peer.take_shortcut()
        for _ in range(3):
            assert shortcut.ask(peer.next_piece(FRAME, encode("status_query")), ends_key=True) == ["cluster_status"]
        check_holds_only_current_keys(cluster.processes["coordinator"], shortcut)
