"""A peer can ask ZeroMQ for any routing id, even one that libzmq gives to another. The coordinator must not care."""

import contextlib
import os
import struct
import subprocess
from pathlib import Path

import pytest
from cluster import BUILD, Cluster, shoal
from peer import FRAME, Peer, encode

pytestmark = pytest.mark.skipif(BUILD.name in ("asan", "tsan"), reason="a sanitizer's library must be loaded first")
FIRST_IDS = [struct.pack(">BI", 0, number) for number in range(16)]


@pytest.fixture
def cluster(tmp_path):
    """Its coordinator has had no connection, so libzmq will hand out FIRST_IDS."""
    subprocess.run(["cc", "-shared", "-o", tmp_path / "rand.so", Path(__file__).with_name("fixed_rand.c")], check=True)
    with Cluster(tmp_path, flags=["--heartbeat-timeout", "10m", "--shortcuts"]) as cluster:
        shoal("keys", "add", "bob", cluster.keys / "bob", "--keys", cluster.keys)
        cluster.kill("coordinator")
        cluster.start_coordinator(env={"LD_PRELOAD": os.fspath(tmp_path / "rand.so")})
        yield cluster


def bobs(cluster, stack, routing_ids):
    return [stack.enter_context(Peer(cluster.address, cluster.keys / "bob", each)) for each in routing_ids]


def test_taking_the_id_that_comes_next_does_not_abort_the_coordinator(cluster):
    with contextlib.ExitStack() as stack:
        peers = bobs(cluster, stack, FIRST_IDS)
        assert cluster.status()["workers"] == []
        assert [peer.status().get("workers") for peer in peers] == [None] * len(FIRST_IDS)


def test_taking_the_id_of_a_session_on_a_shortcut_does_not_close_it(cluster):
    with contextlib.ExitStack() as stack:
        with Peer(cluster.address, cluster.keys / "client") as ann:
            shortcut = ann.take_shortcut()
            assert shortcut.ask(ann.next_piece(FRAME, encode("status_query"))) == ["cluster_status"]
        cluster.status()  # by now libzmq has seen her first connection end, and its id is free
        bobs(cluster, stack, FIRST_IDS)
        assert shortcut.ask(ann.next_piece(FRAME, encode("status_query"))) == ["cluster_status"]


def test_peers_that_ask_for_one_id_get_a_session_each(cluster):
    with contextlib.ExitStack() as stack:
        for peer in bobs(cluster, stack, [b"same", b"same", b"5byte", b"5byte", b"x" * 255]):
            assert "workers" not in peer.status()
