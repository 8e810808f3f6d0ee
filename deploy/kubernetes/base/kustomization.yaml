# A cluster. It waits for four Secrets; docs/guide/deploy.md shows how to make them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - coordinator.yaml
  - workers.yaml
  - volume.yaml
  - network-policy.yaml
components:
  - ../site
