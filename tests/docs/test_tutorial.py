"""The commands of the tutorial and of the guide to job files, taken from their pages and run in one shell."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
from cluster import BUILD, ROOT, environment
from safetensors.numpy import load_file

NODES = ("node1", "node2")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)


def run_shell(script, folder, scratch, **variables):
    """Returns all that it printed. Whatever it leaves in the background ends with it."""
    env = environment(variables)
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    log = scratch / "shell.log"
    with log.open("w") as out:
        line = ["bash", "-e", "-c", script]
        shell = subprocess.Popen(
            line, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, start_new_session=True
        )
    try:
        shell.wait()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        print(log.read_text())  # pytest shows it if the test fails
    assert shell.returncode == 0
    return log.read_text()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_the_tutorial(tmp_path):
    """The other hosts are home folders on loopback, which have only what `scp` brought."""
    script = f'scp() {{ cp "$1" "$2" "{tmp_path}/${{3/://}}"; }}\n'
    for block in blocks("tutorial.md", "sh"):
        if block.startswith("# On node1, and on node2\n"):
            block = "".join(f"(unset ${{!SHOAL_*}}; HOME={tmp_path / node}; cd\n{block}) &\n" for node in NODES)
        script += block
    script = re.sub(r"\b(127|10)\.0\.0\.1:7400", f"127.0.0.1:{free_port()}", script)
    for home in ("home", *NODES):
        (tmp_path / home).mkdir()

    printed = run_shell(script, ROOT, tmp_path, HOME=str(tmp_path / "home"), MAKEFLAGS=f"BUILD={BUILD}")

    hashes = dict(line[::-1] for line in re.findall(r"^([0-9a-f]{64})  (\w+)/variables", printed, re.M))
    assert list(hashes) == ["first", "second", "third"] and len(set(hashes.values())) == 1
    page = (ROOT / "docs/tutorial.md").read_text()
    accuracy = float(re.search(r'"accuracy": ([\d.]+)', printed)[1])
    assert abs(100 * accuracy - int(re.search(r"reaches about (\d+)%", page)[1])) < 1
    assert re.search(r"worker w2 was lost .*; going on with 2 workers", printed)
    (from_jax,) = re.findall(r"^\d+ shoal devices.*\n", page, re.M)
    assert from_jax in printed


def test_the_guide_to_job_files(tmp_path):
    page = "guide/job-file.md"
    for text in blocks(page, "python") + blocks(page, "yaml"):
        (tmp_path / re.match(r"# (\S+)\n", text)[1]).write_text(text)
    script = f"PATH={BUILD}/bin:$PATH\n" + "".join(blocks(page, "sh"))
    run_shell(script, tmp_path, tmp_path)
    np.testing.assert_allclose(load_file(tmp_path / "fit-out/variables.safetensors")["w"], [3, -1], atol=1e-3)
