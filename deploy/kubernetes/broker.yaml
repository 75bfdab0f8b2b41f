apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: broker
spec:
  serviceName: broker
  selector:
    matchLabels: {app: broker}
  template:
    metadata:
      labels: {app: broker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: broker
          image: radiofix
          args: [broker, --hostname, $(MQTT_HOST), --hostname, broker]
          envFrom:
            - configMapRef: {name: site}
          ports:
            - {name: mqtts, containerPort: 8883}
          readinessProbe:
            tcpSocket: {port: mqtts}
          livenessProbe:
            tcpSocket: {port: mqtts}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: broker
spec:
  type: LoadBalancer
  selector: {app: broker}
  ports:
    - {name: mqtts, port: 8883}
