apiVersion: v1
kind: Service
metadata:
  name: shoal-coordinator
  labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
spec:
  selector: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
  ports:
    - {name: control, port: 7400, targetPort: control}
    - {name: http, port: 7480, targetPort: http}
---
# It holds nothing that workers and clients cannot tell it again, so it needs no volume and no disruption budget.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shoal-coordinator
  labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
spec:
  # Two at once would each get some of the workers.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shoal, app.kubernetes.io/component: coordinator}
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
      # By default a pod stays with a lost node for five minutes, which is as long as a job waits for its coordinator.
      tolerations:
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 15}
      containers:
        - name: coordinator
          image: shoal
          imagePullPolicy: IfNotPresent
          args: [coordinator]
          env:
            - {name: SHOAL_LISTEN, value: "*:7400"}
            - {name: SHOAL_KEYS, value: /etc/shoal/keys}
            - {name: SHOAL_HTTP, value: "*:7480"}
            - {name: SHOAL_HTTP_TOKEN_FILE, value: /etc/shoal/http/token}
          ports:
            - {name: control, containerPort: 7400}
            - {name: http, containerPort: 7480}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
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
          secret: {secretName: shoal-coordinator-keys, defaultMode: 0440}
        - name: http
          secret: {secretName: shoal-http, defaultMode: 0440}
