# Two servers behind HAProxy, with a PostgreSQL and a Redis of their own, on one machine.
# It needs the image likelock:local, and two secrets in the file .env beside it:
#
#   printf 'API_KEY=%s\nDB_PASSWORD=%s\n' "$(openssl rand -hex 32)" "$(openssl rand -hex 32)" > .env
#   docker compose up --wait
name: likelock

x-server: &server
  image: likelock:local
  restart: unless-stopped
  environment:
    LIKELOCK_DATABASE_URL: postgres://likelock:${DB_PASSWORD:?set it in .env}@postgres:5432/likelock?sslmode=disable
    LIKELOCK_REDIS_URL: redis://redis:6379/0
    LIKELOCK_API_KEY: ${API_KEY:?set it in .env}
    LIKELOCK_METRICS_LISTEN: ":9090"
    # Docker takes its networks from these ranges. Only the proxy has a published port.
    LIKELOCK_TRUSTED_PROXY: 172.16.0.0/12,192.168.0.0/16
    LIKELOCK_SHUTDOWN_DELAY: 5s
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, /likelock, healthcheck]
    interval: 5s
    timeout: 11s
    start_period: 6m
  stop_grace_period: 50s
  read_only: true
  # import and export keep their rows here. A tmpfs would hold them in memory.
  volumes: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    nofile: 65536

services:
  proxy:
    image: haproxy:lts
    restart: unless-stopped
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on:
      likelock1: {condition: service_healthy}
      likelock2: {condition: service_healthy}
    ulimits:
      nofile: 65536

  likelock1: *server
  likelock2: *server

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: likelock
      POSTGRES_PASSWORD: ${DB_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # While it creates the database, PostgreSQL already answers on its Unix socket, but not on TCP.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=likelock]
      interval: 2s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --maxmemory-policy, noeviction, --appendonly, "yes"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

volumes:
  postgres:
  redis:
