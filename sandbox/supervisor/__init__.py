"""The one program that a sandbox starts. It runs commands, holds them to their limits, and carries their connections.

It is sent over the connection as source, so it uses the standard library alone, and an image never holds a stale copy.
It runs as process 1: no command can signal it, and when it exits the kernel ends every other process in the sandbox.

Frames are lines of JSON, each with a `kind` and an `id`. In: start, ping, run, kill, connect. Out: ok, result,
accepted. Both ways, for a stream: data, credit, eof, deaf.
"""

MODULES = ("kernel", "loop", "streams", "commands", "disk", "limits", "packages", "main")
"""Each imports only those before it."""
