"""Perfetto itself opens a trace, and finds in it what the tests' own reader does."""

from collections import Counter

import pytest
from churn import churning_job
from cluster import FULL
from faults import FaultyCluster, await_notice, stop
from perfetto import opened_in_perfetto
from traces import Trace, count_events

SLICES = """select pid, category, slice.name, ts, ts + dur from slice
    left join thread_track on thread_track.id = track_id left join thread using (utid)
    left join process_track on process_track.id = track_id
    join process on process.upid = coalesce(thread.upid, process_track.upid)"""
NESTED = "select a.category, b.category from slice a join slice b on b.id = a.parent_id where a.dur > 0"
ARROWS = "select a.category, b.category from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"


@pytest.mark.skipif(not FULL, reason="it installs Perfetto's UI; set SHOAL_TEST_FULL=1")
def test_perfetto_shows_every_span_of_a_job_that_lost_a_worker(tmp_path):
    path, out = tmp_path / "trace.json", tmp_path / "out"
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(churning_job(tmp_path / "job"), out, "--trace", path)
        run.wait_until(lambda: count_events(path, "clock") >= 12, "spans came from all")
        cluster.kill("w1")
        await_notice(run, "worker w1 was lost")
        cluster.await_placement(run, "w0", "w2")
        stop(run, out)
    trace = Trace(path)
    spans = [span for span in trace.spans if span.category != "clock"]
    with opened_in_perfetto(path) as perfetto:
        assert perfetto.query("select name, value from stats where value > 0 and severity != 'info'") == []
        assert dict(perfetto.query("select pid, name from process where pid > 0")) == trace.processes
        written = sorted((s.pid, s.category, s.name, s.start, s.end) for s in spans)
        for found, expected in zip(sorted(perfetto.query(SLICES)), written, strict=True):
            # It reads a length as a double, and rounds it down to nanoseconds.
            assert found[:4] == expected[:4] and expected[4] - found[4] in (0, 1)
        nested = Counter((s.category, s.parent.category) for s in spans if s.parent and s.end > s.start)
        assert Counter(perfetto.query(NESTED)) == nested
        arrows = Counter(perfetto.query(ARROWS))
        assert arrows["dispatch", "launch"] >= len(trace.find("launch")) > 0
        assert arrows["submit", "dispatch"] > 0
        ((tracks,),) = perfetto.query("select count(distinct track_id) from slice where category = 'collective'")
        assert tracks < len(trace.find("collective")) / 4
