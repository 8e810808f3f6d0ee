"""What every device must pass, on a PJRT plugin. The GPU kit runs this file on a GPU."""

import os
import pickle
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sharded_transformer as transformer
from churn import churning_job
from cluster import BUILD, FULL, ROOT, command_line, environment, shoal
from jax_runs import PYTHON, run_python
from jobs import read_bytes, read_lines, write_job
from plugins import DEVICE, FLAGS, OPTIONS

SUITE = ROOT.parent / "shared" / "stablehlo-suite"
PROGRAMS = ROOT / "tests" / "jax" / "programs.py"


def test_the_conformance_suite():
    """Only the stress tests are left to the full run."""
    variables = {"SHOAL_TEST_DEVICE": DEVICE, "SHOAL_BUILD": str(BUILD), "SHOAL_DEVICE_OPTION": " ".join(OPTIONS[1:])}
    command = [BUILD / "tests" / "api", "--jobs", "2", *([] if FULL else ["--filter", "!(stress/*)"])]
    done = subprocess.run(command, env=environment(variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(re.search(r"Passing: (\d+)", done.stderr)[1]) > 30


def failures_among(files):
    command = command_line(["check", *FLAGS, "--threads", 1, *files])
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    print(done.stdout, done.stderr[-4000:])
    lines = done.stdout.splitlines()
    failed = {os.path.basename(line) for line in lines if line.startswith("FAIL ")}
    assert lines[-1:] == [f"{len(files) - len(failed)} passed, {len(failed)} failed"]
    return failed


@pytest.mark.timeout(3600)
@pytest.mark.skipif(not SUITE.is_dir(), reason="StableHLO's suite is not in ../shared/stablehlo-suite")
def test_the_stablehlo_suite():
    """Only the files that the docs list may fail. The sample always has those that XLA alone gets wrong."""
    (row,) = re.findall(rf"^\| `{DEVICE}` \|.*\.mlir.*", (ROOT / "docs/reference/devices.md").read_text(), flags=re.M)
    documented = set(re.findall(r"`(\S+\.mlir)`", row))
    files = sorted(SUITE.rglob("*.mlir"))
    assert documented <= {file.name for file in files} and len(documented) <= 0.02 * len(files)
    if not FULL:
        hard = [SUITE / "spec-examples" / f"{name}.mlir" for name in ("add", "bitcast_convert", "cbrt", "maximum")]
        hard.append(SUITE / "programs" / "gather_float32_10_10_10_uint32_2.mlir")
        files = sorted({*hard, *random.Random(1).sample(files, 60)})
    parts = min(len(os.sched_getaffinity(0)), 12)
    with ThreadPoolExecutor(parts) as pool:
        assert set().union(*pool.map(failures_among, [files[part::parts] for part in range(parts)])) <= documented


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformer")
    return transformer.export(folder) | {"folder": folder}


@pytest.mark.parametrize("layout", transformer.LAYOUTS if FULL else ["two_dimensional"])
def test_the_sharded_transformer(exported, layout, tmp_path):
    job = write_job(tmp_path, {}, **transformer.job_keys(exported["folder"], layout))
    for workers in (1, 2):
        cluster = ["--local", workers, "--min-workers", workers, "--threads", 1, *FLAGS]
        assert f" {DEVICE} worker" in shoal("run", job, *cluster, "--out", tmp_path / str(workers), timeout=280).stderr
    losses = [line["loss"][0] for line in read_lines(tmp_path / "2")]
    np.testing.assert_allclose(losses, exported["losses"], atol=1e-4, rtol=0)
    assert read_bytes(tmp_path / "1") == read_bytes(tmp_path / "2")


@pytest.mark.timeout(1800)
def test_jax_programs_agree_with_the_cpu_back_end(tmp_path):
    names = re.findall(r"^def ((?:single|many)_\w+)", PROGRAMS.read_text(), flags=re.M)
    names = names if FULL else ["many_shard_map", "many_callbacks", *random.Random(1).sample(names, 2)]
    run_python(PROGRAMS, tmp_path / "ours", *names, flags=FLAGS, timeout=1500)
    variables = environment({"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"})
    subprocess.run([PYTHON, PROGRAMS, tmp_path / "theirs", *names], env=variables, check=True)
    ours, theirs = (pickle.loads((tmp_path / name).read_bytes()) for name in ("ours", "theirs"))
    for name in names:
        assert ours[name] and not isinstance(ours[name], str), f"{name}: {ours[name]}"
        for (got, *_), (wanted, *_) in zip(ours[name], theirs[name], strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), name
            if bound := {"float32": 2e-5, "complex64": 2e-5, "float64": 1e-12, "complex128": 1e-12}.get(got.dtype.name):
                np.testing.assert_allclose(
                    got, wanted, rtol=0, atol=bound * np.abs(wanted).max(initial=0), err_msg=name
                )
            else:
                np.testing.assert_array_equal(got, wanted, err_msg=name)


def test_scatters_drop_what_is_out_of_range():
    run_python(ROOT / "tests/support/scatters.py", workers=1, devices=1, flags=FLAGS)


@pytest.mark.timeout(1800)
def test_a_chaos_run(tmp_path):
    job = churning_job(tmp_path, steps=3000 if FULL else 600, checkpoint={"every": 200})
    pace = ["--interval", "100ms", "--heartbeat-timeout", "1s", "--snapshot-interval", "100ms"]
    words = ["--seed", 1, "--faults", 100 if FULL else 6, *pace, *FLAGS, "--threads", 1, "--quiet"]
    text = shoal("chaos", job, *words, timeout=1500).stdout
    assert text.endswith("verdict: the same bytes\n") and re.search(r"\b[1-9]\d* of \d+ faults", text), text
