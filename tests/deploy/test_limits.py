"""What workers take of their machine. tests/unit/base has the layouts of both versions of cgroups."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from cluster import SHOAL, Cluster, Process, environment, shoal, wait_until


@pytest.fixture
def cgroup():
    """A new one below our own, with a quota of one core and a half."""
    own = Path("/proc/self/cgroup").read_text()
    version_1 = re.search(r"^\d+:((?:\w+,)*cpu(?:,\w+)*):(.*)", own, re.M)
    parent = "".join(version_1.groups()) if version_1 else own.rsplit(":", 1)[1].strip()
    folder = Path(f"/sys/fs/cgroup/{parent}/shoal-test-{os.getpid()}")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("on one core, a quota changes nothing")
    try:
        folder.mkdir()
        (folder / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("150000")
    except OSError as error:
        pytest.skip(f"no cgroup with a CPU quota can be made here: {error}")
    else:
        yield folder
    finally:
        if folder.exists():
            wait_until(lambda: not (folder / "cgroup.procs").read_text(), "the cgroup was empty")
            folder.rmdir()


def start_in(cgroup, *words, **options):
    line = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs", SHOAL, *words]
    return subprocess.Popen(line, env=environment(), text=True, **options)


@pytest.mark.parametrize(("flags", "threads"), [([], "1 thread"), (["--threads=3"], "3 threads")])
def test_a_worker_has_a_thread_for_each_whole_core_of_the_quota(cgroup, tmp_path, flags, threads):
    with Cluster(tmp_path) as cluster:
        words = ["worker", "--coordinator", cluster.address, "--keys", cluster.keys, *flags]
        with start_in(cgroup, *words, stderr=subprocess.PIPE) as worker:
            said = next(line for line in worker.stderr if "computing with" in line)
            worker.kill()
    assert f"computing with {threads} and" in said


def test_local_workers_share_the_quota(cgroup):
    with start_in(cgroup, "local", "--workers=1", stdout=subprocess.PIPE) as local:
        try:

            def workers():
                return [child for child in psutil.Process(local.pid).children() if child.name() == "shoal-worker"]

            assert "--threads=1" in wait_until(workers, "the worker")[0].cmdline()
        finally:
            local.terminate()


def test_local_workers_share_the_memory(tmp_path):
    def budgets(*flags):
        with Process(tmp_path / "local", ["local", *flags]) as local:
            local.wait_until(lambda: "SHOAL_KEYS" in local.stdout, "the cluster")
            status = shoal("status", "--json", env=dict(line.split("=", 1) for line in local.stdout.splitlines()))
            local.signal(signal.SIGINT)
            local.wait()
        return [worker["memory_limit_bytes"] for worker in json.loads(status.stdout)["workers"]]

    (whole,) = budgets("--workers=1")
    assert budgets("--workers=3") == [whole // 3] * 3
    assert budgets("--workers=2", "--memory=1GiB") == [2**30] * 2
