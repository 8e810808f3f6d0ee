"""Job files that would train on something else than their authors meant are refused, and the advice works."""

import ml_dtypes
import numpy as np
import pytest
from cluster import shoal
from jobs import all_reduce, program, read_lines, read_variables, write_job
from safetensors import deserialize

pytestmark = pytest.mark.sanitize


def refusal(cluster, job):
    """`shoal plan` and `shoal run` refuse it alike, and nothing is written."""
    text = cluster.run(job, job.parent / "out", "--quiet", status=2).stderr
    assert text == shoal("plan", job, status=2).stderr and not (job.parent / "out").exists()
    return text


def two_sums(folder, second, **keys):
    """`a` gets the sum of all replicas' rows, and `b` that of `second`: "all" for the same, or "x" for its own."""
    body = all_reduce("all", "x", "f32") + "\n  %next_a = stablehlo.add %a, %all : tensor<f32>"
    body += f"\n  %next_b = stablehlo.add %b, %{second} : tensor<f32>"
    step = program({"a": "f32", "b": "f32", "x": "f32"}, {"next_a": "f32", "next_b": "f32"}, body)
    args = [{"name": "a", "kind": "variable", "value": 0}, {"name": "b", "kind": "variable", "value": 0} | keys]
    args.append({"name": "x", "kind": "per_replica", "from": "x.npy"})
    files = {"step.mlir": step, "x.npy": np.arange(1, 9, dtype=np.float32)}
    return write_job(folder, files, replicas=4, steps=2, args=args, results=[{"updates": ["a", "b"]}])


def test_an_update_that_replicas_do_not_combine_is_refused_with_its_remedies(two_workers, tmp_path):
    text = refusal(two_workers, two_sums(tmp_path, "x"))
    assert 'job.yaml:9: result for "b": the 4 replicas may compute different values' in text
    assert "all_reduce" in text and "`from_replica_0: true`" in text
    for second, keys, flags, b in [
        ("all", {}, [], 36),
        ("x", {"from_replica_0": True}, [], 1 + 5),
        ("x", {"kind": "distributed"}, [], [6, 8, 10, 12]),
        ("x", {}, ["--set", "replicas=1"], 1 + 2),
    ]:
        done = two_workers.run(two_sums(tmp_path, second, **keys), tmp_path / "out", "--quiet", *flags)
        assert read_variables(tmp_path / "out")["b"].tolist() == b and "replica" not in done.stderr.replace(
            str(tmp_path), ""
        )


def test_a_step_that_sets_a_variable_without_reading_it_is_held_to_the_same_and_init_is_not(two_workers, tmp_path):
    rows = {"program": "same.mlir", "args": [{"name": "x", "kind": "per_replica", "value": [7, 8]}]}
    writer = rows | {"results": [{"updates": "w"}]}
    reader = {"program": "same.mlir", "args": [{"name": "w", "kind": "variable"}], "results": [{"name": "w"}]}
    files = {"same.mlir": program({"v": "f32"}, {"v": "f32"})}
    job = write_job(tmp_path, files, replicas=2, steps=1, programs=[reader, writer], init=writer)
    assert "may compute different values" in refusal(two_workers, job)
    two_workers.run(write_job(tmp_path, files, replicas=2, steps=1, programs=[reader], init=writer), tmp_path / "out")
    assert read_lines(tmp_path / "out") == [{"step": 0, "w": [7, 7]}]


def named_job(folder, step, args, results=({},)):
    entries = [{"name": name, "kind": "variable", "value": index} for index, name in enumerate(args)]
    return write_job(folder, {"step.mlir": step}, steps=1, args=entries, results=list(results))


def taking(*names):
    return program(dict.fromkeys(names, "2xf32"), {names[0]: "2xf32"})


@pytest.mark.parametrize("names", ["b a c", "b c a", "other c b"])
def test_the_names_of_a_text_in_another_order_are_refused(two_workers, tmp_path, names):
    text = refusal(
        two_workers, named_job(tmp_path, "// one\n\n" + taking("a", "b", "c").replace(", ", ",\n"), names.split())
    )
    assert "in `args`, but the program has it as number" in text and "the program's order" in text


@pytest.mark.parametrize("names", ["w0 w1 w2", "w1 w2 w3", "x y z", "w2 w1 z"])
def test_names_that_have_not_changed_places_are_the_jobs_own(tmp_path, names):
    shoal("plan", named_job(tmp_path, taking("w0", "w1", "w2"), names.split()))


@pytest.mark.parametrize("form", ["text", "bytecode"])
def test_the_order_in_which_jax_lists_a_dictionary_is_checked(two_workers, tmp_path, form):
    import jax

    def step(params):
        return {"dense": {"scale": params["dense"]["scale"] * 2, "bias": params["dense"]["bias"] + 1}}

    params = {"dense": dict.fromkeys(("scale", "bias"), jax.ShapeDtypeStruct((2,), np.float32))}
    exported = jax.export.export(jax.jit(step), platforms=["cpu"])(params)
    step = exported.mlir_module() if form == "text" else exported.mlir_module_serialized
    for right in (["bias", "scale"], ["dense.bias", "dense.scale"]):
        wrong = right[::-1]
        text = refusal(two_workers, named_job(tmp_path, step, wrong, [{"updates": right}]))
        assert f'argument "{wrong[0]}": it is number 1 in `args`, but the program has it as number 2' in text
        assert "in `results`" in refusal(two_workers, named_job(tmp_path, step, right, [{"updates": wrong}]))
        shoal("plan", named_job(tmp_path, step, right, [{"updates": right}]))


def tokens_job(folder, content, **keys):
    args = [{"name": "x", "kind": "per_replica", "from": "train.bin", "stride": 3} | keys]
    files = {"step.mlir": program({"x": "2x3xi32"}, {"x": "2x3xi32"}), "train.bin": content}
    return write_job(folder, files, steps=1, args=args, results=[{"name": "x"}])


@pytest.mark.parametrize("first", [464, 0x80, ord("<"), 0x8B1F])
@pytest.mark.parametrize(("dtype", "name"), [("<u2", "u16"), ("<u4", "u32")])
def test_the_advice_for_a_file_of_tokens_reads_those_tokens(two_workers, tmp_path, first, dtype, name):
    """The first token may look like the start of a pickle, a web page or gzip."""
    tokens = np.array([first, 50256, 11, 262, 1000, 13], dtype)
    text = two_workers.run(tokens_job(tmp_path, tokens.tobytes()), tmp_path / "out", status=2).stderr
    assert f"`format: {name}`" in text and "format: bytes" not in text
    two_workers.run(tokens_job(tmp_path, tokens.tobytes(), format=name), tmp_path / "out")
    assert read_lines(tmp_path / "out")[0]["x"] == [tokens.reshape(2, 3).tolist()]


def test_a_format_that_does_not_suit_the_file_is_refused(two_workers, tmp_path):
    np.save(tmp_path / "saved.npy", np.arange(6, dtype=np.uint16))
    for content, keys, words in [
        (bytes(13), {"format": "u16"}, "13 bytes are not a whole number of u16"),
        ((tmp_path / "saved.npy").read_bytes(), {"format": "bytes"}, "remove `format`"),
        ("Café au lait\r\n".encode(), {}, "add `format: bytes`"),
    ]:
        assert words in two_workers.run(tokens_job(tmp_path, content, **keys), tmp_path / "out", status=2).stderr


@pytest.mark.parametrize("kind", ["E4M3FNUZ", "E5M2FNUZ"])
def test_fnuz_tensors_are_saved_as_what_they_are(two_workers, tmp_path, kind):
    step = program({"w": f"3xf8{kind}"}, {"w": f"3xf8{kind}"})
    first, out = {"value": [0.5, -2, 3]}, tmp_path / "out"
    for _ in range(2):
        args = [{"name": "w", "kind": "variable"} | first]
        job = write_job(tmp_path, {"step.mlir": step}, steps=1, args=args, results=[{"updates": "w"}])
        two_workers.run(job, out)
        ((_, saved),) = deserialize((out / "variables.safetensors").read_bytes())
        assert (saved["dtype"], saved["shape"]) == (f"F8_{kind}", [3])
        assert np.frombuffer(saved["data"], getattr(ml_dtypes, f"float8_{kind.lower()}")).tolist() == [0.5, -2, 3]
        first = {"from": "out/variables.safetensors"}
