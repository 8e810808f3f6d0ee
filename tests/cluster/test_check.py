"""`shoal check`, on files of our own and on StableHLO's public suite."""

import re
import subprocess

import pytest
from cluster import PATIENCE, ROOT, check_no_sanitizer_report, command_line, environment, shoal

SUITE = ROOT.parent / "shared" / "stablehlo-suite"


def checking(check, actual, expected, kind="2xf32"):
    tensor = f"tensor<{kind}>"
    if check.startswith("@"):
        line = f"stablehlo.custom_call {check}(%a, %b) {{has_side_effect = true}} : ({tensor}, {tensor}) -> ()"
    elif check.endswith("_const"):
        line = f"{check} %a, dense<{expected}> : {tensor}"
    else:
        name, _, attribute = check.partition(" ")
        line = f'"{name}"(%a, %b) {{{attribute}}} : ({tensor}, {tensor}) -> ()'
    return f"""func.func @test() {{
  %a = stablehlo.constant dense<{actual}> : {tensor}
  %b = stablehlo.constant dense<{expected}> : {tensor}
  {line}
  return
}}
"""


def failed_files(output):
    return {line.rsplit("/", 1)[1] for line in output.splitlines() if line.startswith("FAIL ")}


def test_each_check_holds_up_to_its_tolerance_and_no_further(tmp_path):
    one, nan, infinity = "0x3F800000", "0x7FC00000", "0x7F800000"
    most = f"{2**64 - 1} : ui64"
    # The check, the actual value, an expected one that holds, and one that does not.
    cases = [
        ("check.expect_eq", "-0.0", "0.0", "0x00000001"),
        ("check.expect_eq_const", nan, nan, "1.0"),
        ("check.expect_almost_eq", "1.0", "1.00009", "1.00011"),
        ("check.expect_almost_eq tolerance = 0.5 : f64", "1.0", "1.5", "1.51"),
        ("check.expect_almost_eq_const", infinity, infinity, "0xFF800000"),
        ("check.expect_close", one, "0x3F7FFFFF", "0x3F800002"),
        ("check.expect_close", "0x7F7FFFFF", "0x7F7FFFFE", infinity),
        ("check.expect_close max_ulp_difference = 2", "0x00000001", "0x80000001", "0x80000002"),
        ("check.expect_close min_ulp_difference = 1", one, "0x3F800001", one),
        (f"check.expect_close min_ulp_difference = {most}, max_ulp_difference = {most}", one, nan, one),
        ("@check.expect_close", one, "0x3F800003", "0x3F800004"),
        ("@check.expect_almost_eq", "1.0", "1.0009", "1.0011"),
        ("@check.expect_eq", "9007199254740993", "9007199254740993", "9007199254740992", "i64"),
        ("@check.expect_eq", "(1.0, 2.0)", "(1.0, 2.0)", "(1.0, 3.0)", "complex<f32>"),
    ]
    for index, (check, actual, near, far, *kind) in enumerate(cases):
        (tmp_path / f"near{index}.mlir").write_text(checking(check, actual, near, *kind))
        (tmp_path / f"far{index}.mlir").write_text(checking(check, actual, far, *kind))
    output = shoal("check", tmp_path, status=1).stdout
    assert failed_files(output) == {f"far{index}.mlir" for index in range(len(cases))}
    assert output.count("expected") == len(cases)
    assert output.splitlines()[-1] == f"{len(cases)} passed, {len(cases)} failed"


def test_a_check_counts_without_a_declared_side_effect(tmp_path):
    calls = {
        "flag": "%unused = stablehlo.custom_call @check.eq(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<i1>",
        "branch": """%i = stablehlo.constant dense<0> : tensor<i32>
            "stablehlo.case"(%i) ({
                stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (tensor<f32>, tensor<f32>) -> ()
                stablehlo.return
            }) : (tensor<i32>) -> ()""",
    }
    for name, call in calls.items():
        for distance, expected in {"near": 1.00009, "far": 1.0011}.items():
            (tmp_path / f"{distance}_{name}.mlir").write_text(f"""func.func @main() {{
                %a = stablehlo.constant dense<1.0> : tensor<f32>
                %b = stablehlo.constant dense<{expected}> : tensor<f32>
                {call}
                return
            }}""")
    output = shoal("check", tmp_path, status=1).stdout
    assert failed_files(output) == {"far_flag.mlir", "far_branch.mlir"}
    assert output.count("is 1, expected 1.001") == 2


def test_a_check_that_cannot_run_fails_and_says_why(tmp_path):
    scalar, bounded = "tensor<f32>", "tensor<?xf32, #stablehlo.bounds<2>>"
    cases = {
        'unknown custom call "check.equal"': "stablehlo.custom_call @check.equal(%x) : (tensor<2xf32>) -> ()",
        "check.expect_eq: cannot run inside stablehlo.map": f"""%y = "stablehlo.map"(%x) ({{
            ^bb0(%a: {scalar}):
                check.expect_eq %a, %a : {scalar}
                stablehlo.return %a : {scalar}
            }}) {{dimensions = array<i64: 0>}} : (tensor<2xf32>) -> tensor<2xf32>""",
        "run this program as a job": f"""%n = stablehlo.constant dense<1> : tensor<i32>
            %y = stablehlo.set_dimension_size %x, %n, dim = 0 : (tensor<2xf32>, tensor<i32>) -> {bounded}
            check.expect_eq %y, %y : {bounded}""",
    }
    path = tmp_path / "case.mlir"
    for message, ops in cases.items():
        path.write_text(f"func.func @main() {{\n%x = stablehlo.constant dense<1.0> : tensor<2xf32>\n{ops}\nreturn\n}}")
        assert message in shoal("check", path, status=1).stdout


@pytest.mark.sanitize
def test_a_failure_names_file_line_check_and_element(tmp_path):
    good = checking("check.expect_eq", "1.0", "1.0")
    bad = checking("@check.expect_eq", "[[1, 2, 3], [4, 5, 6]]", "[[1, 2, 3], [4, 0, 0]]", "2x3xi32")
    path = tmp_path / "my tests é" / "two.mlir"
    path.parent.mkdir()
    path.write_bytes(f"\ufeff{good}// -----\n{bad}".replace("\n", "\r\n").encode())
    output = shoal("check", tmp_path, status=1).stdout
    assert f"FAIL {path}\n  {path}:11:3: " in output
    assert "check.expect_eq: element [1,1] of i32[2,3] is 5, expected 0 (2 of 6 differ)" in output
    assert output.endswith("0 passed, 1 failed\n")


@pytest.mark.sanitize
def test_checks_run_inside_loops_and_grids(tmp_path):
    def module(limit, second):
        return f"""!i = tensor<i32>
func.func @double(%x: !i) -> !i {{
  %r = stablehlo.while(%n = %x) : !i cond {{
    %limit = stablehlo.constant dense<{limit}> : !i
    %more = stablehlo.compare LT, %n, %limit : (!i, !i) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %hundred = stablehlo.constant dense<100> : !i
    %small = stablehlo.compare LT, %n, %hundred : (!i, !i) -> tensor<i1>
    check.expect_eq_const %small, dense<true> : tensor<i1>
    %next = stablehlo.add %n, %n : !i
    stablehlo.return %next : !i
  }}
  return %r : !i
}}
func.func @main() {{
  %one = stablehlo.constant dense<1> : !i
  %three = stablehlo.constant dense<3> : !i
  %r:2 = "interpreter.run_parallel"(%one, %three) {{programs = [[@double], [@double]]}} : (!i, !i) -> (!i, !i)
  check.expect_eq_const %r#1, dense<{second}> : !i
  return
}}
"""

    for name, text in {"good": module(100, 192), "inner": module(150, 192), "outer": module(100, 128)}.items():
        (tmp_path / f"{name}.mlir").write_text(text)
    output = shoal("check", "--device", "reference", tmp_path, status=1).stdout
    assert failed_files(output) == {"inner.mlir", "outer.mlir"}
    assert "is 0, expected 1" in output and "is 192, expected 128" in output


def test_files_that_cannot_run_fail_and_bad_usage_is_refused(tmp_path):
    (tmp_path / "folder").mkdir()
    assert "no .mlir" in shoal("check", tmp_path / "folder", status=2).stderr
    assert "missing.mlir" in shoal("check", tmp_path / "missing.mlir", status=2).stderr
    files = {
        "empty": ("", ""),
        "invalid": (checking("check.expect_eq", "1", "1", "i32").replace("return", "stablehlo.nope"), "unknown op"),
        "arguments": ("func.func @main(%x: tensor<f32>) { return }", "argument 0 of @main"),
        "helpers": ("func.func @helper(%x: tensor<f32>) { return }", "nothing to run"),
        "call": (
            "func.func @main() { stablehlo.custom_call @mine() {has_side_effect = true} : () -> () return }",
            "mine",
        ),
    }
    for name, (text, message) in files.items():
        (tmp_path / name).write_text(text)
        output = shoal("check", tmp_path / name, status=1).stdout
        assert message in output and output.endswith("0 passed, 1 failed\n")
    assert "unknown device" in shoal("check", "--device", "abacus", tmp_path / "empty", status=2).stderr


@pytest.mark.sanitize
@pytest.mark.skipif(not SUITE.is_dir(), reason="StableHLO's suite is not in ../shared/stablehlo-suite")
@pytest.mark.parametrize("device", ["reference", "cpu"])
def test_the_public_suite(device):
    """`reference` passes every file. `cpu` may fail the few programs that the docs list, which depend on rounding."""
    documented = set(re.findall(r"^\| `(\S+\.mlir)` \|", (ROOT / "docs/reference/check.md").read_text(), re.MULTILINE))
    programs = {path.name for path in (SUITE / "programs").iterdir()}
    assert documented <= programs and len(documented) <= 0.005 * len(programs)
    command = command_line(["check", "--device", device, SUITE])
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=PATIENCE)
    check_no_sanitizer_report(done.stderr)
    failed = failed_files(done.stdout)
    assert failed <= (documented if device == "cpu" else set()), done.stdout
    assert done.stdout.endswith(f"{len(list(SUITE.rglob('*.mlir'))) - len(failed)} passed, {len(failed)} failed\n")
    assert done.returncode == (1 if failed else 0)
