# A pool on one host: both servers and two machines. This file is checked for form only, with `docker-compose config`.
# No test runs it.
#
#   npm pack ../..                                    # Brood's package, for the Dockerfile
#   export POSTGRES_PASSWORD=$(openssl rand -hex 24)  # keep it: the database takes the first one for good
#   export ANTHROPIC_API_KEY=...
#   docker compose up --detach --build
#   export BROOD_DATABASE_URL=postgres://brood:$POSTGRES_PASSWORD@127.0.0.1:5432/brood
#   brood --config /path/to/config.yaml run --pool "TASK"
#
# Whoever can reach the servers can run commands on the machines. Temporal's development server has no login, and the
# agents' own commands can reach it too.

name: brood-pool

x-machine: &machine
  build: .
  init: true
  restart: unless-stopped
  # Time to hand its runs over.
  stop_grace_period: 45s
  environment:
    BROOD_DATABASE_URL: postgres://brood:${POSTGRES_PASSWORD:?Set it to a password of letters and digits}@postgres:5432/brood
    TEMPORAL_ADDRESS: temporal:7233
    # Passed on if they are set.
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
  depends_on:
    postgres: { condition: service_healthy }
    temporal: { condition: service_healthy }

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: brood
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a password of letters and digits}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, brood]
      interval: 2s
      retries: 30

  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: >-
      server start-dev --headless --ip 0.0.0.0 --db-filename /home/temporal/temporal.db
      --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=NORMAL
    ports: ["127.0.0.1:7233:7233"]
    volumes: ["temporal:/home/temporal"]
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 2s
      retries: 30

  # A machine needs no volume: the database has all that a run needs to go on.
  north: { <<: *machine, hostname: north }
  south: { <<: *machine, hostname: south }

volumes:
  postgres:
  temporal:
