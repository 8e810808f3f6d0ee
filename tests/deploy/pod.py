"""One pod of the API server's, run as its specification says. A field that is not understood here is an error."""

import base64
import contextlib
import os
import re
import signal
import time

import psutil

from tests.deploy import container

CONTAINER_FIELDS = {
    *("name", "image", "imagePullPolicy", "args", "env", "ports", "resources", "securityContext", "volumeMounts"),
    *("startupProbe", "readinessProbe", "livenessProbe", "terminationMessagePath", "terminationMessagePolicy"),
}
UNITS = {"": 1, "m": 1e-3, "Mi": 2**20, "Gi": 2**30}


def quantity(text):
    number, unit = re.fullmatch(r"(\d+)(\D*)", text).groups()
    return int(number) * UNITS[unit]


def project(folder, files, mode, group):
    """Writes a Secret or a ConfigMap as a kubelet does: root's files behind two links, changed all at once."""
    version = folder / f"..{time.time_ns()}"
    version.mkdir(parents=True)
    for name, content in files.items():
        (version / name).write_bytes(content)
        os.chown(version / name, 0, group)
        (version / name).chmod(mode | 0o440)
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
    for path in folder.glob("[!.]*"):
        if path.name not in files:
            path.unlink()
    for name in files:
        if not (folder / name).is_symlink():
            (folder / name).symlink_to(f"..data/{name}")
    os.chown(folder, 0, group)
    folder.chmod(0o3777)


class Pod:
    def __init__(self, api, description, folder, namespace, address):
        self.api, self.description, self.folder = api, description, folder
        self.namespace, self.address = namespace, address  # of the network
        self.name, self.spec = description["metadata"]["name"], description["spec"]
        self.labels = description["metadata"]["labels"]
        self.home = f"/api/v1/namespaces/{description['metadata']['namespace']}"
        (self.container,) = self.spec["containers"]
        assert set(self.container) <= CONTAINER_FIELDS and self.container["image"] == "shoal:latest", self.container
        assert not self.spec["enableServiceLinks"] and "initContainers" not in self.spec
        self.process, self.deadline, self.started, self.ready, self.reported = None, None, False, False, None
        self.exit_codes, self.liveness_failures, self._projected = [], 0, {}
        folder.mkdir()

    @property
    def log(self):
        return (self.folder / "log").read_text() if (self.folder / "log").exists() else ""

    @property
    def running(self):
        return self.process is not None

    def port(self, name):
        return next(port["containerPort"] for port in self.container["ports"] if name in port.values())

    def _source(self, volume):
        """The volume's folder, brought up to date. None while it cannot be mounted."""
        folder, group = self.folder / f"volume-{volume['name']}", self.spec["securityContext"]["fsGroup"]
        if "persistentVolumeClaim" in volume:
            claim = self.api.get(f"{self.home}/persistentvolumeclaims/{volume['persistentVolumeClaim']['claimName']}")
            path = self.api.get(f"/api/v1/persistentvolumes/{claim['spec']['volumeName']}")["spec"]["hostPath"]["path"]
            os.chown(path, 0, group)
            os.chmod(path, 0o2775)
            return path
        if source := volume.get("secret"):
            found, decode = self.api.get(f"{self.home}/secrets/{source['secretName']}"), base64.b64decode
        else:
            source = volume["configMap"]
            found, decode = self.api.get(f"{self.home}/configmaps/{source['name']}"), str.encode
        if found and found["data"] != self._projected.get(folder):
            project(folder, {name: decode(text) for name, text in found["data"].items()}, source["defaultMode"], group)
            self._projected[folder] = found["data"]
        return folder if found else None

    def sync_volumes(self):
        sources = {volume["name"]: self._source(volume) for volume in self.spec["volumes"]}
        return sources if all(sources.values()) else None

    def _environment(self):
        variables = dict(pair.split("=", 1) for pair in container.image_settings()["Env"])
        for variable in self.container["env"]:
            if "valueFrom" in variable:
                part, key = variable["valueFrom"]["fieldRef"]["fieldPath"].split(".")
                variables[variable["name"]] = self.description[part][key]
            else:
                variables[variable["name"]] = variable["value"]
        return variables

    def start(self, image, hosts_file):
        if not (sources := self.sync_volumes()):
            return
        settings, security = container.image_settings(), self.spec["securityContext"]
        mounts = [(sources[m["name"]], m["mountPath"], m.get("readOnly")) for m in self.container["volumeMounts"]]
        limits = self.container["resources"]["limits"]
        quota = int(quantity(limits["cpu"]) * 100000) if "cpu" in limits else "max"
        with (self.folder / "log").open("a") as log:
            self.process = container.start(
                self.folder,
                self.namespace,
                log,
                image=image,
                mounts=[*mounts, (hosts_file, "/etc/hosts", True)],
                cgroup={"cpu.max": f"{quota} 100000", "memory.max": quantity(limits["memory"])},
                hostname=self.name,
                user=security["runAsUser"],
                group=security["runAsGroup"],
                groups=[security["fsGroup"]],
                directory=settings["WorkingDir"],
                command=settings["Entrypoint"] + self.container["args"],
                environment=self._environment(),
            )

    def signal(self, number):
        """To the container's process 1. False if there is none yet."""
        process = self.process
        with contextlib.suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children() if process else []:
                child.send_signal(number)
                return True
        return False

    def reap(self):
        if self.running and self.process.poll() is not None:
            code, self.process = self.process.returncode, None
            self.exit_codes.append(code if code >= 0 else 128 - code)
            self.started = self.ready = False

    def kill(self):
        while self.running:
            self.signal(signal.SIGKILL)
            time.sleep(0.01)
            self.reap()

    def terminate(self, grace_seconds):
        if self.deadline is None and self.signal(signal.SIGTERM):
            self.deadline = time.monotonic() + grace_seconds
        elif self.deadline is not None and time.monotonic() > self.deadline:
            self.kill()

    def probe(self, fetch):
        """`fetch` gives an HTTP status. Each probe is made every time, however long its period."""

        def passes(kind):
            if not (probe := self.container.get(kind)):
                return True
            port, path = self.port(probe["httpGet"]["port"]), probe["httpGet"]["path"]
            return 200 <= fetch(self.address, port, path, probe["timeoutSeconds"]) < 400

        self.started = self.started or passes("startupProbe")
        self.ready = self.started and passes("readinessProbe")
        if self.started and self.deadline is None:
            self.liveness_failures = 0 if passes("livenessProbe") else self.liveness_failures + 1
            threshold = self.container.get("livenessProbe", {}).get("failureThreshold", 1)
            assert self.liveness_failures < threshold, f"{self.name} failed its liveness probe"

    def status(self, ended):
        state = {"running": {}} if self.running else {"waiting": {"reason": "ContainerCreating"}}
        phase = "Running" if self.running or self.exit_codes else "Pending"
        if ended:
            code = self.exit_codes[-1] if self.exit_codes else 137
            state, phase = {"terminated": {"exitCode": code}}, "Failed" if code else "Succeeded"
        state = {"running": None, "waiting": None, "terminated": None} | state
        own = {"name": self.container["name"], "image": self.container["image"], "ready": self.ready, "state": state}
        return {
            "phase": phase,
            "podIP": self.address,
            "conditions": [{"type": "Ready", "status": str(self.ready)}],
            "containerStatuses": [own | {"restartCount": max(0, len(self.exit_codes) - (not self.running))}],
        }
