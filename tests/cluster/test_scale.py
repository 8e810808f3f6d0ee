"""Many real workers, and as many logical devices as a job can have."""

import pytest
from churn import churning_job
from cluster import FULL
from fleet import Fleet, check_bits, run_with_faults


@pytest.mark.timeout(900)
def test_4096_devices_keep_their_bits_through_a_lost_worker_and_a_lost_coordinator(tmp_path):
    workers = 128 if FULL else 12  # past eight, collectives are relayed
    job = churning_job(tmp_path / "job", size=64, replicas=4096, steps=10**9)
    with Fleet(tmp_path / "fleet", workers + 1) as fleet:
        run_with_faults(fleet, job, tmp_path / "out", workers, steps_between=10)
    check_bits(job, tmp_path / "out")
