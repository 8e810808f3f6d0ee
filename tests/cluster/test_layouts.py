"""One transformer in every layout, and a model that no single worker can hold."""

import numpy as np
import pytest
from cluster import FULL, ROOT, Cluster
from jobs import read_bytes, read_lines, read_variables, write_job
from safetensors.numpy import save

LAYOUTS = ["fully_sharded", "tensor_parallel", "two_dimensional", "pipelined"]


@pytest.fixture(scope="module")
def four_workers(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), 4) as cluster:
        yield cluster


def train(cluster, out, layout, workers, steps, *flags):
    job = ROOT / "examples" / ("transformer/job.yaml" if layout == "data_parallel" else f"layouts/{layout}.yaml")
    spread = ["--min-workers", workers, "--max-workers", workers]
    done = cluster.run(job, out, "--set", f"steps={steps}", "--set", "evaluate=null", *spread, *flags)
    assert f" on {workers} cpu worker" in done.stderr
    return out


def losses(out):
    return [np.mean(line["loss"]) for line in read_lines(out)]


@pytest.fixture(scope="module")
def data_parallel_losses(four_workers, tmp_path_factory):
    return losses(train(four_workers, tmp_path_factory.mktemp("out"), "data_parallel", 2, 20))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_has_the_first_20_losses_of_data_parallel(four_workers, data_parallel_losses, tmp_path, layout):
    assert len(data_parallel_losses) == 20 and data_parallel_losses[-1] < 0.6 * data_parallel_losses[0]
    np.testing.assert_allclose(losses(train(four_workers, tmp_path, layout, 2, 20)), data_parallel_losses, 0, 1e-4)


@pytest.mark.parametrize("layout", ["data_parallel", *LAYOUTS])
def test_each_layout_gives_the_same_bits_on_1_2_and_4_workers(four_workers, tmp_path, layout):
    steps = 20 if FULL else 2
    runs = [read_bytes(train(four_workers, tmp_path / str(count), layout, count, steps)) for count in (1, 2, 4)]
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize(("layout", "workers"), [("data_parallel", 3), ("pipelined", 4)])
def test_sharding_the_update_changes_no_bit(four_workers, tmp_path, layout, workers):
    runs = [
        read_bytes(train(four_workers, tmp_path / on, layout, workers, 3, "--set", f"options.shard_updates={on}"))
        for on in ("true", "false")
    ]
    assert runs[0] == runs[1]


def test_the_programs_are_what_their_script_exports(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from examples.layouts.export import export

    export(tmp_path)
    for name in ("whole.mlir", "micro_batches.mlir"):
        assert (tmp_path / name).read_text() == (ROOT / "examples" / "layouts" / name).read_text()


def wide_job(folder):
    """A perceptron with 48 MiB of weights and moments. Only the weights are annotated."""
    import jax

    from examples.training import Model, export

    def logits(weights, x):
        for weight in weights[:-1]:
            x = jax.nn.relu(x @ weight)
        return x @ weights[-1]

    shapes = [(64, 1024), *[(1024, 1024)] * 4, (1024, 8)]
    folder.mkdir()
    export(Model(shapes, logits, jax.ShapeDtypeStruct((64,), np.float32), batch=16), folder)
    random, names = np.random.default_rng(0), [f"w{index}" for index in range(len(shapes))]
    weights = {name: random.normal(0, shape[0] ** -0.5, shape) for name, shape in zip(names, shapes, strict=True)}
    rows = random.normal(size=(16, 64)).astype(np.float32)
    files = {
        "init.safetensors": save({name: weight.astype(np.float32) for name, weight in weights.items()}),
        "x.npy": rows,
        "y.npy": rows[:, :8].argmax(1).astype(np.int32),
    }
    args = [
        *(
            {"name": name, "kind": "variable", "from": "init.safetensors", "sharding": ["[1, 4]", "[4, 1]"][index % 2]}
            for index, name in enumerate(names)
        ),
        *({"name": names, "prefix": prefix, "kind": "variable", "value": 0} for prefix in ("m.", "v.")),
        {"name": "step", "kind": "step"},
        {"name": "rate", "kind": "broadcast", "value": 1e-4},
        *({"name": name, "kind": "per_replica", "from": f"{name}.npy"} for name in "xy"),
    ]
    results = [{"updates": names}, *({"updates": names, "prefix": prefix} for prefix in ("m.", "v.")), {"name": "loss"}]
    return write_job(folder, files, cores=4, steps=8, copies=1, args=args, results=results)


def test_a_model_larger_than_a_worker_trains_on_four(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    limit, job = 36 << 20, wide_job(tmp_path / "job")
    with Cluster(tmp_path / "cluster", 4, worker_flags=["--memory", limit]) as cluster:
        refused = cluster.run(job, tmp_path / "one", "--max-workers", 1, "--wait", 2, status=1)
        cluster.run(job, tmp_path / "four", "--min-workers", 4)
    assert "memory" in refused.stderr
    assert sum(value.nbytes for value in read_variables(tmp_path / "four").values()) > limit
    assert losses(tmp_path / "four")[-1] < 0.7 * losses(tmp_path / "four")[0]
