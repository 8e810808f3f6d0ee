"""Stands in for every node's kubelet, for kube-proxy and for the name server, in one Kubernetes namespace.

Each pod gets a host of a cluster.Network. A Service's address is given to its one ready endpoint.
"""

import ctypes
import http.client
import itertools
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from cluster import wait_until

from tests.deploy.pod import Pod

CLONE_NEWNET = 0x40000000


def enter(namespace):
    """Moves this thread into a network namespace."""
    with open(f"/run/netns/{namespace}") as file:
        assert ctypes.CDLL(None).setns(file.fileno(), CLONE_NEWNET) == 0


def fetch(host, port, path, timeout):
    connection = http.client.HTTPConnection(host, port, timeout=timeout)
    try:
        connection.request("GET", path)
        return connection.getresponse().status
    except (OSError, http.client.HTTPException):
        return 0
    finally:
        connection.close()


def ip(namespace, *words):
    subprocess.run(["ip", "-n", namespace, *words], check=True)


class Kubelet:
    def __init__(self, api, namespace, network, image, folder):
        self.api, self.namespace, self.network, self.image, self.folder = api, namespace, network, image, folder
        self.home = f"/api/v1/namespaces/{namespace}"
        self.pods = {}  # all that it has seen, by name
        self._holders = {}  # the pod that has each Service's address
        self._stopping = threading.Event()
        self._node = ThreadPoolExecutor(1, initializer=enter, initargs=[network.namespaces[0]])
        self._threads = ThreadPoolExecutor(1)
        folder.mkdir()

    def __enter__(self):
        self._loop = self._threads.submit(self._run)
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        self._node.shutdown()
        for pod in self.pods.values():
            pod.kill()
            print(f"---- {pod.name}, which exited with {pod.exit_codes}\n{pod.log[-3000:]}")
        self._loop.result()

    def fetch(self, *request):
        """An HTTP status, as seen from a node."""
        return self._node.submit(fetch, *request).result()

    def wait_until(self, condition, what):
        def check():
            if self._loop.done():
                self._loop.result()
            return condition() or self._stopping.wait(0.05)

        return wait_until(check, what)

    def running(self, component):
        pods = list(self.pods.values())
        return [pod for pod in pods if pod.running and pod.labels["app.kubernetes.io/component"] == component]

    def _run(self):
        while not self._stopping.wait(0.2):
            services = self.api.get(f"{self.home}/services")["items"]
            for description in self.api.get(f"{self.home}/pods")["items"]:
                if "nodeName" in description["spec"]:
                    self._sync(description, services)
            for service in services:
                self._route(service)

    def _sync(self, description, services):
        name, leaving = description["metadata"]["name"], "deletionTimestamp" in description["metadata"]
        if name not in self.pods:
            host = 1 + len(self.pods)
            place = self.network.namespaces[host], self.network.addresses[host]
            self.pods[name] = Pod(self.api, description, self.folder / name, *place)
        pod = self.pods[name]
        pod.reap()
        ended = not pod.running and (leaving or (bool(pod.exit_codes) and pod.spec["restartPolicy"] == "Never"))
        if pod.running:
            if leaving:
                pod.terminate(description["metadata"]["deletionGracePeriodSeconds"])
            pod.sync_volumes()
            pod.probe(self.fetch)
        elif not ended:
            hosts = pod.folder / "hosts"
            hosts.write_text("".join(f"{one['spec']['clusterIP']} {one['metadata']['name']}\n" for one in services))
            os.chmod(hosts, 0o644)
            pod.start(self.image, hosts)
        if (status := pod.status(ended)) != pod.reported:
            code, answer = self.api.call("PATCH", f"{self.home}/pods/{name}/status", {"status": status})
            assert code in (200, 404), answer
            pod.reported = status
        if ended and leaving:
            self.api.call("DELETE", f"{self.home}/pods/{name}?gracePeriodSeconds=0")

    def _route(self, service):
        name, address = service["metadata"]["name"], service["spec"]["clusterIP"]
        path = f"/apis/discovery.k8s.io/v1/namespaces/{self.namespace}/endpointslices"
        ready = []
        for part in self.api.get(f"{path}?labelSelector=kubernetes.io/service-name%3D{name}")["items"]:
            for endpoint in part["endpoints"] or []:
                # There is no translation of ports here.
                assert {port["port"] for port in part["ports"]} == {port["port"] for port in service["spec"]["ports"]}
                ready += [self.pods[endpoint["targetRef"]["name"]]] if endpoint["conditions"]["ready"] else []
        assert len(ready) <= 1, f"{name} has two endpoints"
        if ready and ready[0] is not self._holders.get(address):
            if address in self._holders:
                ip(self._holders[address].namespace, "address", "delete", f"{address}/32", "dev", "eth0")
            ip(ready[0].namespace, "address", "add", f"{address}/32", "dev", "eth0")
            # Only a Service's own ports answer at its address.
            ports = [0, *sorted(port["port"] for port in service["spec"]["ports"]), 65535]
            for low, high in itertools.pairwise(ports):
                ip(ready[0].namespace, "rule", "add", "from", address, "sport", f"{low + 1}-{high - 1}", "blackhole")
            self._holders[address] = ready[0]
            for host in self.network.namespaces[: 1 + len(self.pods)]:
                ip(host, "neighbour", "flush", "all")
