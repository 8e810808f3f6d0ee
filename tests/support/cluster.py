"""Real Shoal processes for tests: on loopback, or in network namespaces made for the test."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHOAL_BUILD", ROOT / "build"))
SHOAL = BUILD / "bin" / "shoal"
FULL = bool(os.environ.get("SHOAL_TEST_FULL"))
PATIENCE = 120  # seconds, for what should take less than one
SANITIZER_REPORTS = ("Sanitizer", "runtime error:")


def command_line(words, namespace=None, launcher=None):
    """`launcher` is the words that stand for `shoal`, if not this build's."""
    return [*(["ip", "netns", "exec", namespace] if namespace else []), *map(str, [*(launcher or [SHOAL]), *words])]


def environment(extra=None):
    """Ours without the SHOAL_* variables, which would act as flags."""
    kept = (name for name in os.environ if not name.startswith("SHOAL_") or name == "SHOAL_CHECK_INVARIANTS")
    return {name: os.environ[name] for name in kept} | (extra or {})


def check_no_sanitizer_report(text):
    assert not any(report in text for report in SANITIZER_REPORTS), text


def shoal(*words, status=0, env=None, namespace=None, timeout=PATIENCE, limit=None, launcher=None, **options):
    """Runs `shoal` to its end, and checks its exit status. `limit` is a flag of prlimit's."""
    done = subprocess.run(
        [*(["prlimit", limit] if limit else []), *command_line(words, namespace, launcher)],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        **options,
    )
    check_no_sanitizer_report(done.stderr)
    assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def wait_until(condition, what, timeout=PATIENCE):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Process:
    """`shoal` in the background, with its output in files."""

    def __init__(self, stem, words, env=None, namespace=None, launcher=None):
        self.words, self.env, self.namespace, self.launcher = words, env, namespace, launcher
        self._out, self._err = Path(f"{stem}.out"), Path(f"{stem}.err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self.popen = subprocess.Popen(
                command_line(words, namespace, launcher),
                env=environment(env),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def stdout(self):
        return self._out.read_text(errors="replace")

    @property
    def stderr(self):
        return self._err.read_text(errors="replace")

    def signal(self, number):
        self.popen.send_signal(number)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def wait(self, status=0):
        self.popen.wait(PATIENCE)
        check_no_sanitizer_report(self.stderr)
        assert self.popen.returncode == status, f"exit status {self.popen.returncode}\n{self.stderr}"

    def wait_until(self, condition, what):
        """Like the function, but fails at once if this process ends first."""

        def check():
            ended = self.popen.poll() is not None
            value = condition()
            assert value or not ended, f"the process ended before {what}\n{self.stderr}"
            return value

        return wait_until(check, what)


def workers_of_local(stem, count, *flags, env=None):
    """Starts `shoal local`, and ends it again. Returns what `shoal status` said of its workers."""
    with Process(stem, ["local", "--workers", count, *flags], env) as local:
        local.wait_until(lambda: "SHOAL_KEYS" in local.stdout, "the cluster")
        status = shoal("status", "--json", env=dict(line.split("=", 1) for line in local.stdout.splitlines()))
        local.signal(signal.SIGINT)
        local.wait()
    return json.loads(status.stdout)["workers"]


class Cluster:
    """A coordinator and named workers. Leaving the `with` stops them, and checks that they end cleanly."""

    def __init__(self, folder, workers=0, *, host="127.0.0.1", namespace=None, flags=(), worker_flags=()):
        self.folder, self.namespace = Path(folder), namespace
        self.keys = self.folder / "keys"
        self.processes = {}
        self._started = []
        self._coordinator_flags = flags
        self.address = f"{host}:0"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.keys.exists():
            shoal("keygen", self.keys)
        try:
            self.start_coordinator()
            for index in range(workers):
                self.start_worker(f"w{index}", *worker_flags)
            self.await_workers(workers)
        except BaseException:
            self._kill_all()
            raise

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self._stop_servers()
        finally:
            self._kill_all()
            for name, process in self._started:
                print(f"---- {name}\n{process.stderr}")  # pytest shows it if the test fails

    def _stop_servers(self):
        for role in ("worker", "coordinator"):
            running = [p for p in self.processes.values() if p.words[0] == role and p.popen.returncode is None]
            for process in running:
                process.signal(signal.SIGCONT)
                process.signal(signal.SIGINT)
            for process in running:
                process.wait()

    def _kill_all(self):
        for _, process in self._started:
            process.kill()

    @property
    def flags(self):
        """What a client needs to reach this cluster."""
        return ["--coordinator", self.address, "--keys", self.keys / "client"]

    def start(self, name, *words, env=None, namespace=None, launcher=None):
        """Starts any `shoal` command; it ends with the cluster at the latest."""
        stem = self.folder / f"{name}-{len(self._started)}"
        process = self.processes[name] = Process(stem, words, env, namespace or self.namespace, launcher)
        self._started.append((name, process))
        return process

    def start_coordinator(self, **options):
        words = ["--listen", self.address, "--keys", self.keys / "coordinator", *self._coordinator_flags]
        process = self.start("coordinator", "coordinator", *words, **options)
        process.wait_until(lambda: process.stdout.endswith("\n"), "the coordinator's address")
        self.address = process.stdout.strip()
        return process

    def start_worker(self, name, *flags, **options):
        """One thread, and a failure domain of its own, unless `flags` say otherwise."""
        words = ["--coordinator", self.address, "--keys", self.keys / "worker", "--name", name, "--domain", name]
        return self.start(name, "worker", *words, "--threads", 1, *flags, **options)

    def kill(self, name):
        self.processes[name].kill()

    def restart(self, name):
        """Kills the process if it runs, and starts it again as it was; the coordinator keeps its port."""
        old = self.processes[name]
        old.kill()
        if name == "coordinator":
            return self.start_coordinator()
        return self.start(name, *old.words, env=old.env, namespace=old.namespace, launcher=old.launcher)

    def status(self):
        done = shoal("status", *self.flags, "--json", "--wait", PATIENCE, namespace=self.namespace)
        return json.loads(done.stdout)

    def doctor(self, *flags, **options):
        done = shoal(
            "doctor", *self.flags, "--json", "--wait", PATIENCE, *flags, **({"namespace": self.namespace} | options)
        )
        return json.loads(done.stdout)

    def await_workers(self, count):
        wait_until(lambda: len(self.status()["workers"]) == count, f"{count} workers")

    def run(self, job, out, *flags, **options):
        return shoal("run", job, *self.flags, "--out", out, *flags, **({"namespace": self.namespace} | options))

    def start_run(self, job, out, *flags, name="run"):
        return self.start(name, "run", job, *self.flags, "--out", out, *flags)


class Network:
    """Hosts in network namespaces, joined by a bridge in one more. The machine's own network is never touched."""

    def __init__(self, hosts):
        prefix = f"shoal-{os.getpid()}-{os.urandom(2).hex()}"
        self.switch = f"{prefix}-switch"
        self.namespaces = [f"{prefix}-{index}" for index in range(hosts)]
        self.addresses = [f"10.77.0.{index + 1}" for index in range(hosts)]
        self._made = []

    @staticmethod
    def _ip(*words):
        return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout

    def _add(self, namespace):
        self._ip("netns", "add", namespace)
        self._made.append(namespace)

    def __enter__(self):
        """Skips the test where namespaces cannot be made."""
        import pytest

        try:
            self._add(self.switch)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("making network namespaces needs iproute2 and root")
        try:
            self._connect()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _connect(self):
        self._ip("-n", self.switch, "link", "add", "name", "br0", "up", "type", "bridge")
        for index, (namespace, address) in enumerate(zip(self.namespaces, self.addresses, strict=True)):
            self._add(namespace)
            self._ip("-n", self.switch, "link", "add", f"p{index}", "type", "veth", "peer", "eth0", "netns", namespace)
            self._ip("-n", self.switch, "link", "set", f"p{index}", "master", "br0", "up")
            self._ip("-n", namespace, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                self._ip("-n", namespace, "link", "set", link, "up")

    def set_link(self, host, up):
        """Plugs or unplugs a host's cable."""
        self._ip("-n", self.switch, "link", "set", f"p{host}", "up" if up else "down")

    def bytes_sent(self, host):
        (link,) = json.loads(self._ip("-n", self.namespaces[host], "-json", "-stats", "link", "show", "eth0"))
        return link["stats64"]["tx"]["bytes"]

    def __exit__(self, *_):
        for namespace in self._made:
            self._ip("netns", "delete", namespace)
