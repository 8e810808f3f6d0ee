"""A real etcd, API server, controller manager and scheduler, on loopback."""

import contextlib
import json
import os
import secrets
import socket
import ssl
import subprocess
import urllib.error
import urllib.request

import conda
import yaml
from cluster import PATIENCE, wait_until

PACKAGES = "etcd kubernetes-server=1.34 kubernetes-client=1.34"
# Beside the addresses that cluster.Network gives to hosts.
SERVICE_ADDRESSES = "10.77.0.192/26"
# All that the manifests need. The one that judges nodes is left out, since ours send no heartbeats.
CONTROLLERS = (
    "deployment,replicaset,job,disruption,endpointslice,serviceaccount,persistentvolume-binder,garbagecollector"
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class ControlPlane:
    def __init__(self, folder):
        self.folder, self.programs = folder, conda.prefix(PACKAGES) / "bin"
        self._processes, self._token = {}, secrets.token_hex(16)
        self._config, self._certificate = folder / "kubeconfig", folder / "apiserver.crt"
        self.environment = {
            "PATH": f"{self.programs}:{os.environ['PATH']}",
            "KUBECONFIG": str(self._config),
            "HOME": str(folder),
        }

    def __enter__(self):
        try:
            self._start_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self._processes.values():
            process.kill()
            process.wait()

    def _start(self, name, **flags):
        line = [self.programs / name, *(f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items())]
        with (self.folder / f"{name}.log").open("w") as log:
            self._processes[name] = subprocess.Popen(line, cwd=self.folder, stdout=log, stderr=log)

    def _start_all(self):
        store, peer, port = free_ports(3)
        store, peer, self.url = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}", f"https://127.0.0.1:{port}"
        self._start(
            "etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
            unsafe_no_fsync="true",
        )
        self._write_credentials()
        self._start(
            "kube-apiserver",
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            endpoint_reconciler_type="none",
            tls_cert_file=self._certificate,
            tls_private_key_file="key.pem",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer=self.url,
            service_account_key_file="key.pem",
            service_account_signing_key_file="key.pem",
            service_cluster_ip_range=SERVICE_ADDRESSES,
            disable_admission_plugins="TaintNodesByCondition",
            allow_privileged="true",
        )
        wait_until(self._is_ready, "the API server")
        shared = {"kubeconfig": self._config, "secure_port": 0, "leader_elect": "false"}
        self._start("kube-controller-manager", controllers=CONTROLLERS, pvclaimbinder_sync_period="1s", **shared)
        self._start("kube-scheduler", **shared)

    def _write_credentials(self):
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        line = [*request.split(), "-keyout", "key.pem", "-out", self._certificate]
        subprocess.run(line, cwd=self.folder, check=True, capture_output=True)
        self._tls = ssl.create_default_context(cafile=self._certificate)
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,1,system:masters\n")
        cluster = {"server": self.url, "certificate-authority": str(self._certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        self._config.write_text(yaml.safe_dump(config))

    def _is_ready(self):
        for name, process in self._processes.items():
            assert process.poll() is None, (self.folder / f"{name}.log").read_text()[-3000:]
        with contextlib.suppress(OSError):
            return self.call("GET", "/readyz")[0] == 200

    def call(self, method, path, body=None):
        """The HTTP status, and the answer."""
        kind = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self._tls)
        )
        try:
            response = opener.open(request, timeout=PATIENCE)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            text = response.read()
        return response.status, json.loads(text) if text.startswith(b"{") else text

    def get(self, path):
        """None if there is no such object."""
        status, answer = self.call("GET", path)
        assert status in (200, 404), answer
        return answer if status == 200 else None

    def create(self, path, body):
        status, answer = self.call("POST", path, body)
        assert status == 201, answer

    def kubectl(self, *words, status=0):
        line = ["kubectl", *map(str, words)]
        done = subprocess.run(line, env=self.environment, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def add_node(self, name, labels=None, taints=(), capacity=None):
        room = {"cpu": "8", "memory": "32Gi", "pods": "20"} | (capacity or {})
        node = {
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name} | (labels or {})},
            "spec": {"taints": taints},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
        }
        self.create("/api/v1/nodes", node)

    def add_volume(self, folder, access_mode):
        folder.mkdir()
        spec = {"capacity": {"storage": "20Gi"}, "accessModes": [access_mode], "hostPath": {"path": str(folder)}}
        self.create("/api/v1/persistentvolumes", {"metadata": {"generateName": "volume-"}, "spec": spec})
