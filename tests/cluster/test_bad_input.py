"""Bad input gets one message with its place, cause and remedy, and exit status 2. Nothing is overwritten."""

import gzip
import io

import numpy as np
import pytest
from cluster import BUILD, shoal
from jobs import program, read_bytes
from safetensors.numpy import save

JOB = """\
program: step.mlir
replicas: 4
steps: 3
args:
  - {name: w, kind: variable, from: init.safetensors}
  - {name: x, kind: per_replica, from: x.npy}
  - {name: y, kind: per_replica, from: y.npy}
  - {name: rate, kind: broadcast, value: 0.1}
results:
  - {updates: w}
  - {name: loss}
"""
STEP = program({"w": "3xf32", "x": "2x3xf32", "y": "2xi32", "rate": "f32"}, {"w": "3xf32", "rate": "f32"})
EVALUATE = """evaluate:
  program: step.mlir
  args: [{name: w, kind: variable}, {name: x, kind: per_replica, from: x.npy},
         {name: y, kind: per_replica, from: y.npy}, {name: rate, kind: broadcast, value: 0}]
  results: [{}, {name: loss, reduce: sum}]
"""


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def with_element(dtype, shape, index, value, order="C"):
    array = np.zeros(shape, dtype, order)
    array[index] = value
    return npy(array)


X = npy(np.zeros((10, 3), np.float32))
FILES = {"step.mlir": STEP, "init.safetensors": save({"w": np.zeros(3, np.float32)}), "x.npy": X}
FILES["y.npy"] = npy(np.zeros(10, np.int64))

# What to replace in the job (None: add at its end), with what, the line to be named, and words of the message.
JOB_FAULTS = [
    ("replicas:", "replcas:", 2, 'no key "replcas"', 'did you mean "replicas"'),
    ("from: x.npy", "form: x.npy", 6, 'no key "form"', 'did you mean "from"'),
    ("kind: variable", "kind: Variable", 5, 'no kind "Variable"', 'did you mean "variable"'),
    ("kind: variable, ", "", 5, 'argument "w": it has no kind'),
    ("updates: w", "updates: ww", 10, 'no variable "ww"', 'did you mean "w"'),
    ("{name: loss}", "{name:loss}", 11, "put a space after the colon"),
    ("{name: loss}", "{name: step}", 11, "already has that name"),
    ("{name: loss}", "{updates: w}", 11, "updated on line 10 too"),
    ("{name: loss}", "{name: loss", 12, "not valid YAML", "from line 11"),
    ("  - {name: x", "\t- {name: x", 6, "indent with spaces"),
    ("name: y", "name: x", 7, "given on line 6 too"),
    ("steps: 3", "steps: 1,000", 3, 'steps must be a whole number, not "1,000"'),
    ("steps: 3", "steps: 1.000", 3, "1000 or 1_000"),
    ("steps: 3", "steps: -1", 3, "steps cannot be -1"),
    ("steps: 3", "steps: 99999999999999999999", 3, "steps cannot be"),
    (JOB, "# to do\n", 1, "the job file is empty"),
    ("steps: 3\n", "", 1, "how long to run"),
    ("replicas: 4", "replicas: 5000", 2, "from 1 to 4096"),
    ("value: 0.1", "value: 1e39", 8, "1e39 does not fit f32"),
    ("value: 0.1", "value: fast", 8, '"fast" is not a number'),
    ("value: 0.1", "value: [1, 2]", 8, "f32[2], but the program takes f32[]"),
    ("value: 0.1", "value: [[1], 2]", 8, "ragged"),
    ("value: 0.1", "value: 0.1, stride: 2", 8, "kind broadcast takes no `stride`"),
    (", from: init.safetensors", "", 5, "no first value"),
    ("x.npy", "missing.npy", 6, "missing.npy: No such file", "folder of job.yaml"),
    ("x.npy", ".", 6, "Is a directory"),
    ("step.mlir", "absent.mlir", 1, "absent.mlir: No such file"),
    ("  - {name: rate, kind: broadcast, value: 0.1}\n", "", 5, "`args` lists 3", "has 4", "tensor<2x3xf32>"),
    ("  - {name: loss}\n", "", 10, "`results` lists 1", "has 2"),
    ("  - {updates: w}\n  - {name: loss}", "  - {name: loss}\n  - {updates: w}", 11, "f32[], but the variable is"),
    (None, "steps: 4\n", 12, "given twice, first on line 3"),
    (None, "epochs: 1\n", 12, "both `steps` and `epochs`"),
    (None, "---\nsteps: 4\n", 13, "a second YAML document"),
    (None, "shuffle: 42\n", 12, "write true or false"),
    (None, "remainder: pad\n", 6, "cannot tell the padding", "`kind: mask` or `kind: count`"),
    ("replicas: 4", "replicas: 8\nremainder: drop", 7, "leaves nothing of 10 rows"),
    (None, EVALUATE, 14, "an evaluation pads the last batch"),
    (None, EVALUATE.replace(", reduce: sum", ""), 16, "how batches are combined"),
    (None, "topology: [2, 1, 1, 1]\n", 12, "need 4 devices, but the topology has 2"),
    (None, "assignment: [[0, 0, 0, 0]]\n", 12, "has 1 entries", "need 4"),
    (None, "assignment:\n" + "".join(f"- [{x}, 0, 0, 0]\n" for x in (0, 1, 1, 2)), 15, "entry 2", "repeats entry 1"),
    (None, "assignment:\n" + "".join(f"- [{x}, 0, 0, 0]\n" for x in (0, 1, 2, 4)), 16, "replica 3", "x = 4"),
    (None, "options: {smpd: false}\n", 1, 'no option "smpd"', 'did you mean "spmd"'),
]

# The file, its content, the line of the job to be named, and words of the message.
DATA_FAULTS = [
    ("x.npy", X[:-5], 6, "needs 120 bytes, but only 115", "cut short"),
    ("x.npy", X[:30], 6, "header is damaged"),
    ("x.npy", b"", 6, "the file is empty"),
    ("x.npy", gzip.compress(X, mtime=0)[:-12], 6, "x.npy", "gzip data is damaged or cut short"),
    ("x.npy", b"1,2,3\n4,5,6\n", 6, "not a .npy, safetensors or IDX file"),
    ("x.npy", b"version https://git-lfs", 6, "git lfs pull"),
    ("x.npy", npy(np.array(["a"] * 10)), 6, "strings"),
    ("x.npy", npy(np.zeros((10, 4))), 6, "f64[10,4], but the program takes f32[2,3]"),
    ("x.npy", npy(np.zeros((0, 3))), 6, "has no rows"),
    ("x.npy", npy(np.zeros((10, 3), np.complex64)), 6, "complex numbers do not fit f32"),
    ("x.npy", with_element(">f8", (10, 3), (9, 1), 1e300, "F"), 6, "1e+300 at [9,1] does not fit f32"),
    ("y.npy", with_element(np.int64, 10, 7, 2**31), 7, "2147483648 at [7] does not fit i32"),
    ("y.npy", with_element(np.float32, 10, 2, 0.5), 7, "0.5 at [2] does not fit i32"),
    ("y.npy", npy(np.zeros(9, np.int32)), 7, 'it has 9 rows, but "x" has 10'),
    ("init.safetensors", save({"W": np.zeros(3, np.float32)}), 5, 'no tensor "w"', 'did you mean "W"'),
    ("init.safetensors", FILES["init.safetensors"][:-1], 5, 'tensor "w"', "cut short"),
]


def refusal(folder, job=JOB, files=None, **options):
    for name, content in (FILES | (files or {}) | {"job.yaml": job}).items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    earlier = {"results.jsonl": b"earlier", "variables.safetensors": b"earlier"}
    (folder / "out").mkdir()
    for name, content in earlier.items():
        (folder / "out" / name).write_bytes(content)
    done = shoal("run", "job.yaml", "--local", 1, "--out", "out", cwd=folder, status=2, **options)
    assert read_bytes(folder / "out") == earlier
    assert not done.stdout
    return done.stderr


def check_message(message, line, words):
    first, *remedy = message.splitlines()
    assert first.startswith(f"job.yaml:{line}: "), message
    assert remedy and all(text.startswith("  ") for text in remedy), message
    assert all(word in message for word in words), message


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", JOB_FAULTS, ids=lambda fault: fault[3])
def test_a_fault_in_the_job_file(tmp_path, fault):
    old, new, line, *words = fault
    check_message(refusal(tmp_path, JOB.replace(old, new, 1) if old else JOB + new), line, words)


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", DATA_FAULTS, ids=lambda fault: fault[3])
def test_a_fault_in_the_data(tmp_path, fault):
    name, content, line, *words = fault
    check_message(refusal(tmp_path, files={name: content}), line, words)


def test_a_fault_in_the_program_is_shown_there(tmp_path):
    wrong = STEP.replace("\n\n", "\n  %bad = stablehlo.add %w, %rate : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>\n")
    message = refusal(tmp_path, files={"step.mlir": wrong})
    assert message.startswith("step.mlir:2:") and "^" in message


@pytest.mark.parametrize("odd", [0, 3])
def test_a_replica_with_another_shape_is_named(tmp_path, odd):
    files = {f"{r}.npy": npy(np.zeros(100 if r == odd else 200, np.float32)) for r in range(4)}
    files["step.mlir"] = program({"x": "200xf32"}, {})
    job = f"program: step.mlir\nreplicas: 4\nsteps: 1\nargs: [{{name: x, kind: distributed, from: {list(files)[:4]}}}]"
    check_message(refusal(tmp_path, job, files), 4, [f'argument "x": replica {odd} has f32[100], the others f32[200]'])


def nested_aliases():
    value = "[1, 1, 1, 1, 1, 1, 1, 1, 1, 1]"
    for level in range(12):
        value = f"[&a{level} {value}{f', *a{level}' * 9}]"
    return JOB.replace("value: 0.1", f"value: {value}")


@pytest.mark.skipif(BUILD.name.endswith("san"), reason="a sanitizer needs more address space than the cap")
@pytest.mark.parametrize(
    "job", [nested_aliases, lambda: "a: " + "[" * 1_000_000, lambda: "#" * (17 << 20)], ids=["aliases", "deep", "long"]
)
def test_an_oversized_job_file_is_refused_in_little_memory(tmp_path, job):
    assert "past the limit" in refusal(tmp_path, job(), limit=f"--as={1 << 30}", timeout=30)
