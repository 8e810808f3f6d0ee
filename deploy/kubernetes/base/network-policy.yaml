# Only workers, and pods of this namespace that are labelled as clients, reach the cluster. Only the namespace
# "monitoring" reaches the HTTP ports. A kubelet's probes and kubectl port-forward are not subject to policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shoal-coordinator
  labels: {app.kubernetes.io/name: shoal}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
  # It dials nobody.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7400}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: client}
    - ports: [{port: 7480}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
---
# A worker takes tensors on one port for each of its devices, from 7401 up.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shoal-worker
  labels: {app.kubernetes.io/name: shoal}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7401, endPort: 7416}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: client}
    - ports: [{port: 7480}]
      from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    - ports: [{port: 7400, endPort: 7416}]
      to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: shoal}
    # The name server may be a pod or the node.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
