"""A real Prometheus, configured by deploy/monitoring, scrapes a cluster in trouble."""

import json
import re
import shutil
import subprocess
import urllib.parse

import pytest
import yaml
from cluster import ROOT, wait_until
from debian import unpacked
from odd_names import DOMAIN, JOB, WORKER
from web import BEARER, address_of, get

MONITORING = ROOT / "deploy" / "monitoring"
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
MANUAL = (ROOT / "docs/reference/metrics.md").read_text()


class Prometheus:
    def __init__(self, address):
        self.address = address

    def ask(self, path, **parameters):
        answer = get(self.address, f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
        assert answer.code == 200, answer.text
        return json.loads(answer.text)["data"]

    def query(self, expression):
        return [(each["metric"], float(each["value"][1])) for each in self.ask("query", query=expression)["result"]]


@pytest.fixture(scope="module")
def targets(troubled):
    return [address_of(troubled.processes[name]) for name in ("coordinator", "w0", "odd")]


@pytest.fixture(scope="module")
def prometheus(troubled, targets):
    config = yaml.safe_load((MONITORING / "prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    for scrape, addresses in zip(config["scrape_configs"], [targets[:1], targets[1:]], strict=True):
        scrape["static_configs"] = [{"targets": addresses}]
    (troubled.folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    shutil.copy(MONITORING / "alerts.yaml", troubled.folder)
    log = troubled.folder / "prometheus.log"
    line = [unpacked("prometheus") / "usr/bin/prometheus", "--config.file=prometheus.yaml"]
    line += ["--web.listen-address=127.0.0.1:0", "--storage.tsdb.path=samples"]
    with log.open("w") as errors, subprocess.Popen(line, cwd=troubled.folder, stderr=errors) as process:
        try:
            wait_until(lambda: "Server is ready" in log.read_text() or process.poll() is not None, "Prometheus")
            assert process.poll() is None, log.read_text()
            server = Prometheus(re.search(r'"Listening on" address=(\S+)', log.read_text())[1])
            wait_until(lambda: len(server.query("sum_over_time(up[1m]) >= 2")) == 3, "two scrapes of each target")
            yield server
        finally:
            process.kill()


def test_the_metrics_pass_promtool_and_are_those_of_the_manual(targets):
    served = set()
    for address in targets:
        text = get(address, "/metrics", **BEARER).text
        line = [unpacked("prometheus") / "usr/bin/promtool", "check", "metrics"]
        done = subprocess.run(line, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        served |= set(re.findall(r"^# TYPE (\w+) ", text, re.MULTILINE))
    rows = "".join(re.findall(r"^\| ([^|]*)", MANUAL, re.MULTILINE))
    assert served == set(re.findall(r"`((?:shoal|process)_\w+)", rows))


def test_names_arrive_as_labels_and_nothing_else(prometheus):
    workers = {labels["worker"]: labels["domain"] for labels, _ in prometheus.query("shoal_worker_info")}
    assert workers == {"w0": "w0", WORKER.shown: DOMAIN.shown}
    assert {labels["worker"] for labels, _ in prometheus.query("shoal_device_connected == 1")} == set(workers)
    jobs = {labels["job_name"]: labels["state"] for labels, _ in prometheus.query("shoal_job_state")}
    assert jobs == {JOB.shown: "running", "second": "waiting"}
    assert [value for _, value in prometheus.query("up")] == [1, 1, 1]


def test_the_alerts_see_the_trouble(prometheus):
    def raised():
        alerts = [alert["labels"] for alert in prometheus.ask("alerts")["alerts"]]
        return {(each["alertname"], each.get("worker", each.get("job_name"))) for each in alerts}

    wait_until(lambda: raised() == {("ShoalStraggler", WORKER.shown), ("ShoalJobNotRunning", "second")}, "two alerts")
    for rule in (rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]):
        assert rule["health"] != "err", rule
        for selector in re.findall(r"\b(?:shoal_|process_|up\b)\w*(?:\{.*?\})?", rule["query"]):
            assert prometheus.query(selector), f"{rule['name']} selects nothing with {selector}"


def test_every_query_of_the_dashboard_has_an_answer(prometheus, targets):
    def filled(text):
        return text.replace("$coordinator", targets[0]).replace("$job_name", ".*").replace("$__rate_interval", "1m")

    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"])).groups()
        assert prometheus.ask(f"label/{label}/values", **{"match[]": selector}), variable
    values = {}
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            series = prometheus.query(filled(target["expr"]))
            legend = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]))
            assert series and all(legend <= set(labels) for labels, _ in series), target
            values[panel["title"]] = [value for _, value in series]
    assert [values[title] for title in ("Workers", "Running jobs", "Waiting jobs", "Stragglers")] == [
        [2],
        [1],
        [1],
        [1],
    ]
    assert 0 < values["Loss"][0] < 2 and values["Step time"][0] > 0.045


def test_the_manual_has_every_kind_of_event(troubled):
    table = MANUAL.partition("| Kind |")[2].partition("\n\n")[0]
    kinds = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| ([^|]*)", table, re.MULTILINE)))
    assert sorted(kinds) == sorted(count["kind"] for count in troubled.status()["event_counts"])
