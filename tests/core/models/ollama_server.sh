#!/bin/bash
# A real Ollama on a free loopback port, with one tiny model named `tiny`. Needs micromamba.
#
#     eval "$(tests/core/models/ollama_server.sh start DIR WEIGHTS)"    # WEIGHTS: a folder of SmolLM2-135M-Instruct
#     tests/core/models/ollama_server.sh stop DIR
set -euo pipefail

folder=$2
ollama=$folder/program/bin/ollama

stop() {
    local pid
    [[ -f $folder/pid ]] || return 0
    pid=$(<"$folder/pid")
    # A file left by a run that was killed may name some other process by now.
    [[ ! /proc/$pid/exe -ef $ollama ]] || kill "$pid"
    rm "$folder/pid"
}

start() {
    local port
    stop
    mkdir -p "$folder"
    [[ -x $ollama ]] || micromamba create -q -y -p "$folder/program" --override-channels -c conda-forge 'ollama=*=cpu*' >&2
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export HOME=$folder OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$folder/models OLLAMA_NO_CLOUD=1
    "$ollama" serve >"$folder/log" 2>&1 &
    echo $! >"$folder/pid"
    for _ in {1..150}; do
        "$ollama" list >/dev/null 2>&1 && break
        sleep 0.2
    done
    { echo "FROM $1"; cat "$(dirname "$0")/Modelfile"; } >"$folder/Modelfile"
    if ! cmp -s "$folder/Modelfile" "$folder/imported"; then
        "$ollama" create tiny --file "$folder/Modelfile" >>"$folder/log" 2>&1 || { tail "$folder/log" >&2; exit 1; }
        cp "$folder/Modelfile" "$folder/imported"
    fi
    echo "export HARTLINE_TEST_OLLAMA=http://$OLLAMA_HOST"
}

case $1 in
start) start "$3" ;;
stop) stop ;;
*) echo "Usage: $0 start DIR WEIGHTS | stop DIR" >&2; exit 2 ;;
esac
