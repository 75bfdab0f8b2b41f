apiVersion: apps/v1
kind: Deployment
metadata:
  name: dashboard
spec:
  replicas: 1  # stated, so that `kubectl apply` brings it back after an upgrade has stopped it
  selector:
    matchLabels: {app: dashboard}
  template:
    metadata:
      labels: {app: dashboard}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: dashboard
          image: radiofix
          args: [dashboard, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
          envFrom:
            - configMapRef: {name: site}
          env:
            - {name: RADIOFIX_BROKER, value: "mqtts://broker:8883"}
            - {name: RADIOFIX_USERNAME, value: dashboard}
            - {name: RADIOFIX_PASSWORD_FILE, value: /login/password}
            - {name: RADIOFIX_CA_FILE, value: /login/ca.crt}
            - name: RADIOFIX_STORE
              valueFrom:
                secretKeyRef: {name: redis, key: url}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: http}
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 200m, memory: 400Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: login, mountPath: /login, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: login
          secret: {secretName: dashboard-login}
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: dashboard
spec:
  selector: {app: dashboard}
  ports:
    - {name: http, port: 8080}
