"""Shoal's readers and printer against jaxlib's MLIR."""

import os
import random
import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import mlir_forms
import pytest

ROOT = Path(__file__).parents[2]
SUITE = ROOT.parent / "shared/stablehlo-suite"
SAMPLES = mlir_forms.samples()
FULL = bool(os.environ.get("SHOAL_TEST_FULL"))


def suite_programs(count):
    paths = sorted(SUITE.glob("programs/*.mlir"))
    if not paths:
        pytest.skip("../shared/stablehlo-suite is missing")
    return paths if FULL else random.Random(1).sample(paths, count)


def canonical(source):
    """jaxlib's text, without what is not kept: declarations, attributes on meshes, and the default `public`."""
    text = mlir_forms.parse(source).operation.get_asm(use_local_scope=True)
    text = re.sub(r"(sdy.mesh @.*?>) {.*", r"\1", text)
    return re.sub(r" *func.func private @declared.*\n", "", text).replace("func.func public", "func.func")


def assert_forms_agree(reprint, source):
    forms = mlir_forms.forms(source)
    portable = [form for form in forms if form.removesuffix(".bc") in mlir_forms.VERSIONS]
    # VHLO does not keep an attribute that has its default value, so the twin is jaxlib's own reading of it.
    twins = {f"{form}.mlir": mlir_forms.from_portable(forms[form]) for form in portable}
    printed = reprint(forms | twins | {"source.mlir": source})
    assert printed["source.mlir"].startswith("module"), printed["source.mlir"]
    for form in forms:
        assert printed[form] == printed[f"{form}.mlir" if form in portable else "pretty.mlir"], form
    if "dense_resource" in source:
        mlir_forms.parse(printed["source.mlir"])
    else:
        assert canonical(printed["source.mlir"]) == canonical(source)
    return portable


@pytest.mark.sanitize
@pytest.mark.parametrize("name", SAMPLES)
def test_every_form_of_a_sample_gives_one_module(reprint, name):
    lacking = {"recent": ["oldest.bc"], "types": ["oldest.bc"]}
    portable = assert_forms_agree(reprint, SAMPLES[name])
    assert portable == [form for form in ["oldest.bc", "newest.bc"] if form not in lacking.get(name, [])]


def test_the_samples_are_valid(reprint):
    assert reprint(SAMPLES, "--verify") == dict.fromkeys(SAMPLES, "valid")


def test_the_samples_hold_every_op_that_jaxlib_knows(reprint):
    printed = "".join(reprint({f"{name}.mlir": source for name, source in SAMPLES.items()}).values())
    names = re.findall(
        r'IR_OP\(\w+, "((?:stablehlo|chlo|sdy)\.[^"]+)"', (ROOT / "common/stablehlo/ir/ops.def").read_text()
    )
    absent = {name for name in names if f'"{name}"(' not in printed}
    assert absent == {"stablehlo.async_start", "stablehlo.async_done", "stablehlo.collective_reduce"}


@pytest.mark.timeout(3600)
def test_every_form_of_a_suite_program_gives_one_module(reprint):
    for path in suite_programs(25):
        assert "newest.bc" in assert_forms_agree(reprint, path.read_text()), path.name


@pytest.mark.timeout(3600)
def test_jaxlib_accepts_the_core_form_of_suite_programs(reprint):
    cores = reprint({path.name: path.read_text() for path in suite_programs(100)}, "--normalize")
    context = mlir_forms.new_context()
    for name, core in cores.items():
        assert core.startswith("module"), core
        assert mlir_forms.ir.Module.parse(core, context).operation.verify(), name


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("version", mlir_forms.VERSIONS.values())
def test_suite_programs_check_alike_as_bytecode(build, tmp_path, version):
    def failing(paths):
        run = subprocess.run([build / "bin/shoal-worker", "check", *paths], capture_output=True, text=True)
        names = {Path(path).stem for path in re.findall(r"^FAIL (.*)", run.stdout, re.M)}
        assert run.stdout.splitlines()[-1] == f"{len(paths) - len(names)} passed, {len(names)} failed"
        return names

    programs = {path: mlir_forms.portable(path.read_text(), version) for path in suite_programs(30)}
    written = [path for path, data in programs.items() if data]
    assert len(written) > 0.8 * len(programs)
    for path in written:
        (tmp_path / f"{path.stem}.bc").write_bytes(programs[path])
    failed = failing([tmp_path / f"{path.stem}.bc" for path in written])
    print(f"{version}: {len(written)} of {len(programs)} serialised; failed: {sorted(failed)}")
    assert failed == failing(written)
    assert len(failed) <= 1 + len(written) // 200


def jax_programs():
    mesh = jax.sharding.AbstractMesh((2, 2), ("x", "y"))
    rows = jax.sharding.NamedSharding(mesh, jax.P("x", None))
    matrix = jax.ShapeDtypeStruct((4, 4), jnp.float32)

    def sharded(x):
        x = jax.lax.with_sharding_constraint(x @ x, rows)
        total = jax.shard_map(lambda x: jax.lax.psum(x, "x"), mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P())
        return total(x)

    def training(x):
        def loss(x):
            image = jax.lax.conv(x[None, None], x[None, None, :2, :2], (1, 1), "SAME")
            noise = jax.random.normal(jax.random.key(0), (4,))
            return jax.lax.scan(lambda c, row: (c + jnp.sort(row) * noise, jnp.argmax(row)), x[0], image[0, 0])[0].sum()

        return jax.grad(loss)(x), jnp.linalg.qr(x), jax.lax.top_k(x, 2), jax.lax.erf(x), x.at[1:3].add(1)

    def lowered(function, argument):
        return jax.jit(function).trace(argument).lower(lowering_platforms=("cpu",)).as_text(debug_info=True)

    any_rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4"), jnp.float32)
    return {
        "sdy.manual_computation": lambda: lowered(sharded, jax.ShapeDtypeStruct((4, 4), jnp.float32, sharding=rows)),
        "stablehlo.while": lambda: lowered(training, matrix),
        "stablehlo.dynamic_": lambda: jax.export.export(jax.jit(lambda x: x.reshape(-1) + 1))(any_rows).mlir_module(),
    }


@pytest.mark.parametrize("op", jax_programs())
def test_every_form_of_what_jax_lowers_gives_one_module(reprint, op):
    source = jax_programs()[op]()
    assert op in source
    assert "newest.bc" in assert_forms_agree(reprint, source)


def scaled_sine(x):
    return jnp.sin(x) * 2


@pytest.mark.sanitize
def test_the_users_line_survives_every_form_and_printing(reprint):
    source = jax.jit(scaled_sine).lower(jnp.ones(3)).as_text(debug_info=True)
    forms = mlir_forms.forms(source)
    printed = reprint(forms, "--locations")
    printed |= reprint({"again.mlir": printed["newest.bc"]}, "--locations")
    line = scaled_sine.__code__.co_firstlineno + 1
    for form, text in printed.items():
        assert re.search(
            rf'stablehlo.sine.* loc\("jit\(scaled_sine\)/sin"\(".*test_encodings.py":{line}:11\)\)', text
        ), form
        assert 'tensor<3xf32> loc("x"' in text, form
        mlir_forms.parse(text)


def test_an_elided_constant_is_named(reprint):
    module = mlir_forms.parse(SAMPLES["types"])
    elided = module.operation.get_asm(large_elements_limit=8)
    printed = reprint({"a.mlir": elided, "a.bc": mlir_forms.plain(mlir_forms.parse(elided))})
    for error in printed.values():
        assert "stablehlo.constant: its value was elided" in error


def test_groups_by_mesh_axes_and_async_ops_are_read_as_plain_ones(reprint):
    source = """
    func.func @main(%x: tensor<2xf32>) -> tensor<8xf32> {
      %0 = "stablehlo.async_start"(%x) ({
      ^bb0(%y: tensor<2xf32>):
        %all = "stablehlo.all_gather"(%y) {all_gather_dim = 0, replica_groups = #stablehlo.replica_group_mesh_axes<
          mesh = #stablehlo.mesh<axes = [<name = "x", size = 4>, <name = "y", size = 2>]>,
          axes = [#stablehlo.axis_ref<name = "y">, #stablehlo.axis_ref<name = "x", sub_axis_info = (1)2>]>}
          : (tensor<2xf32>) -> tensor<8xf32>
        stablehlo.return %all : tensor<8xf32>
      }) : (tensor<2xf32>) -> !stablehlo.future<tensor<8xf32>>
      %1 = "stablehlo.async_done"(%0) : (!stablehlo.future<tensor<8xf32>>) -> tensor<8xf32>
      return %1 : tensor<8xf32>
    }"""
    printed = reprint(mlir_forms.forms(source))
    assert "newest.bc" in printed
    for form, text in printed.items():
        assert '%1 = "stablehlo.all_gather"(%0)' in text and '"func.return"(%1)' in text, (form, text)
        assert "replica_groups = dense<[[0, 4, 1, 5], [2, 6, 3, 7]]>" in text, form


@pytest.mark.sanitize
def test_bytecode_that_is_cut_short_or_too_new_says_so(reprint):
    data = mlir_forms.portable(SAMPLES["regions"], mlir_forms.VERSIONS["newest"])
    cuts = {f"{size}.bc": data[:size] for size in range(4, len(data), 7)}
    for name, error in reprint(cuts).items():
        assert error.startswith(f"{name}: bytecode at byte ") and "damaged" in error, error
    errors = reprint({"op.bc": data.replace(b"sort_v1", b"sort_v9"), "format.bc": data[:4] + b"\x0f" + data[5:]})
    assert 'unknown op "vhlo.sort_v9"' in errors["op.bc"]
    assert "version 7 is newer than 6" in errors["format.bc"]
