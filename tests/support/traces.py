"""Reads a trace, and checks it against the Trace Event Format and what Perfetto asks beyond it.

Times become whole nanoseconds, so that nesting is judged exactly."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

# For each phase, the keys that an event must have besides ph, name, pid and tid.
REQUIRED = {
    "M": {"args"},
    "X": {"cat", "ts", "dur", "args"},
    "i": {"cat", "ts", "s", "args"},
    "b": {"cat", "ts", "id2", "args"},
    "e": {"cat", "ts", "id2"},
    "C": {"cat", "ts", "args"},
}
FLOW = {"bind_id", "flow_in", "flow_out"}
# Controls but the line feed, and what changes the direction of writing.
ACTING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@dataclass
class Span:
    process: str
    pid: int
    category: str
    name: str
    start: int
    end: int
    args: dict
    flow: str | None = None
    parent: "Span | None" = None

    @property
    def launch(self):
        return self.args["epoch"], self.args["sequence"]


def nanoseconds(microseconds):
    assert microseconds * 1000 % 1 == 0
    return int(microseconds * 1000)


def check_nesting(slices):
    """Perfetto drops a slice that only partly overlaps another on its thread."""
    stack = []
    for span in sorted(slices, key=lambda span: (span.start, -span.end)):
        while stack and stack[-1].end <= span.start:
            stack.pop()
        span.parent = stack[-1] if stack else None
        assert not stack or span.end <= stack[-1].end, f"{span} straddles the end of its parent"
        stack.append(span)


class Trace:
    def __init__(self, path):
        text = Path(path).read_bytes().decode()
        assert not ACTING.search(text)
        events = json.loads(text, parse_float=Decimal)
        assert (events[0]["name"], events[0]["args"]["version"]) == ("shoal_trace", 1)
        assert text.count("\n") == len(events) + 2
        self.processes, self.jobs, self.spans = {}, set(), []
        self._threads, self._begun, self.track_ends = {}, {}, {}
        for event in events[1:]:
            assert event.keys() - FLOW == {"ph", "name", "pid", "tid"} | REQUIRED[event["ph"]], event
            self._add_name(event) if event["ph"] == "M" else self._add_timed(event)
        assert not self._begun
        for slices in self._threads.values():
            check_nesting(slices)
        self.spans.sort(key=lambda span: span.start)

    def _add_name(self, event):
        if event["name"] == "process_name":
            assert event["pid"] not in self.processes
            self.processes[event["pid"]] = event["args"]["name"]
            self.jobs.add(event["args"]["job"])
        else:
            assert event["name"] == "thread_name"
            assert event["tid"] not in self._threads.keys() | self.processes.keys()
            self._threads[event["tid"]] = []

    def _add_timed(self, event):
        phase, pid, start = event["ph"], event["pid"], nanoseconds(event["ts"])
        key = pid, event["cat"], event["name"], event.get("id2", {}).get("local")
        if phase == "e":
            span = self._begun.pop(key)
            span.end = self.track_ends[key] = start
        else:
            end = start + nanoseconds(event.get("dur", 0))
            span = Span(self.processes[pid], pid, *key[1:3], start, end, event["args"], event.get("bind_id"))
            self.spans.append(span)
        assert span.start <= span.end
        if phase == "b":
            assert self._begun.setdefault(key, span) is span
            assert start > self.track_ends.get(key, start - 1), f"{span} overlaps another on its track"
        if phase == "X":
            self._threads[event["tid"]].append(span)

    def find(self, category, process=None, name=None):
        return [
            span
            for span in self.spans
            if span.category == category and process in (None, span.process) and name in (None, span.name)
        ]

    def by(self, category, key):
        groups = defaultdict(list)
        for span in self.find(category):
            groups[key(span)].append(span)
        return groups

    def clock_error(self, pid):
        """The most that the process's times can be off, by the trace's own account."""
        errors = [span.args["error_seconds"] for span in self.find("clock") if span.pid == pid]
        return int(max(errors, default=0) * 10**9)


def count_events(path, category):
    """In a file that is being written."""
    return path.read_bytes().count(f'"cat":"{category}"'.encode())
