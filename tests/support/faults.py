"""Clusters whose workers have fault points, runs that go on until they are told to stop, and a slow wire."""

import contextlib
import signal
import socket
import threading
import time

from churn import await_steps
from cluster import Cluster, shoal
from jobs import count_lines

ENDLESS = ("--set", "steps=1000000000")
OUTPUTS = ("results.jsonl", "variables.safetensors")


class FaultyCluster(Cluster):
    """Each launch takes a millisecond more, so that an endless run leaves the machine to others."""

    def start_worker(self, name, *flags, **options):
        (self.folder / f"{name}.faults").write_text("slow 1ms\n")
        return super().start_worker(name, "--fault-file", self.folder / f"{name}.faults", *flags, **options)

    def order(self, name, line):
        worker = self.processes[name]
        heard = worker.stderr.count(f": fault point: {line}")
        with (self.folder / f"{name}.faults").open("a") as file:
            file.write(line + "\n")
        worker.wait_until(lambda: worker.stderr.count(f": fault point: {line}") > heard, "the order was heard")

    def start_endless(self, job, out, *flags, name="run"):
        run = self.start_run(job, out, *ENDLESS, "--quiet", "--snapshot-interval", "50ms", *flags, name=name)
        await_steps(run, out, 60)
        return run

    def await_placement(self, run, *names):
        """Until the only job runs on just these workers."""

        def is_there():
            return [(job["state"], sorted(job["workers"])) for job in self.status()["jobs"]] == [("running", [*names])]

        run.wait_until(is_there, f"the job ran on {names}")


def await_notice(run, text):
    run.wait_until(lambda: text in run.stderr, f'it said "{text}"')


def outputs(out):
    return {name: (out / name).read_bytes() for name in OUTPUTS}


def undisturbed(job, out, steps):
    clean = out.with_name(f"{out.name}-clean-{steps}")
    shoal("run", job, "--local", 1, "--out", clean, "--set", f"steps={steps}", "--set", "checkpoint=null", "--quiet")
    return outputs(clean)


def stop(run, out):
    """Ends an endless run that still makes progress, and returns its steps."""
    await_steps(run, out)
    run.signal(signal.SIGINT)
    run.wait(status=1)
    assert "has the variables from then" in run.stderr, run.stderr
    return count_lines(out)


def check_same_bytes(run, job, out):
    steps = stop(run, out)
    assert outputs(out) == undisturbed(job, out, steps)


@contextlib.contextmanager
def reserved_address():
    """A port on loopback that a server may bind, and that nothing else is given meanwhile."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield f"127.0.0.1:{holder.getsockname()[1]}"


class Wire:
    """Forwards connections on loopback to `target`, which may change, at `rate` bytes a second."""

    def __init__(self, target, rate=None):
        self.target, self.rate, self.carried = target, rate, 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def meddle(self, data):
        """What is passed on in place of `data`."""
        return data

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.socket()
                self._sockets += [near, far]
                far.connect_ex(("127.0.0.1", int(self.target.rsplit(":", 1)[1])))
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(16384):
                time.sleep(len(data) / self.rate if self.rate else 0)
                sink.sendall(self.meddle(data))
                self.carried += len(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
