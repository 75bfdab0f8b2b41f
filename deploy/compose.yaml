# A secured site with two workers and a bridge. docs/guide/deploying.md has the steps.
name: radiofix

x-radiofix: &radiofix
  image: radiofix:0.1.0
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-client: &client
  RADIOFIX_BROKER: mqtts://broker:8883
  RADIOFIX_STORE: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379

services:
  broker:
    <<: *radiofix
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [broker, --hostname, "${SITE_HOST:?set it in deploy/.env}", --hostname, broker]
    ports: ["8883:8883"]
    ulimits: {nofile: 131072}
    volumes:
      - broker:/data
      - worker-login:/logins/worker
      - dashboard-login:/logins/dashboard
      - bridge-login:/logins/bridge

  redis:
    image: redis:7.2.11
    restart: unless-stopped
    command: [redis-server, /etc/redis/private.conf]
    configs:
      - {source: redis, target: /etc/redis/radiofix.conf}
      - {source: redis-private, target: /etc/redis/private.conf}
    volumes: ["redis:/data"]

  worker:
    <<: *radiofix
    command: [worker, --log-format, json, --metrics-host, 0.0.0.0, --metrics-port, "9101"]
    deploy: {replicas: 2}
    depends_on: [broker, redis]
    environment:
      <<: *client
      RADIOFIX_USERNAME: worker
      RADIOFIX_PASSWORD_FILE: /logins/worker/worker.password
      RADIOFIX_CA_FILE: /logins/worker/radiofix-ca.crt
    volumes: ["worker-login:/logins/worker:ro"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9101/readyz')"]
      start_period: 60s

  dashboard:
    <<: *radiofix
    command: [dashboard, --host, 0.0.0.0, --public-url, "https://${SITE_HOST}"]
    ports: ["127.0.0.1:8080:8080"]  # for an HTTPS proxy on this host
    depends_on: [broker, redis]
    environment:
      <<: *client
      RADIOFIX_USERNAME: dashboard
      RADIOFIX_PASSWORD_FILE: /logins/dashboard/dashboard.password
      RADIOFIX_CA_FILE: /logins/dashboard/radiofix-ca.crt
    volumes: ["dashboard-login:/logins/dashboard:ro"]

  bridge:
    <<: *radiofix
    command: [bridge]
    depends_on: [broker]
    environment:
      RADIOFIX_BROKER: mqtts://broker:8883
      RADIOFIX_USERNAME: bridge
      RADIOFIX_PASSWORD_FILE: /logins/bridge/bridge.password
      RADIOFIX_CA_FILE: /logins/bridge/radiofix-ca.crt
    volumes: ["bridge-login:/logins/bridge:ro"]

configs:
  redis:
    file: redis.conf
  redis-private:
    content: |
      include /etc/redis/radiofix.conf
      bind 0.0.0.0
      requirepass ${REDIS_PASSWORD}

volumes:
  broker:
  redis:
  worker-login:
  dashboard-login:
  bridge-login:
