apiVersion: apps/v1
kind: Deployment
metadata:
  name: bridge
spec:
  replicas: 1  # a second would pass every reading on again
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: bridge}
  template:
    metadata:
      labels: {app: bridge}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bridge
          image: radiofix
          args: [bridge]
          env:
            - {name: RADIOFIX_BROKER, value: "mqtts://broker:8883"}
            - {name: RADIOFIX_USERNAME, value: bridge}
            - {name: RADIOFIX_PASSWORD_FILE, value: /login/password}
            - {name: RADIOFIX_CA_FILE, value: /login/ca.crt}
          resources:
            requests: {cpu: 200m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: login, mountPath: /login, readOnly: true}
      volumes:
        - name: login
          secret: {secretName: bridge-login}
