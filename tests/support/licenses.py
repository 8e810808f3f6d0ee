"""Checks a folder that tools/licenses.sh wrote."""

import re
import subprocess


def check_licenses(folder, libraries):
    """Each library, named as a file, needs its package's notice and every text that one cites. Returns the packages."""
    packages = {line.split("\t")[0] for line in (folder / "packages.tsv").read_text().splitlines()}
    assert len(libraries) > 10
    listed = subprocess.check_output(["dpkg-query", "--search", "*.so.*"], text=True).splitlines()
    owners = {(line.split(":")[0], line.rsplit("/", 1)[1]) for line in listed}
    for library in libraries:
        assert any((package, library) in owners for package in packages), library
    for package in packages:
        notice = (folder / package / "copyright").read_text(errors="replace")
        assert "opyright" in notice
        for text in re.findall(r"/usr/share/common-licenses/(\w[\w.-]*\w)", notice):
            assert (folder / "common-licenses" / text).stat().st_size > 1000, package
    return packages
