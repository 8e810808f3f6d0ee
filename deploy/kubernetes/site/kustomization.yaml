# What differs from one site to the next. The cluster and the example both take it from here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: shoal
images:
  - name: shoal
    newName: shoal # where you pushed the image
    newTag: latest # give each build a tag of its own, or nodes keep the old one
# With storage that every node can mount, workers write the checkpoints themselves:
# components: [../shared-volume]
