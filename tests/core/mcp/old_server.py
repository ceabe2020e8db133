"""A stdio server of 2024, on the bare wire so that it starts at once. It does one thing at a time, and like the SDKs of
that year it crashes on a method that it does not know. Arguments: a file for its process ids, then quirks.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

TOOLS = ["echo", "environment", "crash", "freeze", "shout"]


def call(name, arguments):
    if name == "crash":
        with Path(arguments["tally"]).open("a") as tally:
            tally.write("called\n")
        sys.exit("Out of cheese")
    if name == "freeze":
        time.sleep(300)
    if name == "shout":
        print(arguments["text"] * arguments["times"], file=sys.stderr, flush=True)
    if name == "environment":
        return json.dumps({"env": dict(os.environ), "cwd": str(Path.cwd())})
    return arguments["text"][:100]


def answer(method, params):
    match method:
        case "initialize":
            info = {"name": "old", "version": "1"}
            return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": info}
        case "tools/list":
            return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]}
        case "tools/call":
            return {"content": [{"type": "text", "text": call(params["name"], params["arguments"])}]}
    sys.exit(f"Unknown method {method}")


def reply(method, params, quirks):
    if "new" not in quirks:
        return {"result": answer(method, params)}
    if method == "initialize":
        versions = {"supported": ["2026-07-28"], "requested": params["protocolVersion"]}
        return {"error": {"code": -32022, "message": "Unsupported protocol version", "data": versions}}
    offer = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    result = offer if method == "server/discover" else answer(method, params)
    return {"result": result | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}}


def main(ids, *quirks):
    processes = [os.getpid(), os.getppid()]
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "child" in quirks:
        processes.append(subprocess.Popen(["sleep", "300"]).pid)
    with Path(ids).open("a") as file:
        print(*processes, file=file)
    if "mute" in quirks:
        time.sleep(300)
    print("Welcome! This line is no JSON.\n", flush=True)
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            outcome = reply(message["method"], message.get("params"), quirks)
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
    if "stubborn" in quirks:
        time.sleep(300)


if __name__ == "__main__":
    main(*sys.argv[1:])
