"""Writes the first inputs of one fuzz target: `seeds.py TARGET FOLDER`."""

import io
import re
import struct
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests/support"))


def arrays():
    for dtype in ["?", "i1", "u2", "<i4", ">i8", "u8", "f2", ">f4", "f8", "c8"]:
        for shape in [(), (3,), (2, 0), (2, 3, 2)]:
            yield np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def npy():
    for index, array in enumerate(arrays()):
        out = io.BytesIO()
        np.lib.format.write_array(out, array.T if index % 2 else array, version=(index % 3 + 1, 0))
        yield out.getvalue()


def safetensors():
    from safetensors.numpy import save

    for array in arrays():
        yield save({"a": array, "b": np.ones((2, 1), "u1")}, metadata={"dtype:b": "i4"})


def idx():
    for code, dtype in {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items():
        yield struct.pack(">HBBII", 0, code, 2, 2, 3) + np.arange(6).astype(dtype).tobytes()


def wire():
    import msgpack

    schemas = "".join(path.read_text() for path in sorted(ROOT.glob("schemas/*.def")))
    messages = {name: (int(n), body) for name, n, body in re.findall(r"MESSAGE\((\w+), (\d+)\)(.*?)END", schemas, re.S)}
    plain = {"U64": 7, "I64": -7, "BOOL": True, "F64": 0.5, "STR": "a", "INTS": [1, -2], "STRS": ["a"]}

    def filled(name):
        fields = {}
        for form, kind, tag in re.findall(r"(FIELD|NESTED|LIST)\((\w+), \w+, (\d+)\)", messages[name][1]):
            value = plain.get(kind, bytes(range(16))) if form == "FIELD" else filled(kind)
            fields[int(tag)] = [value] if form == "LIST" else value
        return fields

    for name, (number, _) in messages.items():
        yield msgpack.packb([number, filled(name)])


def handshake():
    for choices in range(16):
        for purpose, node in [(0, 0), (0, 1), (1, 1)]:
            fields = struct.pack("<8Q", 2, choices & 1, purpose, 3, 7, 2, node, 2)
            yield bytes([choices, 20]) + b"shoal-tl" + fields + bytes(range(64)) + bytes(48 * purpose)


def records():
    def step(kind, size, total, ends_key=0):
        return struct.pack("<4QBHB", ends_key << 63 | kind << 32 | size, 1, 2, total, 0, 40, 0)

    most = 256 << 10
    long = step(2, 0, most + 9) + step(3, most, most + 9, 1) + step(1, 5, 5) + step(3, 9, most + 9)
    for cipher in (1, 2, 7):
        yield bytes([cipher]) + step(4, 0, 0) + step(1, 2000, 2000, 1) + step(1, 0, 0)
        yield bytes([cipher]) + long


def text():
    import mlir_forms

    for source in mlir_forms.samples().values():
        yield source.encode()
        yield from (data for form, data in mlir_forms.forms(source).items() if form.endswith(".mlir"))


def bytecode():
    import mlir_forms

    for source in mlir_forms.samples().values():
        yield from (data for form, data in mlir_forms.forms(source).items() if form.endswith(".bc"))


if __name__ == "__main__":
    target, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    writers = {writer.__name__: writer for writer in [npy, safetensors, idx, wire, handshake, records, text, bytecode]}
    for index, seed in enumerate(writers[target]()):
        (folder / f"seed-{index}").write_bytes(seed)
