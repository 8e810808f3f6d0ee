"""The sbatch script on this host, with an `srun` that only runs its command. test_slurm.py has a real Slurm."""

import os
import socket
import subprocess

from cluster import PATIENCE, ROOT, SHOAL, environment
from jobs import summing_job


def test_the_http_port_is_the_coordinators_and_not_also_its_nodes_workers(tmp_path):
    (tmp_path / "srun").write_text('#!/bin/bash\nwhile [[ $1 == --* ]]; do shift; done\nexec "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    variables = {"SLURM_JOB_ID": "1", "SLURM_JOB_NUM_NODES": "1", "SLURMD_NODENAME": "n1", "SHOAL_HTTP": address}
    variables |= {"SHOAL_SLURM_HOST": "127.0.0.1", "PATH": f"{tmp_path}:{SHOAL.parent}:{os.environ['PATH']}"}
    line = ["bash", ROOT / "deploy/slurm/shoal.sbatch", "run", summing_job(tmp_path, steps=2), "--wait=30s"]
    done = subprocess.run(
        line, cwd=tmp_path, env=environment(variables), capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    (said,) = [line for line in done.stderr.splitlines() if address in line]
    assert " coordinator: " in said
