"""The status page, in Chromium."""

import contextlib
import json
import re
import shutil
import subprocess

import pytest
from browser import chromium
from cluster import ROOT, Cluster
from conda import program
from faults import FaultyCluster, reserved_address
from odd_names import DOMAIN, JOB, WORKER
from playwright.sync_api import expect
from web import BEARER, HTTP, TOKEN, address_of, get


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def visit(browser, address, **options):
    """Afterwards, checks that the page raised nothing, broke no policy, and asked for nothing but its status."""
    asked, complaints = set(), []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("request", lambda request: asked.add(request.url))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("dialog", lambda dialog: complaints.append(f"a dialog: {dialog.message}"))
        page.goto(f"http://{address}/")
        yield page
    assert asked == {f"http://{address}/", f"http://{address}/status.json"}
    assert [text for text in complaints if not text.startswith("Failed to load resource")] == []


def log_in(page, token=TOKEN):
    page.get_by_label("This cluster needs its token").fill(token)
    page.keyboard.press("Enter")


def test_the_pages_script_and_style_pass_their_linter():
    sources = [ROOT / "coordinator" / "shell" / "monitor" / name for name in ("page.js", "page.css")]
    subprocess.run([program("biome=2.4.10", "biome"), "lint", "--error-on-warnings", *sources], check=True)


def test_the_page_asks_for_the_token_and_shows_nothing_without_it(browser, troubled):
    address = address_of(troubled.processes["coordinator"])
    assert get(address, "/").code == get(address, "/status.json").code == 401
    assert get(address, "/").text == get(address, "/", **BEARER).text
    with visit(browser, address) as page:
        log_in(page, "wrong 魚")
        expect(page.get_by_role("alert")).to_have_text("The coordinator refused that token.")
        expect(page.locator("main")).to_be_hidden()
        expect(page.locator("#queue")).to_be_empty()
        log_in(page, f" {TOKEN} ")
        expect(page.locator("#queue")).to_contain_text("second")
        page.reload()
        expect(page.locator("#queue")).to_contain_text("second")
        assert page.context.cookies() == [] and page.url == f"http://{address}/"


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_shows_the_trouble_and_keeps_names_as_text(browser, troubled, width):
    with visit(
        browser, address_of(troubled.processes["coordinator"]), viewport={"width": width, "height": 800}
    ) as page:
        log_in(page)
        expect(page.locator("#jobs h3")).to_have_text(JOB.shown)
        expect(page.locator("#jobs")).to_contain_text("3 devices on 2 workers · 1 recovery")
        expect(page.locator("#stragglers b")).to_have_text([WORKER.shown])
        expect(page.locator("#queue")).to_contain_text("2 of 3 workers have joined")
        expect(page.locator("#timeline")).to_contain_text(re.compile("running again.*worker w1 was lost"))
        expect(page.locator(".device .pill")).to_have_text(["slow", "busy", "lost"])
        expect(page.locator(".device .carried")).to_have_count(2)
        for text in (WORKER.shown, DOMAIN.shown, JOB.shown, "memory"):
            expect(page.locator(".device.slow")).to_contain_text(text)
        assert page.locator("main img, main script, .device b b").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == width

        times, losses = page.evaluate("[...document.querySelectorAll('.curve')].map(path => path.getAttribute('d'))")
        depths = [float(y) for y in re.findall(r" ([\d.]+)", losses)]
        assert times.count("L") >= 3 and depths == sorted(depths) and 0 <= depths[0] < depths[-1] <= 1
        step = page.locator("#jobs .end").inner_text()
        expect(page.locator("#jobs .end")).not_to_have_text(step)


def test_the_page_says_when_the_coordinator_is_away_and_carries_on(browser, tmp_path):
    with (
        reserved_address() as address,
        Cluster(tmp_path, flags=["--http", address]) as cluster,
        visit(browser, address) as page,
    ):
        expect(page.locator("#mesh")).to_contain_text("No worker has joined")
        cluster.kill("coordinator")
        expect(page.get_by_role("status")).to_contain_text("no answer from the coordinator since")
        cluster.restart("coordinator")
        cluster.start_worker("w0")
        expect(page.locator(".device")).to_contain_text("no job")
        expect(page.get_by_role("status")).to_have_text("live")


def test_a_loss_that_diverges_is_drawn_as_far_as_it_was_finite(browser, tmp_path, decaying_job):
    job = tmp_path / "job"
    shutil.copytree(decaying_job.parent, job)
    (job / "job.yaml").write_text(decaying_job.read_text().replace("0.999", "1.5"))
    with FaultyCluster(tmp_path, workers=1, flags=HTTP) as cluster:
        cluster.run(job / "job.yaml", tmp_path / "out", "--set", "steps=300", "--quiet")
        with visit(browser, address_of(cluster.processes["coordinator"])) as page:
            expect(page.locator("#ended")).to_contain_text("step 300 of 300")
            expect(page.locator("#ended figure").last).to_contain_text(re.compile(r"lossInfinity.*Infinity by step"))


def test_a_large_mesh_has_a_cell_for_each_device_and_a_tile_for_each_in_trouble(browser, troubled):
    """The status is a real one, with its healthy worker repeated."""
    address = address_of(troubled.processes["coordinator"])
    status = json.loads(get(address, "/status.json", **BEARER).text)
    (healthy,) = (worker for worker in status["workers"] if not worker["lag_ns"])
    status["workers"] += [healthy | {"name": f"copy{index}"} for index in range(4094)]
    with visit(browser, address) as page:
        page.route("**/status.json", lambda route: route.fulfill(json=status))
        page.reload()
        expect(page.locator(".cell")).to_have_count(4096)
        expect(page.locator(".device .pill")).to_have_text(["slow", "lost"])
