"""`shoal plan`, and rewrites whose effect only shows between real workers."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from cluster import ROOT, Cluster, shoal
from jobs import program, read_bytes, read_lines, summing_job, write_job

MLP = ROOT / "examples" / "mlp" / "job.yaml"
PIPELINED = ROOT / "examples" / "layouts" / "pipelined.yaml"


def plan(job, *settings):
    return json.loads(shoal("plan", job, "--json", *(word for one in settings for word in ("--set", one))).stdout)


def by_name(slots):
    return {slot["name"]: slot for slot in slots}


@pytest.fixture(scope="module")
def three_workers(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), 3) as cluster:
        yield cluster


@pytest.mark.sanitize
def test_the_plan_has_shardings_collectives_assignment_and_memory():
    whole = plan(MLP, "options.shard_updates=false", "topology=[2,2,1,2]")
    step = whole["programs"][0]
    weights = sum(slot["bytes"] for slot in step["arguments"][:6])
    assert [entry["coordinates"] for entry in whole["assignment"]] == [[0, y, 0, c] for y in (0, 1) for c in (0, 1)]
    assert [(one["op"], one["bytes"], one["members"]) for one in step["collectives"]] == [("all_reduce", weights, 4)]
    assert step["sent_bytes"] == pytest.approx(2 * 3 * weights, abs=32)
    assert step["memory"]["peak_bytes"] >= 4 * weights  # with two moments and the gradient

    sharded = plan(MLP)["programs"]
    assert by_name(sharded[0]["arguments"])["m.w1"]["sharding"] == "tiled 4x1 across replicas"
    assert by_name(sharded[1]["results"])["w1"]["shard"] == "f32[196,256]"
    assert sharded[0]["sent_bytes"] == pytest.approx(step["sent_bytes"], abs=32)
    assert sharded[0]["memory"]["peak_bytes"] < 0.6 * step["memory"]["peak_bytes"]


@pytest.mark.sanitize
def test_a_pipeline_sends_one_activation_each_way_for_each_micro_batch(tmp_path):
    step = plan(PIPELINED)["programs"][0]
    sends = [(one["core"], one["shapes"]) for one in step["collectives"] if one["op"] == "send" and one["bytes"] > 4096]
    assert sends == [(0, ["f32[4,64,128]"])] * 4 + [(1, ["f32[4,64,128]"])] * 4
    assert by_name(step["arguments"])["v.2.up"]["sharding"] == "tiled 2x1 across replicas, core 1"

    # The stages overlap: the first sends every micro-batch on before it waits for any.
    shoal("plan", PIPELINED, "--dump", tmp_path)
    (last,) = tmp_path.glob("0-step.*-annotate.mlir")
    first_stage = last.read_text().split("@core_1")[0]
    assert re.findall(r"stablehlo\.(send|recv).*4x64x128", first_stage) == ["send"] * 4 + ["recv"] * 4


@pytest.mark.sanitize
def test_the_plan_as_text_as_a_picture_and_after_each_pass(tmp_path):
    text = shoal("plan", PIPELINED, "--dump", tmp_path).stdout
    assert re.search(r"1\.gain1 +variable +f32\[128\] +core 0", text)
    assert "replica 1, core 1: device 3 at (1, 0, 0, 1)" in text
    assert re.search(r"send +128\.0 KiB +core 1 to core 0", text) and "peak memory on a device" in text
    passes = [path.stem.split("-")[-1] for path in sorted(tmp_path.glob("0-step.*"))]
    assert passes[:2] == ["read", "normalize"] and {"partition", "shard_updates", "bucket"} <= set(passes)

    picture = shoal("plan", PIPELINED, "--dot").stdout
    assert picture.startswith("digraph plan {") and picture.count("{") == picture.count("}")
    ends = {end for edge in re.findall(r"(\w+) -> (\w+)", picture) for end in edge}
    assert ends <= set(re.findall(r"^ *(\w+) \[", picture, re.MULTILINE))
    assert "p0_core0 -> p0_core1" in picture and "p0_core1 -> p0_core0" in picture


def matrix_job(folder, w, x="replicated"):
    """The shardings are written as they are, without quotes."""
    step = program({"w": "4x6xf32", "x": "4x6xf32"}, {"y": "4x6xf32"}, "%y = stablehlo.add %w, %x : tensor<4x6xf32>")
    job = write_job(folder, {"step.mlir": step}, steps=1, cores=4, options={"mesh": "a=2, b=2"})
    entries = [f"  - {{name: {name}, kind: variable, value: 0, sharding: {s}}}\n" for name, s in (("w", w), ("x", x))]
    job.write_text(f"{job.read_text()}results: [{{name: y}}]\nargs:\n{''.join(entries)}")
    return job


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("sharding", "tiles"),
    [("[a, _]", [2, 1]), ("[null, b]", [1, 2]), ("[1, 4]", [1, 4]), ("[(a, b), _]", [4, 1]), ("[~, [b, a]]", [1, 4])],
)
def test_a_sharding_needs_no_quotes(tmp_path, sharding, tiles):
    assert plan(matrix_job(tmp_path, sharding))["programs"][0]["arguments"][0]["tiles"] == tiles


@pytest.mark.parametrize("sharding", ["core 4", "[c, _]", "[3, 1]", "[4]", "[{a: 1}, _]"])
def test_a_wrong_sharding_is_reported_at_its_line(tmp_path, sharding):
    job = matrix_job(tmp_path, "replicated", sharding)
    assert shoal("plan", job, status=2).stderr.startswith(f"{job}:{len(job.read_text().splitlines())}: ")


def test_a_switch_that_is_not_honoured_has_a_notice(tmp_path):
    job = matrix_job(tmp_path, "core 1")
    assert len(plan(job, "options.memory=1KiB")["programs"][0]["notices"]) == 1
    _, automatic, memory = plan(job, "options.memory=100", "sharding=auto")["programs"][0]["notices"]
    assert "automatic sharding has no effect" in automatic and "`memory` is 100 B" in memory


def test_the_picture_joins_a_slot_to_the_cores_that_hold_it(tmp_path):
    picture = shoal("plan", matrix_job(tmp_path, "core 2", "[a, b]"), "--dot").stdout
    edges = re.findall(r"p0_arguments(\d) -> p0_core(\d)", picture)
    assert edges == [("0", "2"), *(("1", core) for core in "0123")]
    assert "core 3: device 3 at (0, 0, 0, 3)" in picture


def test_the_program_does_not_grow_with_the_replicas():
    few, many = (plan(MLP, f"replicas={count}", "options.shard_updates=false") for count in (4, 4096))
    assert len(many["assignment"]) == 4096
    assert many["programs"][0]["plan_bytes"] <= few["programs"][0]["plan_bytes"] + 16  # for the digits of the count


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("options.bucket_size=1", 'did you mean "bucket_bytes"?'),
        ("options.host_core=1", "host_core is 1, and a replica has cores 0 to 0"),
        ("options.step_marker=outer_loop", "the program has none"),
    ],
)
def test_a_wrong_switch_is_bad_input(tmp_path, setting, message):
    done = shoal("plan", summing_job(tmp_path, steps=1), "--set", setting, status=2)
    assert message in done.stderr and "job.yaml:" in done.stderr and not done.stdout


@pytest.mark.sanitize
@pytest.mark.parametrize("switch", ["broadcast_by_collective=false", "broadcast_by_collective=true"])
def test_a_variable_takes_the_value_of_replica_0_on_every_worker(three_workers, tmp_path, switch):
    body = "%scaled = stablehlo.multiply %x, %rate : tensor<f32>\n%next = stablehlo.add %w, %scaled : tensor<f32>"
    step = program({"w": "f32", "x": "f32", "rate": "f32"}, {"next": "f32", "w": "f32", "scaled": "f32"}, body)
    args = [
        {"name": "w", "kind": "variable", "value": 0, "fast_memory": True, "from_replica_0": True},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
        {"name": "rate", "kind": "broadcast", "value": 2},
    ]
    files = {"step.mlir": step, "x.npy": np.arange(1, 10, dtype=np.float32)}
    results = [{"updates": "w"}, {"name": "seen"}, {"name": "scaled"}]
    job = write_job(tmp_path, files, replicas=3, steps=3, args=args, results=results)
    done = three_workers.run(job, tmp_path / "out", "--min-workers", 3, "--set", f"options.{switch}")
    assert [line["seen"] for line in read_lines(tmp_path / "out")] == [[0] * 3, [2] * 3, [10] * 3]
    assert read_lines(tmp_path / "out")[0]["scaled"] == [2, 4, 6]
    assert "different values" not in done.stderr


FEEDS = """
func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %start = stablehlo.after_all : !stablehlo.token
  %x, %taken = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
  %p = stablehlo.multiply %x, %a : tensor<2xf32>
  %q = stablehlo.add %p, %b : tensor<2xf32>
  %given = "stablehlo.outfeed"(%q, %taken) {mhlo.sharding = "{maximal device=1}"}
      : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
  return %q : tensor<2xf32>
}"""


@pytest.mark.parametrize("shardings", [("core 0", "core 1"), ("[2]", "[2]")])
def test_feeds_serve_a_replica_of_several_cores(three_workers, tmp_path, shardings):
    args = [
        {"name": name, "kind": "variable", "value": value, "sharding": sharding}
        for name, value, sharding in zip("ab", (10, 1), shardings, strict=True)
    ]
    feeds = {"infeed": [{"name": "x", "from": "x.npy"}], "outfeed": [{"name": "y"}]}
    files = {"step.mlir": FEEDS, "x.npy": np.arange(8, dtype=np.float32)}
    job = write_job(tmp_path, files, replicas=2, cores=2, steps=2, args=args, results=[{"name": "q"}], **feeds)
    three_workers.run(job, tmp_path / "out", "--min-workers", 3)
    assert read_lines(tmp_path / "out")[1] == {"step": 1, "q": [[41, 51], [61, 71]], "y": [[[41, 51]], [[61, 71]]]}


def with_host_parts(weights, x, on_host):
    """Host compute at the head, in a loop, in a branch and at the tail."""
    import jax
    import jax.numpy as jnp

    x = on_host(lambda x: jnp.sort(x, axis=0))(x)
    x = jax.lax.fori_loop(0, 3, lambda _, x: on_host(lambda y: jnp.cumsum(y, 0) / 4)(jnp.tanh(x @ weights)), x)
    x = jax.lax.cond(x.sum() > 0, on_host(lambda x: x[::-1] * 2), lambda x: x - 1, x)
    return on_host(lambda x: x - x.max())(x @ weights)


@pytest.mark.parametrize("sharding", ["[_, cores]", "core 2"])
def test_what_jax_marks_for_the_host_runs_on_the_chosen_core(three_workers, tmp_path, sharding):
    import jax
    from jax.experimental.compute_on import compute_on

    random = np.random.default_rng(1)
    weights, x = random.normal(size=(6, 6)).astype(np.float32), random.normal(size=(32, 6)).astype(np.float32)
    marked = jax.jit(lambda w, x: with_host_parts(w, x, lambda f: compute_on("device_host")(jax.jit(f))))
    step = marked.trace(weights, x[:4]).lower(lowering_platforms=("tpu",)).as_text()
    args = [
        {"name": "w", "kind": "variable", "from": "w.npy", "sharding": sharding},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
    ]
    keys = {"replicas": 2, "cores": 3, "steps": 4, "options": {"host_core": 1}, "results": [{"name": "y"}]}
    job = write_job(tmp_path, {"step.mlir": step, "w.npy": weights, "x.npy": x}, args=args, **keys)
    assert plan(job)["programs"][0]["host_ops"] >= 4

    for workers in (1, 3):
        three_workers.run(job, tmp_path / str(workers), "--min-workers", workers, "--max-workers", workers)
    assert read_bytes(tmp_path / "1") == read_bytes(tmp_path / "3")
    plain = jax.jit(lambda w, x: with_host_parts(w, x, lambda f: f))
    expected = [plain(weights, rows) for rows in x.reshape(8, 4, 6)]
    np.testing.assert_allclose([y for line in read_lines(tmp_path / "3") for y in line["y"]], expected, 0, 1e-4)


MANUAL = """
import jax, jax.numpy as jnp, numpy as np
from jax.sharding import Mesh, PartitionSpec as P

mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))

@jax.shard_map(mesh=mesh, in_specs=(P("b", "a"), P("a")), out_specs=(P("b"), P(), P("a", "b")))
def product(x, w):
    y = jax.lax.psum(x @ w, "a")
    moved = jax.lax.ppermute(x + jax.lax.axis_index("b"), "a", [(0, 1), (1, 0)])
    return y, jax.lax.pmax(x.max(), ("a", "b")), moved

def step(w, x):
    x = jax.lax.fori_loop(0, 2, lambda _, x: jnp.tanh(product(x, w)[0]), x)
    y, largest, moved = product(x, w)
    return y * largest + moved

w, x = np.load("w.npy"), np.load("x.npy").reshape(-1, 4, 6)
open("step.mlir", "w").write(jax.jit(step).lower(w, x[0]).as_text())
np.save("expected.npy", [jax.jit(step)(w, rows) for rows in x])
"""


@pytest.mark.sanitize
def test_all_cores_run_a_manual_computation_under_mpmd(three_workers, tmp_path):
    random = np.random.default_rng(2)
    files = {name: random.normal(size=(rows, 6)).astype(np.float32) for name, rows in (("w.npy", 6), ("x.npy", 16))}
    args = [
        {"name": "w", "kind": "variable", "from": "w.npy", "sharding": "core 2"},
        {"name": "x", "kind": "per_replica", "from": "x.npy", "sharding": "core 1"},
    ]
    job = write_job(tmp_path, files, replicas=2, steps=2, args=args, results=[{"name": "y"}])
    four_devices = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
    subprocess.run([sys.executable, "-c", MANUAL], cwd=tmp_path, env=four_devices, check=True)
    assert plan(job)["programs"][0]["mpmd"]
    three_workers.run(job, tmp_path / "out", "--min-workers", 3)
    found = [y for line in read_lines(tmp_path / "out") for y in line["y"]]
    np.testing.assert_allclose(found, np.load(tmp_path / "expected.npy"), 0, 1e-4)
