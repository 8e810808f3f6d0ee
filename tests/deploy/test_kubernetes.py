"""The manifests on a real control plane. The pods that it makes run in the image's files, and train."""

import contextlib
import json
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from cluster import FULL, PATIENCE, ROOT, Network, command_line, shoal, wait_until
from faults import outputs, undisturbed
from jobs import count_lines, read_variables

from tests.deploy.control_plane import ControlPlane
from tests.deploy.kubelet import Kubelet
from tests.deploy.network_policy import Peer, allowed, connections

NODES = ["node-a", "node-b", "node-c"]
COMPONENT = "app.kubernetes.io/component"
EXAMPLE = ROOT / "deploy/kubernetes/example/job.yaml"
# Something to roll out. It also keeps an endless job from taking the whole machine.
SLOW_WORKERS = """
spec:
  template:
    spec:
      containers:
        - name: worker
          env: [{name: SHOAL_FAULT_FILE, value: /faults/slow}]
          volumeMounts: [{name: faults, mountPath: /faults}]
      volumes: [{name: faults, configMap: {name: faults}}]
"""


@pytest.fixture(scope="module")
def api(as_root, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as api:
        for name in NODES:
            api.add_node(name)
        yield api


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


class Site:
    """An operator's copy of the manifests, for a namespace."""

    def __init__(self, api, folder, namespace):
        self.api, self.folder, self.namespace = api, folder, namespace
        self.manifests, self.volume = folder / "deploy/kubernetes", folder / "volume"
        shutil.copytree(ROOT / "deploy/kubernetes", self.manifests)
        edit(self.manifests / "site/kustomization.yaml", "namespace: shoal", f"namespace: {namespace}")

    def kubectl(self, *words, **options):
        return self.api.kubectl("--namespace", self.namespace, *words, **options)

    def apply(self, name):
        self.kubectl("apply", "--warnings-as-errors", "--validate=strict", "-k", self.manifests / name)

    def objects(self, kind):
        return json.loads(self.kubectl("get", kind, "-o", "json").stdout)["items"]

    def follow_manual(self, prefix, title):
        """Runs the commands in docs/guide/deploy.md that come after this comment, to the end of their block."""
        script = re.search(rf"^# {title}\n(.*?)```", (ROOT / "docs/guide/deploy.md").read_text(), re.S | re.M)[1]
        script = script.replace("-n shoal ", f"-n {self.namespace} ")
        variables = self.api.environment | {"PATH": f"{prefix}/bin:{self.api.environment['PATH']}"}
        line = ["bash", "-e", "-o", "pipefail", "-c", script]
        subprocess.run(line, cwd=self.folder, env=variables, check=True, timeout=PATIENCE)

    @contextlib.contextmanager
    def nodes(self, image, pods):
        with (
            Network(1 + pods) as network,
            Kubelet(self.api, self.namespace, network, image, self.folder / "pods") as self.kubelet,
        ):
            self.node = network.namespaces[0]
            yield self.kubelet

    def words(self, command, keys="keys"):
        """A command of the operator's, for `self.node`, through the Service."""
        service = self.api.get(f"{self.kubelet.home}/services/shoal-coordinator")
        return [command, "--coordinator", f"{service['spec']['clusterIP']}:7400", "--keys", self.folder / keys]

    def status(self):
        return json.loads(shoal(*self.words("status"), "--json", "--wait", PATIENCE, namespace=self.node).stdout)

    def evict(self, pod, *, dry_run=False):
        """As `kubectl drain` does. Returns the HTTP status."""
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        return self.api.call("POST", f"{pod.home}/pods/{pod.name}/eviction{'?dryRun=All' * dry_run}", body)[0]

    def await_training(self, workers):
        """Until the job makes steps on that many workers, and no other worker runs."""

        def is_placed():
            names = sorted(pod.name for pod in self.kubelet.running("worker"))
            jobs = [(job["state"], sorted(job["workers"])) for job in self.status()["jobs"]]
            return len(names) == workers and jobs == [("running", names)]

        self.kubelet.wait_until(is_placed, f"the job ran on {workers} workers")
        target = count_lines(self.volume / "example-out") + 50
        self.kubelet.wait_until(lambda: count_lines(self.volume / "example-out") > target, "more steps")


@pytest.fixture(scope="module")
def site(api, prefix, image_root, tmp_path_factory):
    """After the five minutes of docs/guide/deploy.md. Each test leaves it with three workers."""
    site = Site(api, tmp_path_factory.mktemp("site"), "shoal")
    api.add_volume(site.volume, "ReadWriteOnce")
    with site.nodes(image_root, pods=20):
        site.follow_manual(prefix, "Start the cluster")
        site.follow_manual(prefix, "Train on it")
        site.first_outputs = outputs(site.volume / "example-out")
        site.first_variables = read_variables(site.volume / "example-out")
        yield site


def test_the_manual_leads_to_a_trained_model(site, tmp_path):
    np.testing.assert_allclose(site.first_variables["w"], np.arange(16), atol=1e-3)
    assert site.first_outputs == undisturbed(EXAMPLE, tmp_path / "out", 1000)


def test_workers_take_their_domain_and_their_size_from_the_pod(site):
    pods = site.kubelet.running("worker")
    assert sorted(pod.spec["nodeName"] for pod in pods) == NODES
    workers = {worker["name"]: worker for worker in site.status()["workers"]}
    for pod in pods:
        assert workers[pod.name]["domain"] == pod.spec["nodeName"]
        assert workers[pod.name]["address"] == f"{pod.address}:{pod.port('tensors')}"
        assert workers[pod.name]["memory_limit_bytes"] == 2**31 // 10 * 9
        assert "computing with 1 thread " in pod.log


def test_the_doctor_finds_no_error(site):
    shoal(*site.words("doctor"), namespace=site.node)


def test_only_probes_are_answered_without_the_token(site):
    for pod in site.kubelet.running("worker") + site.kubelet.running("coordinator"):
        answers = [site.kubelet.fetch(pod.address, pod.port("http"), path, 30) for path in ("/readyz", "/metrics")]
        assert answers == [200, 401]


def test_a_key_is_added_and_revoked_through_the_secret(site, prefix):
    def is_admitted():
        line = command_line(site.words("jobs", keys="ann"), site.node)
        return subprocess.run(line, capture_output=True).returncode == 0

    (coordinator,) = site.kubelet.running("coordinator")
    shoal("keys", "--keys", site.folder / "keys", "add", "ann", site.folder / "ann")
    assert not is_admitted()
    site.follow_manual(prefix, "Publish the keys")
    site.kubelet.wait_until(is_admitted, "the new key was admitted")
    shoal("keys", "--keys", site.folder / "keys", "revoke", "ann")
    site.follow_manual(prefix, "Publish the keys")
    site.kubelet.wait_until(lambda: not is_admitted(), "the key was refused")
    assert len(site.status()["workers"]) == 3 and not coordinator.exit_codes


def test_applying_again_keeps_the_scale(site):
    site.apply("base")
    assert [each["spec"]["replicas"] for each in site.objects("deployments")] == [1, 3]


@pytest.mark.parametrize("field", ["runAsNonRoot", "seccompProfile", "allowPrivilegeEscalation", "capabilities"])
def test_the_restricted_level_is_enforced(site, field):
    (job,) = site.objects("jobs")
    pod = {"metadata": {"name": "trial"}, "spec": job["spec"]["template"]["spec"]}
    path = f"{site.kubelet.home}/pods?dryRun=All"
    site.api.create(path, pod)
    for holder in (pod["spec"], pod["spec"]["containers"][0]):
        holder["securityContext"].pop(field, None)
    status, answer = site.api.call("POST", path, pod)
    assert status == 403 and 'violates PodSecurity "restricted' in answer["message"] and field in answer["message"]


def test_the_network_policy_keeps_others_out(site):
    policies = site.objects("networkpolicies")
    coordinator, worker = (Peer("shoal", site.kubelet.running(role)[0].labels) for role in ("coordinator", "worker"))
    stranger, monitor = Peer("shoal", {}), Peer("monitoring", {})
    for target, port in ((coordinator, 7400), (worker, 7401)):
        for source in (stranger, monitor, Peer("elsewhere", worker.labels)):
            assert not allowed(policies, source, target, port)
        assert allowed(policies, monitor, target, 7480) and not allowed(policies, stranger, target, 7480)
        assert not allowed(policies, target, Peer("elsewhere", {}), 443)
    assert allowed(policies, worker, Peer("kube-system", {}), 53)


def check_the_policy_allows_what_is_used(site):
    policies = site.objects("networkpolicies")
    used = connections([pod for pod in site.kubelet.pods.values() if pod.running])
    for source, target, port in used:
        assert allowed(policies, Peer("shoal", source.labels), Peer("shoal", target.labels), port), (source.name, port)
    roles = {(source.labels[COMPONENT], target.labels[COMPONENT]) for source, target, _ in used}
    assert roles >= {("worker", "worker"), ("worker", "coordinator"), ("client", "coordinator")}


def roll_out(site, role, *change):
    old = site.kubelet.running(role)
    site.kubectl(*change, f"deployment/shoal-{role}")
    site.kubectl("rollout", "status", f"deployment/shoal-{role}")
    site.kubelet.wait_until(lambda: not any(pod.running for pod in old), f"each old {role} had left")
    site.await_training(3)


def evict_a_worker_within_the_budget(site):
    first, second, _ = site.kubelet.running("worker")
    site.kubelet.wait_until(lambda: site.evict(second, dry_run=True) == 201, "the budget had room")
    site.kubectl("cordon", *NODES)  # so that no successor can make room again
    assert (site.evict(first), site.evict(second)) == (201, 429)
    site.await_training(2)
    assert site.evict(second) == 429
    site.kubectl("uncordon", *NODES)
    site.await_training(3)


def test_a_job_keeps_its_bits_through_all_that_an_operator_does(site, tmp_path):
    kubelet, out = site.kubelet, site.volume / "example-out"
    site.kubectl("delete", "job", "shoal-example")
    shutil.rmtree(out)
    # A rate so low that the weights keep moving, and so show any step that is lost or repeated.
    job = site.manifests / "example/job.yaml"
    edit(job, "steps: 1000", "steps: 1000000000")
    edit(job, "1e-4", "1e-8")
    site.apply("example")
    site.await_training(3)
    check_the_policy_allows_what_is_used(site)

    site.kubectl("create", "configmap", "faults", "--from-literal=slow=slow 5ms\n")
    roll_out(site, "worker", "patch", "--patch", SLOW_WORKERS)
    roll_out(site, "coordinator", "rollout", "restart")
    for replicas in (4, 2, 3):
        site.kubectl("scale", "deployment/shoal-worker", f"--replicas={replicas}")
        site.await_training(replicas)
    evict_a_worker_within_the_budget(site)
    (client,) = kubelet.running("client")
    servers = [pod for pod in kubelet.pods.values() if pod.labels[COMPONENT] != "client"]
    assert [pod.exit_codes for pod in servers if not pod.running] == [[0]] * 7
    assert not re.search("worker .* was lost", client.log)

    crashed = kubelet.running("worker")[0]
    crashed.signal(signal.SIGKILL)
    kubelet.wait_until(lambda: crashed.exit_codes and crashed.ready, "the worker was back")
    site.await_training(3)
    assert f"worker {crashed.name} was lost" in client.log

    assert site.evict(client) == 201
    kubelet.wait_until(lambda: client.exit_codes, "the client had saved")
    saved = re.search(r"stopped after (\d+) of", client.log)[1]
    site.await_training(3)
    (successor,) = kubelet.running("client")
    assert re.search(rf"checkpoint .*\b{saved}\b", successor.log)
    assert not site.objects("jobs")[0]["status"].get("failed")

    site.kubectl("patch", "job/shoal-example", "--patch", '{"spec": {"suspend": true}}')
    kubelet.wait_until(lambda: successor.exit_codes, "the client had saved")
    assert outputs(out) == undisturbed(job, tmp_path / "out", count_lines(out))


@pytest.mark.skipif(not FULL, reason="it starts a second cluster; set SHOAL_TEST_FULL=1")
def test_with_a_shared_volume_workers_write_the_checkpoints(api, prefix, image_root, tmp_path):
    site = Site(api, tmp_path, "shared")
    edit(site.manifests / "site/kustomization.yaml", "# components:", "components:")
    api.add_volume(site.volume, "ReadWriteMany")
    with site.nodes(image_root, pods=5):
        site.follow_manual(prefix, "Start the cluster")
        site.follow_manual(prefix, "Train on it")
    assert list(site.volume.glob("example/step-000001000/*.safetensors"))
    assert not (site.volume / "example-out/checkpoints").exists()


def test_the_gpu_overlay_puts_a_worker_on_each_gpu(api, tmp_path):
    """No pod is run."""
    site = Site(api, tmp_path, "gpus")
    taint = {"key": "nvidia.com/gpu", "effect": "NoSchedule"}
    api.add_node("gpu-node", taints=[taint], capacity={"nvidia.com/gpu": "2", "cpu": "32", "memory": "128Gi"})
    site.apply("gpu")
    site.kubectl("scale", "deployment/shoal-worker", "--replicas=3")

    def judged():
        pods = [pod for pod in site.objects("pods") if pod["metadata"]["labels"][COMPONENT] == "worker"]
        return len(pods) == 3 and all(pod["status"].get("conditions") for pod in pods) and pods

    pods = wait_until(judged, "the scheduler had judged each worker")
    assert sorted(pod["spec"].get("nodeName", "") for pod in pods) == ["", "gpu-node", "gpu-node"]
    (container,) = pods[0]["spec"]["containers"]
    assert container["image"] == "shoal-cuda:latest" and {"name": "SHOAL_DEVICE", "value": "cuda"} in container["env"]
