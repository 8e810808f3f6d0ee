# It has no `replicas`, so that applying it again does not undo `kubectl scale`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shoal-worker
  labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
spec:
  # A worker leaves only once its successor has joined.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
    spec:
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
      # SIGTERM drains, for up to SHOAL_GRACE.
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: shoal
          imagePullPolicy: IfNotPresent
          args: [worker]
          env:
            - {name: SHOAL_COORDINATOR, value: "shoal-coordinator:7400"}
            - {name: SHOAL_KEYS, value: /etc/shoal/keys}
            - {name: SHOAL_LISTEN, value: "*:7401"}
            - {name: SHOAL_GRACE, value: 50s}
            - {name: SHOAL_HTTP, value: "*:7480"}
            - {name: SHOAL_HTTP_TOKEN_FILE, value: /etc/shoal/http/token}
            - name: SHOAL_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            # Copies of a job's state go to different nodes.
            - name: SHOAL_DOMAIN
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: tensors, containerPort: 7401}
            - {name: http, containerPort: 7480}
          # The worker takes its threads and its memory budget from these. The requests are the same.
          resources:
            limits: {cpu: 1, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          volumeMounts:
            - {name: keys, mountPath: /etc/shoal/keys, readOnly: true}
            - {name: http, mountPath: /etc/shoal/http, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: shoal-worker-keys, defaultMode: 0440}
        - name: http
          secret: {secretName: shoal-http, defaultMode: 0440}
---
# A worker that has lost its coordinator is not ready, but still holds state. So the budget covers those too.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shoal-worker
  labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: IfHealthyBudget
  selector:
    matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: worker}
