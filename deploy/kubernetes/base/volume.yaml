# For jobs' checkpoints and results. Any storage class will do, since only a job's client mounts it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shoal-data
  labels: {app.kubernetes.io/name: shoal}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
