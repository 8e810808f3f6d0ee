"""`shoal exec --trace`."""

import json

from jax_runs import run_python
from traces import Trace

PROGRAM = """
import os
os.chdir("/")
import jax, numpy as np

def total(x):
    jax.debug.callback(lambda _: None, x)
    y = jax.numpy.tanh(x @ x)
    return jax.lax.psum(y, "i") + jax.lax.ppermute(y, "i", [(0, 1), (1, 0)])

print(np.asarray(jax.pmap(total, "i")(np.zeros((2, 64, 64), np.float32))).sum())
"""


def test_a_jax_program_is_traced_with_its_own_lines(tmp_path):
    (tmp_path / "model.py").write_text(PROGRAM)
    flags = "--trace", "trace.json", "--log-format", "json", "--job-name", "mine"
    done = run_python("model.py", devices=2, flags=flags, cwd=tmp_path)
    assert done.stdout == "0.0\n"
    trace = Trace(tmp_path / "trace.json")
    assert trace.find("dropped") == []
    assert all(span.args["detail"].startswith("jit_") for span in trace.find("submit"))
    for worker in "worker local-0", "worker local-1":
        (dot,) = trace.find("kernel", worker, "dot_general model.py:8")
        assert dot.args["operations"] == 2 * 64**3
        assert dot.args["source"].startswith(f"{tmp_path}/model.py:8:")
        (psum,) = trace.find("collective", worker, "all_reduce")
        assert (psum.args["source"], psum.args["bytes"]) == ("model.py:9", 4 * 64 * 64)
        assert {"send", "receive", "send to the host"} <= {span.name for span in trace.find("transfer", worker)}

    done = run_python("model.py", devices=2, flags=(*flags, "--trace-size", "2KiB"), cwd=tmp_path)
    notice = json.loads(done.stderr.split("\n")[-2])
    assert notice.items() >= {"job": Trace(tmp_path / "trace.json").jobs.pop(), "job_name": "mine"}.items()
    assert "did not fit in its size of 2.0 KiB" in notice["message"]
