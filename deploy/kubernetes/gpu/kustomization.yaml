# In place of ../base: workers with one NVIDIA GPU each. The nodes need NVIDIA's device plugin.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - path: workers.yaml
    target: {kind: Deployment, name: shoal-worker}
images:
  - name: shoal-cuda
    newName: shoal-cuda # where you pushed the image
    newTag: latest # give each build a tag of its own, or nodes keep the old one
