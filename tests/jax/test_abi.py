"""Our declarations of the PJRT ABI against OpenXLA's header, as the xla-cpu-pjrt package ships it."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILE = ["cc", "-std=c11", f"-I{ROOT}", f"-I{ROOT}/common/public"]
OURS = ROOT / "common/pjrt/abi.h"


def declared_facts():
    """A C expression for every size, offset and enumerator that our header declares."""
    text = subprocess.check_output([*COMPILE, "-E", "-P", OURS], text=True)
    text = re.sub(r"union \{(.*?)\};", r"\1", text, flags=re.S)
    facts = ["PJRT_API_MAJOR", "PJRT_API_MINOR"]
    for body in re.findall(r"enum \{(.*?)\}", text, flags=re.S):
        facts += re.findall(r"PJRT_\w+", body)
    for body, name in re.findall(r"\{([^{}]*;\s*)\} (PJRT_\w+);", text):
        facts.append(f"sizeof({name})")
        body = re.sub(r"\(\*(\w+)\)\s*\([^)]*\)", r"\1", body)
        for field in re.findall(r"(\w+)\s*[,;]", body):
            facts += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    return facts


def evaluate(facts, header, program):
    lines = "".join(f'printf("%zu\\n", (size_t)({fact}));\n' for fact in facts)
    source = f'#include <stdio.h>\n#include "{header}"\nint main(void) {{\n{lines}}}\n'
    subprocess.run([*COMPILE, "-xc", "-", "-o", program], input=source, text=True, check=True)
    return dict(zip(facts, subprocess.check_output([program], text=True).split(), strict=True))


def test_sizes_offsets_and_numbers_match(tmp_path):
    (theirs,) = (file.locate() for file in importlib.metadata.files("xla-cpu-pjrt") if file.name == "pjrt_c_api.h")
    facts = declared_facts()
    assert "offsetof(PJRT_Api, PJRT_LoadedExecutable_Execute)" in facts
    assert "offsetof(PJRT_LoadedExecutable_Execute_Args, execute_device)" in facts
    assert evaluate(facts, OURS, tmp_path / "ours") == evaluate(facts, theirs, tmp_path / "theirs")
