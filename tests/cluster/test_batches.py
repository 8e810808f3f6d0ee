"""Batched puts and fetches from a client that is not libshoal."""

import pytest
from cluster import Cluster
from peer import U8, Job

pytestmark = pytest.mark.sanitize
PAIR = {"id": 2, "devices": [0, 1], "shape": {"dtype": U8, "dims": [2]}, "is_inline": True}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("batches"), 1) as running:
        yield running


@pytest.fixture
def job(cluster):
    with Job(cluster.address, cluster.keys / "client") as client:
        yield client.open(devices=2)


def test_a_batch_comes_back_in_the_order_asked(job):
    job.command("put", **PAIR, data=b"abcd", payload_of=[0, 1])
    job.expect("done")
    job.command("fetch", id=2, devices=[1, 0])
    assert job.expect("chunk")["data"] == b"cdab"


@pytest.mark.parametrize(
    "fields",
    [
        {"payload_of": [1, 0]},
        {"payload_of": [0, 2]},
        {"payload_of": [-1, 0]},
        {"payload_of": [0]},
        {"payload_of": [0, 1], "data": b"abc"},
        {"payload_of": [0, 1], "data": b""},
        {"payload_of": [0, 1], "data": bytes(2 * 8193)},
        {"payload_of": [0, 1], "is_inline": False},
    ],
)
def test_a_malformed_batch_ends_the_job(job, fields):
    job.command("put", **PAIR | {"data": b"abcd"} | fields)
    assert "the client sent a put" in job.expect("end")["error"]


def test_a_fetch_of_unequal_tensors_fails(job):
    job.command("put", **PAIR, data=b"abcd", payload_of=[0, 1])
    job.put(2, b"longer")
    job.command("fetch", id=2, devices=[1, 0])
    assert "unequal sizes" in job.expect("failed")["error"]
