apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9101"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: radiofix
          args: [worker, --log-format, json, --metrics-host, 0.0.0.0, --metrics-port, "9101"]
          env:
            - {name: RADIOFIX_BROKER, value: "mqtts://broker:8883"}
            - {name: RADIOFIX_USERNAME, value: worker}
            - {name: RADIOFIX_PASSWORD_FILE, value: /login/password}
            - {name: RADIOFIX_CA_FILE, value: /login/ca.crt}
            - name: RADIOFIX_STORE
              valueFrom:
                secretKeyRef: {name: redis, key: url}
          ports:
            - {name: metrics, containerPort: 9101}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 400Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: login, mountPath: /login, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: login
          secret: {secretName: worker-login}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: worker}
