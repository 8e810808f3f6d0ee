# Workers mount the volume too, and write their own shards of each checkpoint. Turn it on in ../site, before the first
# apply: a claim's access modes cannot change.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: PersistentVolumeClaim, name: shoal-data}
    patch: |
      - {op: replace, path: /spec/accessModes, value: [ReadWriteMany]}
  - target: {kind: Deployment, name: shoal-worker}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: data, persistentVolumeClaim: {claimName: shoal-data}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: data, mountPath: /data}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SHOAL_DATA_DIR, value: /data}
  - target: {kind: Job}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SHOAL_DATA_DIR, value: /data}
