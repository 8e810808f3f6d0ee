apiVersion: apps/v1
kind: Deployment
metadata:
  name: shoal-worker
spec:
  # There is seldom a spare GPU for a successor to start on.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: shoal-cuda
          env:
            - {name: SHOAL_DEVICE, value: cuda}
          resources:
            limits: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}
          # The compiler writes there.
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
