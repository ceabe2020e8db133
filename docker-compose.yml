# Hartline on one machine: `docker compose up -d`. docs/compose.md is the manual, and says what Docker's socket grants.
name: hartline

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 6
  # As long as the image gives Hartline, since nginx is not well until that answers.
  start_period: 5m

# Root with no capabilities, and in Hartline's group, so that Hartline alone can open what these make.
x-aide: &aide
  pull_policy: build
  build: {context: ., dockerfile: deploy/Dockerfile, target: aide, args: [PYTHON_IMAGE]}
  user: "0:10001"
  cap_drop: [ALL]
  read_only: true
  network_mode: none

services:
  nginx:
    <<: *service
    image: ${NGINX_IMAGE:-nginx:1.28}
    entrypoint: [sh, /etc/hartline/start.sh]
    environment:
      NGINX_LISTEN: 2026
      NGINX_REPLICAS: hartline:${HARTLINE_PORT:-2026}
      NGINX_RESOLVER: 127.0.0.11
      NGINX_TLS: /etc/tls
      NGINX_FOLDER: /tmp/nginx
    ports: ["${NGINX_BIND:-127.0.0.1}:${HARTLINE_PORT:-2026}:2026"]
    networks: [front]
    volumes:
      - ./deploy/nginx:/etc/hartline:ro
      - ./deploy/tls:/etc/tls:ro
    read_only: true
    tmpfs: [/tmp]
    # Its first process reads the key, whoever owns that. Those that serve are not root.
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, KILL, SETGID, SETUID]
    healthcheck:
      <<: *checks
      test: curl -fsSLk --noproxy '*' http://127.0.0.1:2026/health?probe=live
    depends_on: [hartline]

  hartline:
    <<: *service
    pull_policy: build
    build: {context: ., dockerfile: deploy/Dockerfile, args: [PYTHON_IMAGE, IMAGE_EXTRAS]}
    init: true
    env_file:
      - {path: .env, required: false}
    # No more than this, since the environment wins over `hartline setup` and the console.
    environment:
      HARTLINE_HOME: /data
      HARTLINE_HOST: 0.0.0.0
      HARTLINE_PORT: ${HARTLINE_PORT:-2026}
      HARTLINE_DATABASE_URL_FILE: /secrets/postgres/url
      HARTLINE_REDIS_URL_FILE: /secrets/redis/url
      STARTED_BY: compose
      DOCKER_HOST: unix:///run/engine/docker.sock
    networks: [front, back]
    extra_hosts: [host.docker.internal:host-gateway]
    volumes:
      - data:/data
      - cache:/cache
      - engine:/run/engine:ro
      - postgres-secret:/secrets/postgres:ro
      - redis-secret:/secrets/redis:ro
    cap_drop: [ALL]
    # The two are added up: the drain, and the time to hand runs over.
    stop_grace_period: ${HARTLINE_DRAIN_SECONDS:-50}s10s
    depends_on:
      engine: {condition: service_healthy, required: false}
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  postgres:
    <<: *service
    image: ${POSTGRES_IMAGE:-pgvector/pgvector:0.8.1-pg17}
    environment:
      POSTGRES_USER: hartline
      POSTGRES_PASSWORD_FILE: /secret/password
    networks: [back]
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-secret:/secret:ro
    shm_size: 256mb
    stop_grace_period: 60s
    healthcheck:
      <<: *checks
      # Over TCP, which is off while the database is being made.
      test: pg_isready --host 127.0.0.1 --username hartline
    depends_on:
      secrets: {condition: service_completed_successfully}

  redis:
    <<: *service
    image: ${REDIS_IMAGE:-redis:7.4}
    # It holds only signals, so it saves nothing.
    command: [redis-server, /secret/redis.conf, --save, ""]
    user: "999:10001"
    networks: [back]
    volumes: [redis-secret:/secret:ro]
    read_only: true
    tmpfs: [/data]
    cap_drop: [ALL]
    healthcheck:
      <<: *checks
      test: REDISCLI_AUTH=$$(cat /secret/password) redis-cli ping | grep PONG
    depends_on:
      secrets: {condition: service_completed_successfully}

  # Passes Docker's socket on, whichever group has it on this machine. It filters nothing.
  engine:
    <<: [*aide, *service]
    entrypoint:
      - socat
      - UNIX-LISTEN:/run/engine/docker.sock,fork,unlink-early,mode=660,backlog=256
      - UNIX-CONNECT:/run/docker.sock
    init: true
    volumes:
      - {type: bind, source: "${DOCKER_SOCKET:-/var/run/docker.sock}", target: /run/docker.sock}
      - engine:/run/engine
    healthcheck:
      <<: *checks
      test: curl -fsS --noproxy '*' --unix-socket /run/engine/docker.sock http://engine/_ping

  secrets:
    <<: [*aide, *service]
    entrypoint: [sh, /make-secrets.sh]
    restart: "no"
    volumes:
      - postgres-secret:/secrets/postgres
      - redis-secret:/secrets/redis

networks:
  front:
  back: {internal: true}

volumes:
  data:
  cache:
  postgres:
  postgres-secret:
  redis-secret:
  engine:
