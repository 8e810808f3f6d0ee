"""Each part of the coordinator's core keeps its state to itself. coordinator/core/cluster.h has the rule."""

import re
import subprocess

import pytest
from cluster import ROOT

CORE = ROOT / "coordinator" / "core"
PARTS = sorted(header.parent.name for header in CORE.glob("*/private.h"))


def parts_included(path, header):
    """`header` is a pattern, in which \\1 stands for the part."""
    return set(re.findall(rf'#include ".*?({"|".join(PARTS)})/{header}\.h"', path.read_text()))


def test_a_private_header_stays_in_its_folder():
    assert sorted(folder.name for folder in CORE.iterdir() if folder.is_dir()) == PARTS
    for path in (ROOT / "coordinator").rglob("*.[ch]"):
        may_include = {path.parent.name} if path.suffix == ".c" else set()
        assert parts_included(path, "private") <= may_include, path


def test_a_file_includes_only_the_parts_that_it_calls():
    verbs = {part: set(re.findall(r"(\w+)\(", (CORE / part / f"{part}.h").read_text())) for part in PARTS}
    for path in CORE.rglob("*.c"):
        calls = set(re.findall(r"(\w+)\(", path.read_text()))
        for part in parts_included(path, r"\1"):
            assert calls & verbs[part], f"{path} does not use {part}.h"


def compile_as(writer, sources, folder):
    """With every shared fact that another writes made const."""
    lines, owner = [], None
    for line in (CORE / "cluster.h").read_text().splitlines():
        if heading := re.fullmatch(r" +/\* Written by (\S+)\. \*/", line):
            owner = heading[1]
        elif not line.startswith(" "):
            owner = None
        elif owner not in (None, writer):
            line, pointers = re.subn(r"\*(\w+;)", r"*const \1", line)
            line = line if pointers else f"const {line}"
        lines.append(line)
    header = folder / "coordinator" / "core" / "cluster.h"
    header.parent.mkdir(parents=True)
    header.write_text("\n".join(lines))
    flags = ["-std=c11", "-D_GNU_SOURCE", "-Werror", f"-I{folder}", f"-I{ROOT}", f"-I{ROOT}/common/public"]
    return subprocess.run(["cc", "-fsyntax-only", *flags, *sources], capture_output=True, text=True)


@pytest.mark.parametrize("writer", [*PARTS, "coordinator.c"])
def test_a_shared_fact_has_one_writer(writer, tmp_path):
    done = compile_as(writer, (CORE / writer).glob("*.c") if writer in PARTS else [CORE / writer], tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("owner", "statement"),
    [
        ("schedule", "job->phase = JOB_BROKEN"),
        ("schedule", "member->job = job"),
        ("membership", "map_put(&member->holds, job->id, job)"),
    ],
)
def test_another_writer_is_found(owner, statement, tmp_path):
    source = tmp_path / "write.c"
    source.write_text(
        f'#include "coordinator/core/cluster.h"\nvoid f(cluster_job_t *job, member_t *member) {{ {statement}; }}'
    )
    assert compile_as(owner, [source], tmp_path / "owner").returncode == 0
    assert compile_as("recovery", [source], tmp_path / "other").returncode != 0
