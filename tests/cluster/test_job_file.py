"""What each key of a job file does, and files as people save them."""

import gzip
import io
import json
import re
import struct

import jsonschema
import numpy as np
import pytest
import yaml
from cluster import BUILD, ROOT, shoal
from jobs import all_reduce, program, read_lines, read_variables, row_sum, summing_job, write_job
from safetensors.numpy import save


def run(cluster, job, *flags):
    """Also holds the schema to every job that runs."""
    jsonschema.validate(yaml.safe_load(job.read_text()), SCHEMA)
    cluster.run(job, job.parent / "out", *flags)
    return read_lines(job.parent / "out"), read_variables(job.parent / "out")


def drawn(lines, name="x"):
    return [value for line in lines for rows in line[name] for value in rows]


SCHEMA = json.loads((ROOT / "schemas" / "job.schema.json").read_text())


@pytest.mark.sanitize
@pytest.mark.threads
def test_rows_go_to_replicas_in_order_and_wrap(two_workers, tmp_path):
    lines, variables = run(two_workers, summing_job(tmp_path, rows=10, steps=3))
    assert lines[1] == {"step": 1, "x": [[9, 10], [1, 2], [3, 4], [5, 6]]}
    assert drawn(lines) == [1 + i % 10 for i in range(24)]
    assert variables == {"total": sum(drawn(lines))}


def test_a_shuffle_follows_the_seed_and_not_the_replicas(two_workers, tmp_path):
    job = summing_job(tmp_path, epochs=2, shuffle=True, seed=5)
    order = drawn(run(two_workers, job)[0])
    assert sorted(order[:40]) == sorted(order[40:]) == list(range(1, 41))
    assert order[:40] != order[40:] and order[:40] != sorted(order[:40])
    assert drawn(run(two_workers, job, "--set", "replicas=1")[0]) == order
    assert drawn(run(two_workers, job, "--set", "seed=6")[0]) != order


def test_drop_leaves_out_the_short_batch(two_workers, tmp_path):
    lines, _ = run(two_workers, summing_job(tmp_path, rows=19, epochs=2, remainder="drop"))
    assert drawn(lines) == 2 * list(range(1, 17))


def counting_program(marker, batch):
    """Adds the sum of (x + 1) over the real rows of all replicas to `total`, so a padded row would show."""
    plain = f"{batch}xf32"
    kind = f"?xf32, #stablehlo.bounds<{batch}>" if marker == "bound" else plain
    body = f"\n  %zero = stablehlo.subtract %x, %x : tensor<{kind}>\n  %one = stablehlo.cosine %zero : tensor<{kind}>"
    body += f"\n  %y = stablehlo.add %x, %one : tensor<{kind}>"
    if marker == "mask":
        body += f"\n  %real = stablehlo.multiply %y, %marker : tensor<{kind}>" + row_sum("own", "real", kind)
    elif marker == "count":
        body += row_sum("sum", "x", kind) + "\n  %own = stablehlo.add %sum, %marker : tensor<f32>"
    else:
        body += row_sum("own", "y", kind)
    body += all_reduce("all", "own", "f32") + "\n  %next = stablehlo.add %total, %all : tensor<f32>"
    extra = {"mask": {"marker": plain}, "count": {"marker": "f32"}, "bound": {}}[marker]
    return program({"total": "f32", "x": kind} | extra, {"next": "f32", "own": "f32"}, body)


@pytest.mark.sanitize
@pytest.mark.parametrize("marker", ["mask", "count", "bound"])
@pytest.mark.parametrize("last", [10, 3])
def test_a_short_last_batch_counts_each_row_once(two_workers, tmp_path, marker, last):
    rows = 32 + last
    args = [{"name": "total", "kind": "variable"}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    args += [] if marker == "bound" else [{"name": "marker", "kind": marker}]
    results = [{}, {"name": "own", "reduce": "mean"}]
    outcomes = []
    for replicas in (4, 1):
        job = write_job(
            tmp_path,
            {"step.mlir": counting_program(marker, 16 // replicas), "x.npy": np.arange(rows, dtype=np.float32)},
            replicas=replicas,
            epochs=2,
            remainder="pad",
            shuffle=True,
            args=[args[0] | {"value": 0}, *args[1:]],
            results=[{"updates": "total"}, {"name": "own"}],
            evaluate={"program": "step.mlir", "args": args, "results": results, "every": 4},
        )
        lines, variables = run(two_workers, job)
        assert variables == {"total": rows * (rows + 1)}
        mean = {"rows": rows, "own": (rows + 1) / 2}
        assert read_lines(tmp_path / "out", "evaluation.jsonl") == [{"step": 4} | mean, {"step": 6} | mean]
        outcomes.append([sum(line["own"]) for line in lines])
    assert outcomes[0] == outcomes[1] and len(outcomes[0]) == 6


@pytest.mark.sanitize
def test_every_kind_of_argument(two_workers, tmp_path):
    kinds = {"d": "2xi32", "c": "2xi32", "b": "2xbf16", "seed": "2xui32", "step": "i64"}
    body = "  %next = stablehlo.add %d, %c : tensor<2xi32>"
    job = write_job(
        tmp_path,
        {"step.mlir": program(kinds, {"next": "2xi32", "b": "2xbf16", "seed": "2xui32", "step": "i64"}, body)},
        replicas=2,
        steps=3,
        topology=[2, 2, 1, 1],
        assignment=[[1, 1, 0, 0], [0, 0, 0, 0]],
        copies=1,
        args=[
            {"name": "d", "kind": "distributed", "value": [[1, 2], [30, 40]]},
            {"name": "c", "kind": "constant", "value": [100, 200]},
            {"name": "b", "kind": "broadcast", "value": [0.5, float("nan")], "fast_memory": True},
            {"name": "seed", "kind": "seed"},
            {"name": "step", "kind": "step"},
        ],
        results=[{"updates": "d", "name": "d"}, {"name": ["b", "seed", "number"]}],
    )
    lines, variables = run(two_workers, job)
    assert variables["d"].tolist() == lines[-1]["d"] == [[301, 602], [330, 640]]
    assert lines[0]["b"] == [[0.5, "NaN"]] * 2
    assert [line["number"] for line in lines] == [[0, 0], [1, 1], [2, 2]]
    seeds = [line["seed"] for line in lines]
    assert len({tuple(seed[0]) for seed in seeds}) == 3
    assert [line["seed"] for line in run(two_workers, job)[0]] == seeds
    assert [line["seed"] for line in run(two_workers, job, "--set", "seed=1")[0]] != seeds


@pytest.mark.sanitize
def test_programs_share_a_sharded_variable_in_order(two_workers, tmp_path):
    def applying(op):
        return program({"w": "5xf32", "k": "5xf32"}, {"next": "5xf32"}, f"  %next = {op} %w, %k : tensor<5xf32>")

    def entry(name, value, variable, **keys):
        args = [{"name": "w", "kind": "variable"} | variable, {"name": "k", "kind": "broadcast", "value": value}]
        return {"program": name, "args": args, "results": [{"updates": "w"}]} | keys

    files = {"add.mlir": applying("stablehlo.add"), "times.mlir": applying("stablehlo.multiply")}
    files["init.mlir"] = program({}, {"w": "5xf32"}, "  %w = stablehlo.iota dim = 0 : tensor<5xf32>")
    programs = [
        entry("add.mlir", 1, {"sharding": "{devices=[2]0,1}", "mirrored": True}),
        entry("times.mlir", 10, {}, every=2),
    ]
    init = {"program": "init.mlir", "results": [{"updates": "w"}]}
    lines, variables = run(
        two_workers, write_job(tmp_path, files, replicas=2, cores=2, steps=5, programs=programs, init=init)
    )
    assert lines == [{"step": step} for step in range(5)]
    assert variables["w"].tolist() == [((i + 2) * 10 + 2) * 10 + 1 for i in range(5)]


FEEDS = """
func.func @main(%t0: !stablehlo.token) {
  %a, %t1 = "stablehlo.infeed"(%t0) : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
  %b, %t2 = "stablehlo.infeed"(%t1) : (!stablehlo.token) -> (tensor<2xi32>, !stablehlo.token)
  %t3 = "stablehlo.outfeed"(%b, %t2) : (tensor<2xi32>, !stablehlo.token) -> !stablehlo.token
  %t4 = "stablehlo.outfeed"(%a, %t3) : (tensor<2xi32>, !stablehlo.token) -> !stablehlo.token
  return
}"""


@pytest.mark.sanitize
@pytest.mark.threads
def test_the_infeed_draws_rows_and_the_outfeed_is_reported(two_workers, tmp_path):
    infeed = {"name": "x", "from": "x.npy", "per_step": 2}
    keys = {"args": [{"name": "token", "kind": "broadcast", "value": 0}], "outfeed": [{"name": "y"}]}
    files = {"step.mlir": FEEDS, "x.npy": np.arange(16)}
    lines, _ = run(two_workers, write_job(tmp_path, files, replicas=2, epochs=1, infeed=[infeed], **keys))
    assert lines == [
        {"step": 0, "y": [[[4, 5], [0, 1]], [[6, 7], [2, 3]]]},
        {"step": 1, "y": [[[12, 13], [8, 9]], [[14, 15], [10, 11]]]},
    ]
    job = write_job(tmp_path, {}, steps=1, infeed=[infeed | {"per_step": 1}], **keys)
    assert "raise its `per_step`" in two_workers.run(job, tmp_path / "out", status=1).stderr


def test_open_shapes_windows_parts_and_data_sets(two_workers, tmp_path):
    kinds = {"x": "?x?xf32", "text": "1x3xui8"}
    files = {
        "step.mlir": program(kinds, kinds),
        "a.npy": np.ones((1, 2)),
        "b.npy": np.full((2, 2), 2),
        "t.txt": "abcdefgh",
    }
    args = [
        {"name": "x", "kind": "per_replica", "from": ["a.npy", "b.npy"], "batch": 2},
        {"name": "text", "kind": "per_replica", "from": "t.txt", "format": "bytes", "stride": 4, "dataset": "prose"},
    ]
    lines, _ = run(two_workers, write_job(tmp_path, files, steps=3, args=args, results=[{"name": ["x", "text"]}]))
    assert drawn(lines) == [[1, 1], [2, 2], [2, 2]] * 2
    assert [bytes(row) for row in drawn(lines, "text")] == [b"abc", b"efg", b"abc"]


def saved_forms(array):
    """The same numbers, in each way that a file can hold them."""

    def npy(value, version=None):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, value, version)
        return stream.getvalue()

    forms = [npy(array.astype(kind)) for kind in ("<f2", ">f4", "<f8", ">f8", "u1", ">i2", "<i4", "<i8", ">i8", ">u8")]
    forms += [npy(np.asfortranarray(array.astype(kind))) for kind in ("<f4", ">f8")]
    forms += [npy(array, version) for version in ((2, 0), (3, 0))]
    for code, kind in (8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8"):
        forms.append(struct.pack(">HBB3I", 0, code, 3, *array.shape) + array.astype(kind).tobytes())
    forms += [save({"t": array.astype(kind), "other": np.ones(1)}, {"note": "x"}) for kind in ("f2", "f8", "i8")]
    return forms + [gzip.compress(form[:50]) + gzip.compress(form[50:]) for form in forms[::5]]


@pytest.mark.sanitize
@pytest.mark.parametrize("dtype", ["f32", "i32"])
def test_data_in_every_saved_form(two_workers, tmp_path, dtype):
    array = np.arange(60, dtype=np.float32).reshape(5, 3, 4)
    files = {f"x{index}": form for index, form in enumerate(saved_forms(array))}
    args = [{"name": name, "kind": "per_replica", "from": name, "tensor": "t"} for name in files]
    kinds = {name: f"2x12x{dtype}" for name in files}
    files["step.mlir"] = program(kinds, kinds)
    lines, _ = run(two_workers, write_job(tmp_path, files, steps=3, args=args, results=[{"name": list(kinds)}]))
    for name in kinds:
        assert drawn(lines, name) == array.reshape(5, 12)[[0, 1, 2, 3, 4, 0]].tolist(), name


SAVED_JOB = """\
```yaml
\t# a tab before a comment,\tand an accent: é
program: "mes données/pas à pas.mlir"\t# after a tab
\t
steps: 0_2
timeout: 1_000
options: {bucket_bytes: 1e6, shard_updates_from: 65_536, spmd: Yes}
args:
  - &first {name: a, kind: broadcast, value: 1e-3}
  - {<<: *first, name: b, value: 1_000}
  - name: c
    kind: per_replica
    from: mes données\\é.npy
results:
  - name: [a, b, c]
```
"""


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")]
)
def test_a_job_file_as_editors_save_it(two_workers, tmp_path, encoding, newline):
    folder = tmp_path / "un dossier à moi"
    (folder / "mes données").mkdir(parents=True)
    kinds = {"a": "f32", "b": "i32", "c": "i32"}
    step = program(kinds, kinds).replace("\n", "\r\n").encode("utf-8-sig")
    (folder / "mes données" / "pas à pas.mlir").write_bytes(step)
    np.save(folder / "mes données" / "é.npy", [7, 8])
    (folder / "le job.yaml").write_text(SAVED_JOB, encoding, newline=newline)
    shoal("run", folder / "le job.yaml", *two_workers.flags, cwd=tmp_path)
    assert read_lines(tmp_path / "le job-out") == [{"step": s, "a": [0.001], "b": [1000], "c": [7 + s]} for s in (0, 1)]


@pytest.mark.skipif(BUILD.name.endswith("san"), reason="a sanitizer needs more memory than the cap")
@pytest.mark.parametrize("packed", [False, True], ids=["mapped", "gzip"])
def test_data_may_exceed_memory(two_workers, tmp_path, packed):
    cap, megabytes = 128 << 20, 160 if packed else 8192
    header = struct.pack(">HBB2I", 0, 8, 2, megabytes << 18, 4)
    with (tmp_path / "x").open("wb") as file:
        file.write(gzip.compress(header) + gzip.compress(bytes(1 << 20)) * megabytes if packed else header)
        file.truncate(None if packed else len(header) + (megabytes << 20))
    args = [{"name": "x", "kind": "per_replica", "from": "x"}]
    step = program({"x": "8x4xf32"}, {"x": "8x4xf32"})
    job = write_job(tmp_path, {"step.mlir": step}, steps=3, shuffle=True, args=args, results=[{"name": "x"}])
    two_workers.run(job, tmp_path / "out", limit=f"--data={cap}")
    assert drawn(read_lines(tmp_path / "out")) == [[0] * 4] * 24


def test_the_schema_and_the_manual_have_the_keys_that_are_read(tmp_path):
    """An unknown key that is like no other gets the whole list."""
    manual, definitions = (ROOT / "docs/reference/job-file.md").read_text(), SCHEMA["$defs"]
    stranger = "{" + "q" * 20 + ": 1}"
    places = {"args": "argument", "results": "result", "infeed": "infeed", "outfeed": "outfeed", "evaluate": "program"}
    jobs = [
        (stranger, SCHEMA),
        *((f"{{program: p, {key}: {stranger}}}", definitions[name]) for key, name in places.items()),
    ]
    for text, schema in jobs:
        (tmp_path / "job.yaml").write_text(text)
        message = shoal("run", tmp_path / "job.yaml", "--local", 1, status=2).stderr
        keys = re.search("choose from: (.*)", message)[1].split(", ")
        assert sorted(keys) == sorted(schema["properties"])
        assert [key for key in keys if f"`{key}`" not in manual] == []
    for example in (ROOT / "examples").glob("*/job.yaml"):
        jsonschema.validate(yaml.safe_load(example.read_text()), SCHEMA)
