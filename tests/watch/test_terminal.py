"""`shoal status` on a terminal, which pyte plays."""

import contextlib
import json
import os
import select
import signal
import subprocess
import termios

import pyte
import pytest
from cluster import Cluster, command_line, environment, shoal, wait_until
from odd_names import DOMAIN, JOB, WORKER


class Terminal:
    def __init__(self, words, columns, rows):
        self.near, self.far = os.openpty()
        self.screen, self.received = pyte.Screen(columns, rows), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(columns, rows)
        self.settings = termios.tcgetattr(self.far)
        self.popen = subprocess.Popen(
            ["setsid", "--ctty", *command_line(words)],
            env=environment({"TERM": "xterm"}),
            stdin=self.far,
            stdout=self.far,
            stderr=self.far,
        )

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.far, (rows, columns))

    @property
    def text(self):
        while select.select([self.near], [], [], 0)[0]:
            data = os.read(self.near, 65536)
            self.received += data
            self._stream.feed(data)
        return "\n".join(self.screen.display)

    def await_text(self, *parts):
        wait_until(lambda: all(part in self.text for part in parts), f"{parts} on the screen")

    def check_left_as_found(self):
        wait_until(lambda: self.text and self.popen.poll() is not None, "its end")
        assert self.popen.returncode == 0, self.text
        assert self.text and self.received.endswith(b"\x1b[?1049l") and not self.screen.cursor.hidden
        assert termios.tcgetattr(self.far) == self.settings

    def close(self):
        self.popen.kill()
        self.popen.wait()
        os.close(self.near)
        os.close(self.far)


def watching(cluster, columns, rows):
    return contextlib.closing(Terminal(["status", *cluster.flags, "--watch", "--interval", "100ms"], columns, rows))


@pytest.mark.sanitize
def test_watching_shows_the_trouble_and_fits_the_screen(troubled):
    with watching(troubled, 250, 40) as terminal:
        terminal.await_text(f"worker {WORKER.shown} is a straggler", JOB.shown, DOMAIN.shown, "! worker w1 was lost")
        terminal.await_text("2 of 3 workers have joined", "step time  ", "loss       █", "% collectives")
        assert terminal.screen.title == "" and terminal.text.count("shoal 0") == 1
        terminal.resize(50, 6)
        terminal.await_text("more lines)")
        assert terminal.screen.display[0].startswith("shoal ") and terminal.screen.display[2].startswith("JOB ")
        os.write(terminal.near, b"q")
        terminal.check_left_as_found()


def test_watching_outlasts_the_coordinator(tmp_path):
    with Cluster(tmp_path) as cluster, watching(cluster, 100, 24) as terminal:
        terminal.await_text("0 workers")
        cluster.kill("coordinator")
        terminal.await_text("no answer from a coordinator")
        cluster.restart("coordinator")
        cluster.start_worker("late")
        terminal.await_text("1 worker,", "worker late joined")
        assert "no answer" not in terminal.text
        os.write(terminal.near, b"\x03")
        terminal.check_left_as_found()


def test_watching_ends_when_its_key_is_revoked(tmp_path):
    with Cluster(tmp_path) as cluster:
        shoal("keys", "add", "guest", tmp_path / "guest", "--keys", cluster.keys / "coordinator")
        flags = ["--coordinator", cluster.address, "--keys", tmp_path / "guest"]
        watch = cluster.start("watch", "status", *flags, "--watch", "--interval", "1h")
        watch.wait_until(lambda: "0 workers" in watch.stdout, "a report")
        shoal("keys", "revoke", "guest", "--keys", cluster.keys / "coordinator")
        watch.wait(status=1)
        assert "refused" in watch.stderr


def test_watching_into_a_file_gives_a_line_of_json_each_time(troubled):
    watch = troubled.start("watch", "status", *troubled.flags, "--watch", "--json", "--interval", "200ms")
    watch.wait_until(lambda: watch.stdout.count("\n") >= 2, "two reports")
    watch.signal(signal.SIGTERM)
    watch.wait()
    first, second, *_ = map(json.loads, watch.stdout.splitlines())
    assert first["time_ms"] + 200 <= second["time_ms"] and second["jobs"][0]["losses"]


@pytest.mark.sanitize
def test_names_stay_text_in_tables_and_in_json(troubled):
    for command in ("status", "jobs"):
        text = shoal(command, *troubled.flags).stdout
        assert text.replace("\n", "").isprintable() and WORKER.shown in text and JOB.shown in text
        assert shoal(command, *troubled.flags, "--json").stdout.isascii()
    head, *rows = shoal("status", *troubled.flags).stdout.splitlines()[-3:]
    assert [row.replace("魚", "..").index(" cpu ") + 1 for row in rows] == [head.index("DEVICE")] * 2
    status = troubled.status()
    assert {worker["name"]: worker["domain"] for worker in status["workers"]}[WORKER.raw] == DOMAIN.shown
    assert status["jobs"][0]["name"] == JOB.raw
