"""A program in each of the forms that jaxlib can write."""

import io
from pathlib import Path

from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

VERSIONS = {"oldest": "1.0.0", "newest": stablehlo.get_current_version()}


def samples():
    folder = Path(__file__).parents[1] / "programs/samples"
    return {path.stem: path.read_text() for path in sorted(folder.glob("*.mlir"))}


def new_context():
    context = mlir.make_ir_context()
    context.allow_unregistered_dialects = True
    # Reading an artifact is jaxlib's only way to load the dialect of quantized types.
    stablehlo.deserialize_portable_artifact(context, stablehlo.serialize_portable_artifact_str("module {}", "1.0.0"))
    return context


def parse(source):
    return ir.Module.parse(source, new_context())


def portable(source, version):
    """None if that version lacks something that the program uses. Other dialects stay as they are."""
    module = parse(source)
    with module.context.attach_diagnostic_handler(lambda diagnostic: True):
        try:
            return stablehlo.serialize_portable_artifact(module, version, True)
        except ValueError:
            return None


def from_portable(data):
    return str(stablehlo.deserialize_portable_artifact(new_context(), data))


def plain(module, version=None):
    out = io.BytesIO()
    module.operation.write_bytecode(out, desired_version=version)
    return out.getvalue()


def forms(source):
    module = parse(source)
    written = {
        "pretty.mlir": module.operation.get_asm(enable_debug_info=True).encode(),
        "generic.mlir": module.operation.get_asm(enable_debug_info=True, print_generic_op_form=True).encode(),
        "plain.bc": plain(module),
        "plain-1.bc": plain(module, 1),
        "plain-4.bc": plain(module, 4),
    }
    written |= {f"{name}.bc": portable(source, version) for name, version in VERSIONS.items()}
    return {form: data for form, data in written.items() if data}
