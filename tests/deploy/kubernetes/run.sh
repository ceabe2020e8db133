#!/bin/bash
# `make test-kubernetes`: builds the images without pulling any, and runs the checks on a cluster of one node.
#
# Needs what tests/sandbox/docker_engine.sh and cluster.sh need, and micromamba. HARTLINE_TEST_CLUSTER is the folder that
# keeps programs and images between runs. It takes about 15 GB.
set -euo pipefail
cd "$(dirname "$0")/../../.."

kept=${HARTLINE_TEST_CLUSTER:-${XDG_CACHE_HOME:-$HOME/.cache}/hartline-kubernetes-test}
mkdir -p "$kept/images"

if [[ ! -e $kept/programs ]]; then
    rm -rf "$kept/partial"
    (umask 022 && micromamba create -q -y -p "$kept/partial" --relocate-prefix /run/programs --always-copy \
        --override-channels -c conda-forge kubernetes-{server,node,client}=1.34 kubernetes-helm etcd postgresql pgvector)
    mv "$kept/partial" "$kept/programs"
fi

# Leaves an archive for cluster.sh to import, unless the node has that image already.
build() {
    local name=$1 id
    id=$(DOCKER_BUILDKIT=0 docker build --quiet --network host --force-rm --tag "registry.test/$name:1" "${@:2}")
    if ! grep -qsF "$id" "$kept/images/$name"; then
        docker save --output "$kept/images/$name.tar" "registry.test/$name:1"
        echo "$id" >"$kept/images/$name"
    fi
}

(
    trap 'tests/sandbox/docker_engine.sh stop "$kept/engine"' EXIT
    variables=$(tests/sandbox/docker_engine.sh start "$kept/engine")
    eval "$variables"
    docker build --quiet --build-arg "DEBIAN=$HARTLINE_TEST_BASE_IMAGE" --target python --tag stand-in-python \
        tests/deploy/image/stand_ins
    build pause - <<<"FROM $HARTLINE_TEST_BASE_IMAGE"$'\nENTRYPOINT ["sleep", "infinity"]'
    build sandbox - <<<"FROM $HARTLINE_SANDBOX_IMAGE"
    build hartline --build-arg PYTHON_IMAGE=stand-in-python --build-arg IMAGE_EXTRAS=kubernetes --file deploy/Dockerfile .
)

exec tests/deploy/kubernetes/cluster.sh "$kept" tests/deploy/kubernetes/checks.sh "$@"
