"""Every row of the table of settings, through every door: flags, variables, JAX and libshoal."""

import contextlib
import json
import re
import struct
import subprocess
import sys
import threading

import psutil
import pytest
import zmq
from cluster import BUILD, ROOT, environment, shoal
from jobs import summing_job
from peer import FRAME, PROTOCOL, WELCOME, decode, encode, read_key

DOORS = {"jax": "jax", "library": BUILD / "lib/libshoal.so"}
BAD = {
    "": ["maybe", "2"],
    "N": ["four", "0", "2x2", "99999999999"],
    "WORKERS": ["-1"],
    "TIME": ["soon", "0", "1,5s"],
    "BYTES": ["lots"],
    "XxYxZxCORES": ["4x", "2x0", "1x1x1x1x1"],
    "text|json": ["xml"],
}
FREE_TEXT = {"HOST:PORT", "DIR", "KIND", "D", "KEY=VALUE", "FILE", "NAME"}
LOCAL = {"local": "2", "device": "reference", "threads": "3", "memory": "64MiB", "pin": "ON"}
# flag: (a value, and what the coordinator is then asked for)
JOB = {
    "min-workers": ("2", {"min_workers": 2}),
    "max-workers": ("3", {"max_workers": 3}),
    "device-kind": ("cuda", {"kind": "cuda"}),
    "mixed-numerics": ("yes", {"mixed_numerics": True}),
    "lease": ("1.5m", {"lease_ns": 90 * 10**9}),
}
SHAPE = {
    "devices": ("6", {"devices": 6}),
    "topology": ("3x2", {"devices": 6}),
    "copies": ("3", {"copies": 3}),
    "job-name": ("a name", {"name": "a name"}),
}


def variable(flag):
    return "SHOAL_" + flag.upper().replace("-", "_")


def variables(flags):
    return {variable(flag): str(value) for flag, value in flags.items()}


def line(flags):
    return [f"--{flag}={value}" for flag, value in flags.items()]


def rows(command):
    return dict(re.findall(r"^  --([\w-]+) (\S*)", shoal(command, "--help").stdout, re.MULTILINE))


@contextlib.contextmanager
def attempts(door, cases):
    """Yields what each case said, and the process."""
    words = [sys.executable, ROOT / "tests/support/doors.py", DOORS[door], json.dumps(cases)]
    env = environment({"JAX_PLATFORMS": "shoal", "PYTHONPATH": str(BUILD.resolve() / "lib/shoal/python")})
    with subprocess.Popen(words, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield json.loads(process.stdout.readline()), psutil.Process(process.pid)


def exported(flags, **options):
    """The variables that `shoal exec` makes of these flags."""
    entries = shoal("exec", *line(flags), "--", "env", "-0", **options).stdout.split("\0")
    return dict(entry.split("=", 1) for entry in entries if entry.startswith("SHOAL_"))


class Registrar(threading.Thread):
    """Stands in for a coordinator: notes what each job asks for, and ends it."""

    def __init__(self, keys):
        super().__init__()
        self.context, self.specs = zmq.Context(), []
        self.socket = self.context.socket(zmq.ROUTER)
        self.socket.curve_secretkey, self.socket.curve_server = read_key(keys / "coordinator/secret.key"), True
        self.flags = {"coordinator": f"127.0.0.1:{self.socket.bind_to_random_port('tcp://127.0.0.1')}", "keys": keys}

    def run(self):
        with self.socket, contextlib.suppress(zmq.ContextTerminated):
            while True:
                route, piece = self.socket.recv_multipart()
                if piece[0] == 1:
                    self.socket.send_multipart([route, struct.pack("<BQQ", WELCOME, PROTOCOL, 600 * 10**9)])
                elif piece[0] == FRAME and (asked := dict(decode(piece[17:])).get("open")):
                    self.specs.append(asked["spec"])
                    end = encode("end", stamp=asked["stamp"], error_code=9, error="noted")
                    self.socket.send_multipart([route, struct.pack("<BQQ", FRAME, 0, 0) + end])


@pytest.fixture
def registrar(tmp_path):
    shoal("keygen", tmp_path / "keys")
    registrar = Registrar(tmp_path / "keys")
    registrar.start()
    yield registrar
    registrar.context.term()
    registrar.join()


def test_a_bad_value_gets_the_same_error_in_every_door(registrar):
    table = rows("exec")
    assert set(table.values()) <= set(BAD) | FREE_TEXT
    cases = [(flag, value) for flag, kind in table.items() for value in BAD.get(kind, [])]
    errors, of_run = {}, rows("run")
    for flag, value in cases:
        said = shoal("exec", f"--{flag}={value}", "--", "true", status=2).stderr
        error = errors[flag, value] = variable(flag) + re.search(f"--{flag}( takes .*)", said)[1]
        for words in [("exec", "--", "true")] + [("run", "job.yaml")] * (flag in of_run):
            assert error in shoal(*words, env=variables({flag: value}), status=2).stderr
    for door in DOORS:
        read = [case for case in cases if door == "jax" or case[0] != "log-format"]  # libshoal never logs
        given = [variables({flag: value} | ({} if flag in LOCAL else registrar.flags)) for flag, value in read]
        with attempts(door, given) as (said, _):
            assert [case for case, text in zip(read, said, strict=True) if errors[case] not in text] == []
    assert registrar.specs == []


def test_a_job_asks_for_the_same_in_every_door(tmp_path, registrar):
    def check(table):
        wanted = {key: value for _, fields in table.values() for key, value in fields.items()}
        spec = registrar.specs.pop(0)
        assert {key: spec.get(key) for key in wanted} == wanted and spec["traced"]

    flags = registrar.flags | {"trace": tmp_path / "trace.json", "trace-size": "1MiB", "snapshot-interval": "0.1ms"}
    flags |= {"wait": "2m"} | {flag: value for flag, (value, _) in JOB.items()}
    job = summing_job(tmp_path, steps=1, replicas=6)
    for words, env in [(line(flags), {}), ([], variables(flags))]:
        assert "noted" in shoal("run", job, "--out", tmp_path / "out", *words, env=env, status=1).stderr
        check(JOB)
    flags |= {flag: value for flag, (value, _) in SHAPE.items()}
    assert set(rows("exec")) - set(flags) - set(LOCAL) == {"device-option", "option", "log-format"}
    for door in DOORS:
        with attempts(door, [variables(flags), exported(flags)]) as (said, _):
            for text in said:
                assert "noted" in text
                check(JOB | SHAPE)


@pytest.mark.parametrize("door", DOORS)
def test_a_switch_has_the_same_spellings_in_every_door(registrar, door):
    spellings = {"1": True, "True": True, "YES": True, "on": True, "0": False, "false": False, "No": False, "": False}
    with attempts(door, [variables(registrar.flags | {"mixed-numerics": each}) for each in spellings]):
        assert [spec.get("mixed_numerics", False) for spec in registrar.specs] == list(spellings.values())


@pytest.mark.parametrize("door", DOORS)
def test_local_workers_get_the_same_in_every_door(door):
    with attempts(door, [variables(LOCAL)]) as (said, process):
        assert said == [""]
        workers = [child for child in process.children(recursive=True) if child.cmdline()[1] == "worker"]
        assert len(workers) == 2
        for worker in workers:
            assert {"--device=reference", "--threads=3", f"--memory={64 << 20}"} <= set(worker.cmdline())
            assert len(worker.cpu_affinity()) == max(1, len(process.cpu_affinity()) // 2)


def test_a_flag_that_turns_a_switch_off_beats_its_variable(tmp_path, registrar):
    words = ["run", summing_job(tmp_path, steps=1), "--out", tmp_path / "out", *line(registrar.flags)]
    shoal(*words, "--mixed-numerics=no", env={"SHOAL_MIXED_NUMERICS": "yes"}, status=1)
    assert ["mixed_numerics" in spec for spec in registrar.specs] == [False]


def test_an_item_with_a_space_stays_one_item():
    passed = exported({"local": 1, "option": "a=b c", "device-option": "d=e  f"})
    assert (passed["SHOAL_OPTION"], passed["SHOAL_DEVICE_OPTION"]) == (r"a=b\ c", r"d=e\ \ f")
    assert exported({}, env=passed) == passed


@pytest.mark.parametrize("name", ["SHOAL_LOG", "SHOAL_CPU_NATIVE", "SHOAL_CPU_PROFILE"])
def test_a_bad_variable_that_has_no_flag_is_named(tmp_path, name):
    done = shoal("run", summing_job(tmp_path, steps=1), "--local", 1, cwd=tmp_path, env={name: "loud"}, status=2)
    assert re.search(f'{name} takes .*, not "loud"', done.stderr)
