import pytest
from churn import churning_job


@pytest.fixture
def job(tmp_path):
    return churning_job(tmp_path / "job")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
