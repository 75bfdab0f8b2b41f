# kubectl apply -k deploy, after the steps in docs/guide/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: radiofix
resources:
  - kubernetes/broker.yaml
  - kubernetes/redis.yaml
  - kubernetes/worker.yaml
  - kubernetes/dashboard.yaml
  - kubernetes/bridge.yaml
images:
  - name: radiofix
    newName: registry.example.org/radiofix  # where you pushed it
    newTag: 0.1.0
configMapGenerator:
  - name: redis
    files: [redis.conf]
  - name: site
    literals:
      - MQTT_HOST=mqtt.example.org  # the name that devices use for the broker
      - PUBLIC_URL=https://radiofix.example.org  # your HTTPS ingress to the dashboard
