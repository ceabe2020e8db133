"""`hartline` as a fork of a process that has its libraries loaded, which saves each start about seven CPU-seconds.

A fork runs the command's own entry point, with its own variables, folder and streams, and dies like any process.
It cannot show what happens during the imports. A test of that is marked `cold`, and gets the installed command.
"""

import asyncio
import atexit
import functools
import gc
import importlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress

LOADED = (
    *("bots.cli", "bots.serve", "bots.terminal", "core.agent.lead", "alembic.command", "asyncpg"),
    # The first call of a model would import these.
    *("openai.resources", "litellm.proxy._types"),
    "core.mcp.connection",
    *(f"adapters.{platform}.adapter" for platform in ("slack", "discord", "telegram")),
)


class Fork:
    """As much of an asyncio process as tests use."""

    def __init__(self, pid, news):
        self.pid, self.returncode = pid, None
        self._ended = asyncio.create_task(self._follow(*news))

    async def _follow(self, reader, writer):
        try:
            self.returncode = int(await reader.readline())
        finally:
            writer.close()

    async def wait(self):
        await asyncio.shield(self._ended)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is not None:
            raise ProcessLookupError
        os.kill(self.pid, number)


class Origin:
    """It starts when it is first needed, and ends with this process."""

    def __init__(self, env):
        self._env = env

    @functools.cached_property
    def _orders(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            process = subprocess.Popen(command, env=self._env, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        atexit.register(process.wait)
        atexit.register(ours.close)
        return ours

    async def fork(self, *argv, env, cwd, stdin, stdout, stderr):
        ours, theirs = socket.socketpair()
        with theirs:
            order = json.dumps({"argv": argv, "env": env, "cwd": str(cwd)}).encode()
            socket.send_fds(self._orders, [order], [each.fileno() for each in (theirs, stdin, stdout, stderr)])
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        return Fork(int(await reader.readline()), (reader, writer))


def _load():
    """Returns the variables that loading has set."""
    before = set(os.environ)
    gc.disable()
    for name in LOADED:
        importlib.import_module(name)
    importlib.import_module("core.models.tokens").count("The first count reads the tokenizer.")
    gc.freeze()
    gc.enable()
    assert threading.active_count() == 1, "A fork would lack the other threads."
    return {name: value for name, value in os.environ.items() if name not in before}


def _next_order(orders):
    """It returns only in a fork, whose parent stays behind to report its id and then its status."""
    while True:
        order, descriptors, *_ = socket.recv_fds(orders, 2**18, 4)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not order:
            os._exit(0)
        if not os.fork():
            break
        for descriptor in descriptors:
            os.close(descriptor)
    orders.close()
    news, *streams = descriptors
    if pid := os.fork():
        with suppress(OSError):
            os.write(news, b"%d\n" % pid)
            os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in descriptors:
        os.close(descriptor)
    return json.loads(order)


def _serve():
    added = _load()
    order = _next_order(socket.socket(fileno=int(sys.argv[1])))
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(added | order["env"])
    time.tzset()
    sys.argv = order["argv"]
    try:
        importlib.import_module("bots.cli").main()
    except SystemExit as end:
        _exit(end.code)


def _exit(code):
    """As Python does, but for freeing every module, which would first copy all that the fork shares."""
    if isinstance(code, str):
        print(code, file=sys.stderr)
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(1 if isinstance(code, str) else code or 0)


if __name__ == "__main__":
    _serve()
