# Three NATS nodes, the courier and coordinator, any number of agents, and the web page.
#   cp env.example .env      # and fill it in
#   docker compose up --build --scale agents=4
name: quartet

x-nats: &nats
  image: nats:2.15-alpine
  restart: unless-stopped
  configs: [{source: nats, target: /etc/nats/nats.conf}]
  environment:
    NATS_DATA: /data
    NATS_ROUTES: >-
      ["nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222",
      "nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222",
      "nats://route:${NATS_ROUTE_PASSWORD}@nats-3:6222"]
    NATS_ROUTE_PASSWORD: '"${NATS_ROUTE_PASSWORD:?set it in .env}"'
    NATS_WORKER_PASSWORD: '"${NATS_WORKER_PASSWORD:?set it in .env}"'
    NATS_ADMIN_PASSWORD: '"${NATS_ADMIN_PASSWORD:?set it in .env}"'
    NATS_PUBLISHER_PASSWORD: '"${NATS_PUBLISHER_PASSWORD:?set it in .env}"'
  healthcheck:
    test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]
    interval: 5s
    start_period: 30s

x-worker-login: &worker-login
  QUARTET_NATS_URL: "nats://worker:${NATS_WORKER_PASSWORD}@nats-1:4222,nats://worker:${NATS_WORKER_PASSWORD}@nats-2:4222,nats://worker:${NATS_WORKER_PASSWORD}@nats-3:4222"

x-quartet: &quartet
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  configs: [{source: quartet, target: /home/quartet/.config/quartet/config.yaml}]
  depends_on:
    nats-1: {condition: service_healthy}
    nats-2: {condition: service_healthy}
    nats-3: {condition: service_healthy}
  # Longer than --grace, which is a minute.
  stop_grace_period: 75s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ready: &ready
  test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9090/readyz"]
  interval: 10s

services:
  nats-1:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats-1]
    volumes: ["nats-1:/data"]
    ports: ["127.0.0.1:4222:4222"]
  nats-2:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats-2]
    volumes: ["nats-2:/data"]
  nats-3:
    <<: *nats
    command: [--config, /etc/nats/nats.conf, --name, nats-3]
    volumes: ["nats-3:/data"]

  # It has the forge's token, and no model's key.
  courier:
    <<: *quartet
    command: [worker, coordinator, courier, --metrics, ":9090", --json]
    healthcheck: *ready
    environment:
      <<: *worker-login
      GITHUB_TOKEN:
    # The work of a failed issue is kept in the courier's mirror of its repository.
    volumes: ["courier:/var/lib/quartet"]

  # They have the models' keys, and no way to any repository.
  agents:
    <<: *quartet
    command: [worker, coder, reviewer, qa, advisor, --slots, "4", --metrics, ":9090", --json]
    healthcheck: *ready
    environment:
      <<: *worker-login
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    mem_limit: 4g
    pids_limit: 4096
    deploy: {replicas: 2}

  web:
    <<: *quartet
    command: [ui, --http, ":4280"]
    environment:
      <<: *worker-login
      GITHUB_TOKEN:
      QUARTET_WEB_TOKEN: "${QUARTET_WEB_TOKEN:?set it in .env}"
    ports: ["127.0.0.1:4280:4280"]

  # docker compose run --rm gc
  gc:
    <<: *quartet
    profiles: [tools]
    restart: "no"
    command: [gc, --older-than, 30d]
    environment:
      QUARTET_NATS_URL: "nats://admin:${NATS_ADMIN_PASSWORD}@nats-1:4222"
    volumes: ["courier:/var/lib/quartet"]

configs:
  nats: {file: nats/nats.conf}
  quartet: {file: config.yaml}

volumes:
  nats-1:
  nats-2:
  nats-3:
  courier:
