# A team's server. docs/team.md gives the steps.
x-toldonce: &toldonce
  build: .
  pull_policy: build  # or `up` would keep the old image after an upgrade
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    TOLDONCE_DATABASE_URL: postgresql://toldonce:${POSTGRES_PASSWORD:?put it in .env}@postgres/toldonce
    TOLDONCE_BROKER_URL: redis://redis
  volumes: [data:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *toldonce
    ports: ["127.0.0.1:8653:8653"]
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8653, timeout=5); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
      start_period: 2m  # an upgrade may migrate first
  worker:
    <<: *toldonce
    command: [worker]
    deploy: { replicas: 2 }
  beat:
    <<: *toldonce
    command: [beat]
  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: toldonce
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, toldonce]
      interval: 5s
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]  # work is found in PostgreSQL, so Redis holds nothing worth keeping

volumes:
  data:
  postgres:
