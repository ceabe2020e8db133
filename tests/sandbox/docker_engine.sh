#!/bin/bash
# A private Docker engine for the tests, with the sandbox's image in it, on a machine that can pull no image.
#
#     variables=$(tests/sandbox/docker_engine.sh start DIR) && eval "$variables"
#     tests/sandbox/docker_engine.sh stop DIR
#
# Needs root, and Debian's docker.io and debootstrap. Keep DIR between runs: it holds the images.
set -euo pipefail

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "Usage: $0 start|stop DIR" >&2; exit 2; }
checkout=$(cd "$(dirname "$0")/../.." && pwd)
python=${PYTHON:-$checkout/.venv/bin/python}
lock=$checkout/sandbox/toolbox.lock
packages=python3,python3-venv,ca-certificates,curl,git
dir=$(realpath -m "$2")
# A socket's path may be 108 bytes at most, so sockets do not go in DIR.
run=/run/hartline-docker-$(sha256sum <<<"$dir" | cut -c1-8)
export DOCKER_HOST=unix://$run/sock

running() {
    [[ -f $run/pid ]] && grep -qsF "$run/sock" "/proc/$(<"$run/pid")/cmdline"
}

start_engine() {
    rm -f "$run/pid"
    mkdir -p "$dir" "$run"
    echo '{}' >"$run/daemon.json"
    setsid dockerd --config-file "$run/daemon.json" --data-root "$dir/data" --exec-root "$run/exec" \
        --pidfile "$run/pid" -H "$DOCKER_HOST" \
        --bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
        </dev/null >"$dir/dockerd.log" 2>&1 &
    for _ in {1..300}; do
        docker version &>/dev/null && return
        sleep 0.2
    done
    tail "$dir/dockerd.log"
    echo "The engine did not start."
    return 1
}

# The engine has no network, so the base carries the wheels, and a pip.conf that points at them.
make_base() {
    local root=$dir/debian-$(sha256sum <<<"$packages" | cut -c1-8)
    if [[ ! -e $root ]]; then
        rm -rf --one-file-system "$root.partial"
        debootstrap --variant=minbase --include="$packages" bookworm "$root.partial" | tail -1
        mv "$root.partial" "$root"
    fi
    rm -rf "$root/wheels" "$root/etc/pip.conf"
    cp /etc/resolv.conf "$root/etc/"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/"
    cp "$lock" "$root/tmp/"
    chroot "$root" /usr/bin/python3 -m venv /tmp/fetch
    env -u PIP_FIND_LINKS chroot "$root" /tmp/fetch/bin/pip download --quiet --no-cache-dir --no-deps --only-binary=:all: \
        -r /tmp/toolbox.lock -d /wheels
    printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$root/etc/pip.conf"
    tar -C "$root" --exclude='./tmp/*' --exclude='./var/cache/apt/*' -c . | docker import - "$1"
}

# Through Hartline's own code, so that this is the build that a user with only Docker gets.
make_image() {
    (cd "$checkout" && "$python" - "$1") <<'PYTHON'
import sys

import docker

from sandbox.image import ensure_image
from sandbox.settings import SandboxSettings

settings = SandboxSettings(sandbox_base_image=sys.argv[1])
print(ensure_image(docker.from_env().api, settings, lambda line: print(line, file=sys.stderr)))
PYTHON
}

if [[ $1 == stop ]]; then
    running && kill "$(<"$run/pid")"
    for _ in {1..150}; do
        running || exit 0
        sleep 0.2
    done
    echo "The engine did not stop." >&2
    exit 1
fi

running || start_engine >&2
base=hartline-test-base:$(cat "$lock" - <<<"$packages" | sha256sum | cut -c1-16)
docker image inspect "$base" &>/dev/null || make_base "$base" >&2
image=$(make_image "$base")
echo "export DOCKER_HOST=$DOCKER_HOST HARTLINE_SANDBOX_IMAGE=$image"
