apiVersion: batch/v1
kind: Job
metadata:
  name: shoal-example
  labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: client}
spec:
  # A new pod goes on from the newest checkpoint. An eviction is not counted as a failure, and bad input is not retried.
  backoffLimit: 6
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
  template:
    metadata:
      # The network policy admits pods with these labels.
      labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: client}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # The variables that describe Services would start with SHOAL_, as flags do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # SIGTERM saves a checkpoint.
      terminationGracePeriodSeconds: 120
      containers:
        - name: client
          image: shoal
          imagePullPolicy: IfNotPresent
          args: [run, /job/job.yaml, --out, /data/example-out]
          env:
            - {name: SHOAL_COORDINATOR, value: "shoal-coordinator:7400"}
            - {name: SHOAL_KEYS, value: /etc/shoal/keys}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /etc/shoal/keys, readOnly: true}
            - {name: job, mountPath: /job, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: keys
          secret: {secretName: shoal-client-keys, defaultMode: 0440}
        - name: job
          configMap: {name: shoal-example}
        - name: data
          persistentVolumeClaim: {claimName: shoal-data}
