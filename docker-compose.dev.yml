# `make docker-start`: the checkout's code in place of the image's, and a restart whenever it changes.
services:
  hartline:
    build:
      args:
        EXTRAS: reload,${IMAGE_EXTRAS:-starter,embeddings}
    entrypoint: [sh, /opt/hartline/deploy/reload.sh]
    volumes:
      - ./adapters:/opt/hartline/adapters:ro
      - ./bots:/opt/hartline/bots:ro
      - ./core:/opt/hartline/core:ro
      - ./deploy/reload.sh:/opt/hartline/deploy/reload.sh:ro
      - ./sandbox:/opt/hartline/sandbox:ro
      - ./skills:/opt/hartline/skills:ro
      - ./storage:/opt/hartline/storage:ro
