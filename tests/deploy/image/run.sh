#!/bin/bash
# `make test-image`: builds the image on a private engine that can pull nothing, and runs it, alone and under Compose.
#
# Needs what tests/sandbox/docker_engine.sh needs, with micromamba, iproute2, and Compose's own program, docker-compose.
# HARTLINE_TEST_ENGINE is the folder that keeps the engine's images between runs.
set -euo pipefail
cd "$(dirname "$0")/../../.."

engine=${HARTLINE_TEST_ENGINE:-${XDG_CACHE_HOME:-$HOME/.cache}/hartline-image-test}
trap 'tests/sandbox/docker_engine.sh stop "$engine"' EXIT
variables=$(tests/sandbox/docker_engine.sh start "$engine")
eval "$variables"
export PYTHON_IMAGE=stand-in-python DOCKER_BUILDKIT=0

build() {
    docker build --quiet --network host --force-rm "$@"
}

build_images() {
    local context=$engine/stand-ins name
    # Debian 12 has no pgvector.
    if [[ ! -e $context/postgres ]]; then
        rm -rf "$engine/partial"
        (umask 022 && micromamba create -q -y -p "$engine/partial/postgres" --relocate-prefix /postgres --always-copy \
            --override-channels -c conda-forge postgresql=17 'pgvector>=0.8')
        mv "$engine/partial" "$context"
    fi
    cp tests/deploy/image/stand_ins/* "$context"
    for name in python nginx redis postgres; do
        build --build-arg "DEBIAN=$HARTLINE_TEST_BASE_IMAGE" --target $name --tag stand-in-$name "$context"
    done
    build --build-arg PYTHON_IMAGE --file deploy/Dockerfile --tag hartline:local .
}

# The builds need this machine's network. The tests get one of their own, with no way out, in which the engine may make
# bridges and rules as it does anywhere. There, Compose's build finds every step in the cache.
if [[ -z ${HARTLINE_TEST_OWN_NETWORK:-} ]]; then
    build_images
    tests/sandbox/docker_engine.sh stop "$engine"
    HARTLINE_TEST_OWN_NETWORK=1 unshare --net sh -c 'ip link set lo up && exec "$0" "$@"' tests/deploy/image/run.sh "$@"
else
    # The emulators listen on loopback, and containers reach them as host.docker.internal.
    gateway=$(ip -brief -4 address show docker0 | grep -oP '[\d.]+(?=/)')
    sysctl --quiet net.ipv4.conf.all.route_localnet=1
    iptables --table nat --append PREROUTING --destination "$gateway" --jump DNAT --to 127.0.0.1
    HARTLINE_TEST_NO_SKIPS=1 .venv/bin/pytest -o 'python_files=check_*.py' tests/deploy/image "$@"
fi
