# `make docker-start`: the checkout's code in place of the image's, and a restart whenever it changes.
services:
  hartline:
    entrypoint: [sh, /app/deploy/reload.sh]
    volumes:
      - ./adapters:/app/adapters:ro
      - ./bots:/app/bots:ro
      - ./core:/app/core:ro
      - ./deploy/reload.sh:/app/deploy/reload.sh:ro
      - ./sandbox:/app/sandbox:ro
      - ./skills:/app/skills:ro
      - ./storage:/app/storage:ro
