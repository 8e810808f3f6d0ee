"""Debian's Chromium, driven by Playwright. It can look up no name, so it reaches only loopback."""

import contextlib
import shutil

import pytest
from cluster import PATIENCE
from playwright.sync_api import expect, sync_playwright


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("the status page is tested in Chromium, which `make setup` installs")
    expect.set_options(timeout=PATIENCE * 1000)
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=flags) as browser:
        yield browser
