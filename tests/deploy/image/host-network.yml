# All that differs from docker-compose.yml on an engine with no bridge: free ports of loopback, in place of names.
x-host: &host
  network_mode: host

services:
  nginx:
    <<: *host
    networks: !reset []
    ports: !reset []
    environment:
      NGINX_LISTEN: 127.0.0.1:${NGINX_PORT}
      NGINX_REPLICAS: 127.0.0.1:${HARTLINE_PORT}
      NGINX_RESOLVER: ""
  hartline:
    <<: *host
    networks: !reset []
    extra_hosts: !reset []
    environment:
      HARTLINE_HOST: 127.0.0.1
      PYTHONPATH: /guard
    volumes: ["${GUARD}:/guard:ro"]
  postgres:
    <<: *host
    networks: !reset []
    environment:
      PGPORT: ${POSTGRES_PORT}
    stop_signal: SIGINT
  redis:
    <<: *host
    networks: !reset []
    environment:
      REDIS_PORT: ${REDIS_PORT}
  secrets:
    environment:
      POSTGRES_ADDRESS: 127.0.0.1:${POSTGRES_PORT}
      REDIS_ADDRESS: 127.0.0.1:${REDIS_PORT}
