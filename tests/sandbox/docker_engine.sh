#!/bin/bash
# A private Docker engine for the tests, with the sandbox's image in it, on a machine that can pull no image.
#
#     variables=$(tests/sandbox/docker_engine.sh start DIR) && eval "$variables"
#     tests/sandbox/docker_engine.sh stop DIR
#
# Needs root, and Debian's docker.io, debootstrap and dpkg-dev. Keep DIR between runs: it holds the images.
# The engine has no bridge, unless HARTLINE_TEST_OWN_NETWORK says that it is started in a network namespace of its own.
set -euo pipefail

[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "Usage: $0 start|stop DIR" >&2; exit 2; }
checkout=$(cd "$(dirname "$0")/../.." && pwd)
python=${PYTHON:-$checkout/.venv/bin/python}
lock=$checkout/sandbox/toolbox.lock
packages=python3,python3-venv,ca-certificates,curl,git
browser=$(grep -oP -- '--no-install-recommends \K[a-z0-9 -]+\w' "$checkout/sandbox/parts/browser.Dockerfile")
dir=$(realpath -m "$2")
root=$dir/debian-$(sha256sum <<<"$packages" | cut -c1-8)
# A socket's path may be 108 bytes at most, so sockets do not go in DIR.
run=/run/hartline-docker-$(sha256sum <<<"$dir" | cut -c1-8)
export DOCKER_HOST=unix://$run/sock
network=(--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false)
[[ -z ${HARTLINE_TEST_OWN_NETWORK:-} ]] || network=(--dns 127.0.0.1)

running() {
    [[ -f $run/pid ]] && grep -qsF "$run/sock" "/proc/$(<"$run/pid")/cmdline"
}

start_engine() {
    rm -f "$run/pid"
    mkdir -p "$dir" "$run"
    echo '{}' >"$run/daemon.json"
    setsid dockerd --config-file "$run/daemon.json" --data-root "$dir/data" --exec-root "$run/exec" \
        --pidfile "$run/pid" -H "$DOCKER_HOST" "${network[@]}" </dev/null >"$dir/dockerd.log" 2>&1 &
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

# In the same way, apt finds in the image what `hartline sandbox install browser` asks it for.
add_debs() {
    local context=$dir/debs
    rm -rf "$context"
    mkdir -p "$context/debs/partial" "$context/lists/partial"
    local apt=(apt-get -qq -o "Dir::State::status=$root/var/lib/dpkg/status" -o "Dir::State::lists=$context/lists"
        -o "Dir::Etc::SourceList=$root/etc/apt/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::Etc::TrustedParts=$root/etc/apt/trusted.gpg.d" -o "Dir::Cache=$context" -o Dir::Cache::archives=debs
        -o APT::Sandbox::User=root -o Debug::NoLocking=true)
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends $browser
    (cd "$context/debs" && dpkg-scanpackages . >Packages)
    echo 'deb [trusted=yes] file:/debs ./' >"$context/sources.list"
    printf 'FROM %s\nCOPY debs /debs\nCOPY sources.list /etc/apt/\n' "$1" >"$context/Dockerfile"
    tar -C "$context" -c Dockerfile debs sources.list | DOCKER_BUILDKIT=0 docker build --quiet --tag "$2" -
    rm -rf "$context"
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
built=$(make_image "$base")
image=$built-$(sha256sum <<<"$browser" | cut -c1-8)
docker image inspect "$image" &>/dev/null || add_debs "$built" "$image" >&2
echo "export DOCKER_HOST=$DOCKER_HOST HARTLINE_SANDBOX_IMAGE=$image HARTLINE_TEST_BASE_IMAGE=$base"
