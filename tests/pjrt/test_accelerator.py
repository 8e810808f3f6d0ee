"""What a worker does for a GPU, shown without one: the meddler takes the CUDA plugin's place, beside a mock driver."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from churn import await_steps
from cluster import ROOT, Cluster, shoal, workers_of_local
from faults import ENDLESS
from jax_runs import run_python
from jobs import program, read_bytes, read_variables, summing_job, write_job
from meddling import checked_tangent, meddling, read_log, start_worker

MIB = 1 << 20
DRIVER = """#include <stdlib.h>
int cuInit(unsigned flags) { return flags; }
int cuDeviceGetCount(int *count) { *count = atoi(getenv("GPU_COUNT")); return 0; }"""


def write_toolkit(folder, version="13.0"):
    for name in ("bin/ptxas", "nvvm/libdevice/libdevice.10.bc"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(version)
    return folder


@pytest.fixture
def site(meddler, tmp_path):
    """Packages as pip lays them out."""
    site = tmp_path / "site packages"
    (site / "jax_plugins/xla_cuda13").mkdir(parents=True)
    shutil.copy(meddler, site / "jax_plugins/xla_cuda13/xla_cuda_plugin.so")
    write_toolkit(site / "nvidia/cu13")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-o", site / "libcuda.so.1"], input=DRIVER.encode(), check=True
    )
    return site


def on_gpu(site, gpus=1, **settings):
    variables = {"PYTHONPATH": str(site), "LD_LIBRARY_PATH": str(site), "GPU_COUNT": str(gpus), "CUDA_ROOT": ""}
    return variables | meddling(**{"platform": "cuda", "memory": 1024 * MIB, "texts": site / "texts"} | settings)


def noted(site, what):
    return re.findall(rf"^{what} (.*)", (site / "texts").read_text(), flags=re.M)


def test_the_compiler_is_asked_for_deterministic_ops_from_cublas(site, tmp_path):
    shoal("check", "--device", "cuda", checked_tangent(tmp_path), env=on_gpu(site, log=tmp_path / "log"))
    seen = read_log(tmp_path / "log")
    assert set(seen["deterministic"]) == set(seen["triton"]) == {1}


def test_no_tool_is_taken_from_the_working_directory(site, tmp_path):
    """The GPU kit's `ptxas` step shows the same on the real plugin."""
    write_toolkit(tmp_path / "cuda_sdk_lib")
    variables = on_gpu(site) | {"PATH": ".:/usr/bin::cuda_sdk_lib/bin:/bin", "CUDA_ROOT": "cuda_sdk_lib"}
    variables["XLA_FLAGS"] = "--xla_gpu_cuda_data_dir=."
    shoal("check", "--device", "cuda", checked_tangent(tmp_path), env=variables, cwd=tmp_path)
    assert noted(site, "PATH") == ["/usr/bin:/bin"]
    (folder,) = re.findall(r'--xla_gpu_cuda_data_dir="(/[^"]*)"$', noted(site, "XLA_FLAGS")[0])
    assert (site / "nvidia/cu13").samefile(folder)


@pytest.mark.parametrize(
    ("given", "seen"),
    [
        ("memory_fraction=1", "memory_fraction float 1"),
        ("visible_devices=0", "visible_devices item 0"),
        ("visible_devices=2,3", "visible_devices item 2 item 3"),
        ("visible_devices=[1]", "visible_devices item 1"),
    ],
)
def test_an_option_has_the_type_that_the_plugin_wants(site, tmp_path, given, seen):
    shoal("check", "--device", "cuda", "--device-option", given, checked_tangent(tmp_path), env=on_gpu(site))
    assert noted(site, "option") == [seen]


def test_the_compiler_reads_its_options_as_their_own_types(tmp_path):
    options = ["xla_backend_optimization_level=1", "xla_gpu_autotune_gemm_rtol=1", "xla_dump_hlo_module_re=7"]
    shoal("check", "--device", "xla", *(f"--device-option={each}" for each in options), checked_tangent(tmp_path))


def local_workers(site, count, variables, *flags):
    return workers_of_local(site / "local", count, "--device", "cuda", *flags, env=variables)


@pytest.mark.parametrize(
    ("gpus", "workers", "flags", "devices", "fractions"),
    [
        (5, 2, [], ["0 1", "2 3 4"], []),
        (1, 3, [], ["0", "0", "0"], [0.25] * 3),
        (2, 3, [], ["0", "0", "1"], [0.375] * 2),
        (8, 2, ["--device-option", "visible_devices=6,7"], ["6", "7"], []),
        (1, 2, ["--device-option", "memory_fraction=0.1"], ["0", "0"], [0.1] * 2),
    ],
)
def test_local_workers_divide_the_gpus(site, gpus, workers, flags, devices, fractions):
    local_workers(site, workers, on_gpu(site, gpus), *flags)
    assert sorted(line.replace("item ", "") for line in noted(site, "option visible_devices")) == devices
    assert [float(line) for line in noted(site, "option memory_fraction float")] == fractions


def test_the_fingerprint_has_what_decides_the_bits_and_no_more(site, tmp_path):
    def fingerprint(*flags, **variables):
        return local_workers(site, 1, on_gpu(site) | variables, *flags)[0]["fingerprint"]

    usual = fingerprint("--threads", 1)
    assert fingerprint("--threads", 3, "--device-option", "memory_fraction=0.5") == usual
    assert fingerprint(CUDA_ROOT=str(write_toolkit(tmp_path / "same"))) == usual
    others = {
        fingerprint(CUDA_ROOT=str(write_toolkit(tmp_path / "newer", "13.1"))),
        fingerprint(NVIDIA_TF32_OVERRIDE="1"),
        fingerprint(CUBLAS_WORKSPACE_CONFIG=":16:8"),
        fingerprint("--device-option", "xla_gpu_enable_triton_gemm=true"),
    }
    assert len(others | {usual}) == 5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"break": 0}, "ECC error"),
        ({"miscompile": 1}, "a product has"),
        ({"refuse_canary": "dot_general"}, "cannot compile"),
    ],
)
def test_a_worker_that_cannot_multiply_never_joins(meddler, tmp_path, settings, words):
    with Cluster(tmp_path) as cluster:
        worker = start_worker(cluster, "w", meddler, **settings)
        assert worker.popen.wait(120) != 0
        assert "cannot run a small test program" in worker.stderr and words in worker.stderr, worker.stderr
        assert "joined" not in cluster.processes["coordinator"].stderr


def test_a_device_that_stays_broken_ends_its_worker_and_not_the_job(meddler, tmp_path):
    job = summing_job(tmp_path / "job", steps=30)
    with Cluster(tmp_path) as cluster:
        start_worker(cluster, "good", meddler)
        bad = start_worker(cluster, "bad", meddler, **{"break": 25})
        cluster.await_workers(2)
        assert json.loads(cluster.run(job, tmp_path / "out").stdout)["recoveries"] >= 1
        bad.wait(status=1)
        assert "is broken" in bad.stderr and "ECC error" in bad.stderr
        cluster.run(job, tmp_path / "calm")
    assert read_bytes(tmp_path / "out") == read_bytes(tmp_path / "calm")
    assert read_variables(tmp_path / "out")["total"] == 6 * sum(range(1, 41))


def test_one_error_is_the_job_s_and_the_worker_stays(meddler, tmp_path):
    job = summing_job(tmp_path / "job", steps=5)
    with Cluster(tmp_path) as cluster:
        start_worker(cluster, "w", meddler, stumble=1)
        assert "ECC error" in cluster.run(job, tmp_path / "failed", status=1).stderr
        cluster.run(job, tmp_path / "out")
    assert read_variables(tmp_path / "out")["total"] == sum(range(1, 41))


def counting_job(folder, size, **keys):
    """Each step takes a row, adds it to a large variable, and reports it. No step downloads that to look for NaNs."""
    kind = f"{size}xf32"
    body = f"""
  %r = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<1xf32>) -> tensor<{kind}>
  %next = stablehlo.add %w, %r : tensor<{kind}>"""
    files = {"step.mlir": program({"w": kind, "x": "1xf32"}, {"next": kind, "x": "1xf32"}, body)}
    files |= {"x.npy": np.ones(4, np.float32), "w.npy": np.arange(size, dtype=np.float32)}
    args = [{"name": "w", "kind": "variable", "from": "w.npy"}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    results = [{"updates": "w"}, {"name": "x"}]
    return write_job(folder, files, replicas=1, args=args, results=results, allow_nan=True, **keys)


def test_a_download_goes_through_pinned_memory_a_few_chunks_at_a_time(site, tmp_path):
    size = 40 * MIB // 4 + 3
    flags = ["--local", 1, "--device", "cuda", "--snapshot-interval", "1h", "--out", tmp_path / "out"]
    shoal("run", counting_job(tmp_path, size, steps=2), *flags, env=on_gpu(site, log=tmp_path / "log"))
    np.testing.assert_array_equal(read_variables(tmp_path / "out")["w"], np.arange(size) + 2)
    seen = read_log(tmp_path / "log")
    assert len(seen["pinned"]) > 40 and all(seen["pinned"]) and seen["unpinned"] == [1]
    assert 1 < max(seen["in_flight"]) <= 2 * 8  # a snapshot's and the last read's may overlap


def test_steps_go_on_while_a_snapshot_leaves_the_device(meddler, tmp_path):
    log, gate = tmp_path / "log", tmp_path / "gate"
    with Cluster(tmp_path) as cluster:
        start_worker(cluster, "w", meddler, memory=1024 * MIB, log=log, gate=gate)
        run = cluster.start_run(counting_job(tmp_path / "job", MIB // 2, steps=1), tmp_path / "out", *ENDLESS)
        run.wait_until(lambda: log.exists() and "held" in log.read_text(), "a snapshot began")
        await_steps(run, tmp_path / "out", 1000)
        gate.touch()
        run.kill()


def test_a_scatter_gets_no_index_that_could_pass_for_another(site):
    """That XLA's own fault is gone by this, only the GPU kit can show."""
    run_python(ROOT / "tests/support/scatters.py", workers=1, devices=1, flags=["--device", "cuda"], env=on_gpu(site))
    assert "dense<-48>" in (site / "texts").read_text()


PRECISE = """
import jax, jax.numpy as jnp, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

jax.config.update("jax_default_matmul_precision", "highest")
mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y"))
put = lambda shape, *spec: jax.device_put(np.ones(shape, np.float32), NamedSharding(mesh, P(*spec)))
step = jax.jit(lambda w, x: w - jax.grad(lambda w: jnp.tanh(x @ w).sum())(w), donate_argnums=0)
conv = jax.jit(jax.grad(lambda k, x: jnp.tanh(jax.lax.conv(x, k, (1, 1), "SAME")).sum()))
ragged = jax.jit(lambda x, w: jax.lax.ragged_dot(x, w, jnp.array([3, 5])))
jax.block_until_ready([
    step(put((512, 512)), put((8, 512), ("x", "y"))),
    step(put((64, 64), "x", "y"), put((6, 64), "x")),
    conv(put((4, 2, 3, 3)), put((2, 2, 8, 8), "x", None, "y")),
    ragged(put((8, 4)), put((2, 4, 4))),
])
"""


def test_precision_reaches_every_product(meddler, tmp_path):
    run_python("-c", PRECISE, workers=1, flags=["--device", meddler], env=meddling(texts=tmp_path / "texts"))
    products = re.findall(r'"stablehlo\.(?:dot_general|convolution)".*xf32>.*', (tmp_path / "texts").read_text())
    assert len(products) >= 7 and [line for line in products if line.count("HIGHEST") != 2] == []
