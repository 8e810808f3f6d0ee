"""Variables that turn NaN or infinite."""

import shutil

import numpy as np
import pytest
from cluster import shoal
from faults import ENDLESS
from jobs import program, read_variables, write_job
from saved import manifest_of, sharing_cluster, whole_steps

pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with sharing_cluster(tmp_path_factory) as cluster:
        yield cluster


@pytest.fixture(params=["client", "workers"])
def writer(request, cluster, tmp_path, out):
    """The flags that have it write the checkpoints, and their folder."""
    if request.param == "client":
        return [], out / "checkpoints"
    return [
        "--data-dir",
        cluster.folder / "data",
        "--set",
        f"name={tmp_path.name}",
    ], cluster.folder / "data" / tmp_path.name


def diverging_job(folder, bad=np.nan, other=1, **keys):
    """Step 50 adds `bad` to the last element of `w`. Dividing `other` by itself fills its tiles' padding with NaN."""
    body = """
  %row = stablehlo.reshape %x : (tensor<1x5xf32>) -> tensor<5xf32>
  %next = stablehlo.add %w, %row : tensor<5xf32>
  %same = stablehlo.divide %other, %other : tensor<3x5xf32>"""
    step = program({"other": "3x5xf32", "w": "5xf32", "x": "1x5xf32"}, {"same": "3x5xf32", "next": "5xf32"}, body)
    rows = np.ones((60, 5), np.float32)
    rows[50, 4] = bad
    args = [
        {"name": "other", "kind": "variable", "value": other, "sharding": "{devices=[1,2]0,1}"},
        {"name": "w", "kind": "variable", "value": 0, "sharding": "{devices=[2]0,1}"},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
    ]
    keys = {"cores": 2, "steps": 200, "args": args, "results": [{"updates": ["other", "w"]}]} | keys
    return write_job(folder, {"step.mlir": step, "x.npy": rows}, **keys)


def test_a_nan_stops_the_run_and_the_advice_finds_its_launch(cluster, tmp_path, out, writer):
    flags, folder = writer
    job = diverging_job(tmp_path / "job", checkpoint={"every": 20})
    for _ in range(2):
        text = cluster.run(job, out, *flags, status=1).stderr
        assert 'steps: variable "w" has turned NaN' in text and "goes on from the checkpoint of step 40 " in text
        assert whole_steps(folder) == [20, 40] and not (out / "variables.safetensors").exists()
    assert "`--set record=nan`" in text
    cluster.run(job, out, *flags, "--set", "record=nan")
    text = shoal("replay", out / "step-50.recording", status=1).stdout
    assert 'result "w" of replica 0, core 1 is not finite' in text and '"other"' not in text
    assert whole_steps(folder) == [40, 160, 180, 200]
    text = cluster.run(job, out, *flags, status=1).stderr
    assert '"w" has turned NaN' in text and f"remove the folders after the last finite step from {folder}" in text
    for step in (160, 180, 200):
        shutil.rmtree(folder / f"step-{step:09}")
    cluster.run(job, out, *flags, "--set", "steps=50")
    assert read_variables(out)["w"].tolist() == [50] * 5


@pytest.mark.parametrize(("bad", "keys", "word"), [(np.nan, {"allow_nan": True}, "nan"), (np.inf, {}, "infinity")])
def test_the_last_finite_checkpoint_is_never_pruned(cluster, tmp_path, out, writer, bad, keys, word):
    flags, folder = writer
    job = diverging_job(tmp_path / "job", bad, checkpoint={"every": 20, "keep": 2}, **keys)
    for steps in (100, 200):
        cluster.run(job, out, *flags, "--set", f"steps={steps}")
        assert whole_steps(folder) == [40, steps - 20, steps]
    marks = {
        name: entry.get("not_finite") for name, entry in manifest_of(folder, 200)["checkpoint"]["variables"].items()
    }
    assert marks == {"other": None, "w": word}
    np.testing.assert_equal(read_variables(out)["w"], [200] * 4 + [bad])


@pytest.mark.parametrize("flags", [ENDLESS, ("--set", "steps=51")], ids=["endless", "in-the-last-step"])
@pytest.mark.threads
def test_a_nan_is_found_without_checkpoints(cluster, tmp_path, out, flags):
    job = diverging_job(tmp_path / "job", checkpoint={"every": "never"})
    assert 'variable "w" has turned NaN' in cluster.run(job, out, *flags, status=1).stderr
    assert not (out / "variables.safetensors").exists()


def test_a_variable_that_starts_as_nan_neither_stops_the_run_nor_hides_another(cluster, tmp_path, out):
    keys = {"other": float("nan"), "checkpoint": {"every": 20}}
    cluster.run(diverging_job(tmp_path / "job", bad=1, **keys), out)
    assert whole_steps(out / "checkpoints") == [160, 180, 200]
    text = cluster.run(diverging_job(tmp_path / "job", **keys), tmp_path / "second", status=1).stderr
    assert '"w" has turned NaN' in text and '"other"' not in text
