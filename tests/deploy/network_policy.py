"""What NetworkPolicies allow, and which connections pods really hold."""

import subprocess
from typing import NamedTuple


class Peer(NamedTuple):
    namespace: str
    labels: dict


def selects(selector, labels):
    assert set(selector) <= {"matchLabels"}
    return selector.get("matchLabels", {}).items() <= labels.items()


def admits(rule, side, home, peer, port):
    def has(entry):
        assert "ipBlock" not in entry
        if "namespaceSelector" in entry:
            is_there = selects(entry["namespaceSelector"], {"kubernetes.io/metadata.name": peer.namespace})
        else:
            is_there = peer.namespace == home
        return is_there and selects(entry.get("podSelector", {}), peer.labels)

    ports = [range(one["port"], one.get("endPort", one["port"]) + 1) for one in rule.get("ports", [])]
    return (not ports or any(port in span for span in ports)) and (side not in rule or any(map(has, rule[side])))


def allowed(policies, source, target, port):
    for kind, side, own, other in (("Egress", "to", source, target), ("Ingress", "from", target, source)):
        specs = [policy["spec"] for policy in policies if policy["metadata"]["namespace"] == own.namespace]
        specs = [spec for spec in specs if kind in spec["policyTypes"] and selects(spec["podSelector"], own.labels)]
        rules = [rule for spec in specs for rule in spec.get(kind.lower(), [])]
        if specs and not any(admits(rule, side, own.namespace, other, port) for rule in rules):
            return False
    return True


def connections(pods):
    """Each connection that one of these pods has accepted from another, as (source, target, port)."""

    def sockets(pod, state):
        lines = subprocess.check_output(["ss", "-N", pod.namespace, "-Hnt", "state", state], text=True).splitlines()
        ends = [[end.rsplit(":", 1) for end in line.split()[2:4]] for line in lines]
        return [(int(near[1]), far[0].strip("[]").removeprefix("::ffff:")) for near, far in ends]

    by_address = {pod.address: pod for pod in pods}
    found = set()
    for target in pods:
        listening = {port for port, _ in sockets(target, "listening")}
        for port, far in sockets(target, "established"):
            if port in listening and far in by_address:
                found.add((by_address[far], target, port))
    return found
