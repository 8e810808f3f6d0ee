# A Job that trains on the cluster. It makes up its own data.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - client.yaml
configMapGenerator:
  - name: shoal-example
    files: [job.yaml, step.mlir]
components:
  - ../site
