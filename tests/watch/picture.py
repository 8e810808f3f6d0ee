"""Takes docs/guide/status-page.png of a real cluster: `PYTHONPATH=tests/support python tests/watch/picture.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from browser import chromium
from cluster import ROOT, wait_until
from debian import unpacked
from faults import FaultyCluster
from web import HTTP, address_of


def stage(cluster, folder):
    """One job loses a worker and then has a straggler, and another waits."""

    def await_steps(more):
        goal = cluster.status()["jobs"][0]["step"] + more
        wait_until(lambda: cluster.status()["jobs"][0]["step"] > goal, "more steps")

    for index in range(5):
        cluster.start_worker(f"w{index}", "--domain", f"rack-{index % 2 + 1}", "--memory", "32MiB")
    cluster.await_workers(5)
    job = ROOT / "examples" / "mlp" / "job.yaml"
    cluster.start_run(
        job, folder / "first", "--set", "steps=5000", "--set", "evaluate=null", "--set", "checkpoint=null"
    )
    wait_until(lambda: cluster.status()["jobs"], "the job")
    await_steps(600)
    cluster.kill(max(cluster.status()["jobs"][0]["workers"]))
    await_steps(400)
    cluster.start_run(job, folder / "second", "--set", "name=sweep-7", "--min-workers", 4, name="second")
    cluster.order(min(cluster.status()["jobs"][0]["workers"]), "slow 50ms")
    await_steps(150)


def main(picture=ROOT / "docs/guide/status-page.png"):
    with chromium() as browser, tempfile.TemporaryDirectory() as folder, FaultyCluster(folder, flags=HTTP) as cluster:
        page = browser.new_page(viewport={"width": 1100, "height": 640})
        stage(cluster, Path(folder))
        page.goto(f"http://{address_of(cluster.processes['coordinator'])}/")
        page.wait_for_selector(".device.slow")
        line = [unpacked("pngquant") / "usr/bin/pngquant", "--nofs", "-"]
        libraries = next(unpacked("pngquant").glob("usr/lib/*-linux-*"), "")
        Path(picture).write_bytes(
            subprocess.check_output(line, input=page.screenshot(), env={"LD_LIBRARY_PATH": libraries})
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
