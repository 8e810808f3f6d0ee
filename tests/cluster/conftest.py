import pytest
from cluster import Cluster


@pytest.fixture(scope="session")
def two_workers(tmp_path_factory):
    """One cluster for the tests that only run jobs on it."""
    with Cluster(tmp_path_factory.mktemp("two-workers"), workers=2) as cluster:
        yield cluster
