#!/bin/bash
# `make test-image`: builds the image on a private engine that can pull nothing, and runs it, alone and under Compose.
#
# Needs what tests/sandbox/docker_engine.sh needs, and Compose's own program on the path, as docker-compose.
# HARTLINE_TEST_ENGINE is the folder that keeps the engine's images between runs. It takes about 6 GB.
set -euo pipefail
cd "$(dirname "$0")/../../.."

engine=${HARTLINE_TEST_ENGINE:-${XDG_CACHE_HOME:-$HOME/.cache}/hartline-image-test}
trap 'tests/sandbox/docker_engine.sh stop "$engine"' EXIT
variables=$(tests/sandbox/docker_engine.sh start "$engine")
eval "$variables"

# The engine has no bridge.
build() {
    DOCKER_BUILDKIT=0 docker build --quiet --network host --force-rm "$@"
}

debian=$(docker images --format '{{.Repository}}:{{.Tag}}' hartline-test-base | sed -n 1p)
for name in python services; do
    build --build-arg "DEBIAN=$debian" --target $name --tag stand-in-$name tests/deploy/image/stand_ins
done
build --build-arg BASE=stand-in-python --file deploy/Dockerfile --tag hartline:local .
build --build-arg BASE=stand-in-python --build-arg EXTRAS=reload --file deploy/Dockerfile --tag hartline-dev:local .

HARTLINE_TEST_NO_SKIPS=1 .venv/bin/pytest -o 'python_files=check_*.py' tests/deploy/image "$@"
