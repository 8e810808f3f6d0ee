"""Ops that JAX does not emit, written out with values from the specification or worked by hand; and their errors."""

from pathlib import Path

import pytest
from op_oracle import DEVICES, assert_passes, run_check

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.mlir"))


@pytest.mark.sanitize
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    assert_passes(path)


SQUARE = "tensor<2x2xf32>"
REFUSED = {
    "expected a complex type": '"chlo.constant_like"(%x) {value = #complex.number<:f32 1.0, 2.0> : f32} : () -> ()',
    "its value must be a number": f'"chlo.constant_like"(%x) {{value = "one"}} : ({SQUARE}) -> {SQUARE}',
    "stablehlo.and: an operand": f"chlo.broadcast_and %x, %x : ({SQUARE}, {SQUARE}) -> {SQUARE}",
    'unknown custom call "lapack_sgeev"': f"stablehlo.custom_call @lapack_sgeev(%x) : ({SQUARE}) -> {SQUARE}",
    "it takes T[mn] -> T[mn] T[k]": f"stablehlo.custom_call @Qr(%x) : ({SQUARE}) -> {SQUARE}",
    "one function in called_computations": f"stablehlo.custom_call @ApproxTopK(%x) : ({SQUARE}) -> {SQUARE}",
    "its k largest values": f"stablehlo.custom_call @mhlo.topk(%x) : ({SQUARE}) -> {SQUARE}",
    "one tensor of floats": f"stablehlo.custom_call @mhlo.erf(%x, %x) : ({SQUARE}, {SQUARE}) -> {SQUARE}",
}


@pytest.mark.sanitize
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("message", REFUSED)
def test_an_op_that_cannot_run_is_named_with_its_line(tmp_path, device, message):
    path = tmp_path / "bad.mlir"
    path.write_text(f"""func.func @main() {{
        %x = stablehlo.constant dense<1.0> : {SQUARE}
        %y = {REFUSED[message]}
        check.expect_eq %x, %y : {SQUARE}
        func.return
    }}""")
    done = run_check(path, device)
    assert done.returncode == 1
    assert "bad.mlir:3:" in done.stdout
    assert message in done.stdout
