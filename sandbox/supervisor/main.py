"""Setting up, and answering the host's frames."""

import json
import os
import resource
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sandbox.supervisor import kernel, packages
from sandbox.supervisor.commands import PIPE_BYTES, Command
from sandbox.supervisor.limits import Limits
from sandbox.supervisor.loop import Loop
from sandbox.supervisor.streams import KINDS, MOST_OUTGOING, Stream

TICK_SECONDS = 0.05
DYING_SECONDS = 1.0
QUIET_TICK_SECONDS = 0.2
"""While nobody waits for a command. A browser or an editor can sit there for hours."""


def send(kind: str, **fields: object) -> None:
    sys.stdout.write(json.dumps({"kind": kind, **fields}) + "\n")
    sys.stdout.flush()


class Supervisor:
    def __init__(self, start: dict[str, Any]) -> None:
        self._start = start
        self._commands: dict[int, Command] = {}
        self._stopped: set[int] = set()
        self._limits = Limits(start["limits"], self._commands)
        self._streams: dict[int, Stream] = {}
        self._outgoing = 0
        """The id of the last connection that a command made. These count down from zero, and the host's count up."""
        self._unread = b""
        self._loop = Loop()
        self._loop.add_reader(0, self._read_frames)
        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._loop.add_reader(wake, lambda: os.read(wake, 4096))
        self._proxy = socket.create_server(("127.0.0.1", start["proxy_port"]), backlog=1024)
        self._proxy.setblocking(False)
        self._listen()

    def serve(self) -> None:
        is_busy, checked = False, 0.0
        while True:
            is_awaited = any(command.role == "command" for command in self._commands.values())
            tick = TICK_SECONDS if is_awaited else QUIET_TICK_SECONDS
            self._loop.turn(max(checked + tick - time.monotonic(), 0) if is_busy else None)
            was_busy, is_busy = is_busy, self._reap()
            if not was_busy:
                checked = time.monotonic()
            elif is_busy and time.monotonic() - checked >= tick:
                self._limits.enforce()
                checked = time.monotonic()

    def _read_frames(self) -> None:
        if not (data := os.read(0, PIPE_BYTES)):
            sys.exit()
        *lines, self._unread = (self._unread + data).split(b"\n")
        for frame in map(json.loads, lines):
            kind, request = frame["kind"], frame["id"]
            if kind in KINDS and request in self._streams:
                self._streams[request].receive(kind, frame.get("data", ""), frame.get("size", 0))
            elif kind == "ping":
                send("ok", id=request)
            elif kind == "run":
                self._run(frame)
            elif kind == "connect":
                self._connect(request, frame["address"])
            elif kind == "kill":
                for pid in (pid for pid, command in self._commands.items() if command.id == request):
                    self._stopped.add(pid)
                    kernel.see_out(kernel.kill_trees(pid.__eq__), DYING_SECONDS)

    def _run(self, frame: dict[str, Any], *, is_first_try: bool = True) -> None:
        command = Command(frame, self._start["output_bytes"], self._loop)
        ours, theirs = socket.socketpair() if command.role == "program" else (None, None)
        environment = self._start["environment"] | frame["environment"]
        try:
            pid = command.start(frame["command"], environment, self._limits.rlimits(), self._start["nice"], theirs)
        except (OSError, ValueError) as error:
            if ours:
                ours.close()
            if isinstance(error, BlockingIOError) and is_first_try:
                # A stray has taken every process that the sandbox may have.
                self._limits.enforce()
                time.sleep(QUIET_TICK_SECONDS)
                self._reap()
                self._run(frame, is_first_try=False)
            else:
                self._hang_up(command.id)
                send("result", id=command.id, exit_code=126, output=f"The command could not start: {error}")
            return
        finally:
            if theirs:
                theirs.close()
        self._commands[pid] = command
        if ours:
            self._carry(command.id, ours)

    def _connect(self, request: int, address: int | str) -> None:
        """To a port on the sandbox's loopback, or to a Unix socket in it."""
        ways = [(socket.AF_INET, ("127.0.0.1", address)), (socket.AF_INET6, ("::1", address))]
        for family, where in ways if isinstance(address, int) else [(socket.AF_UNIX, address)]:
            with suppress(OSError), socket.socket(family) as attempt:
                attempt.settimeout(1)
                attempt.connect(where)
                send("ok", id=request)
                self._carry(request, attempt.dup())
                return
        self._hang_up(request)
        send("result", id=request, exit_code=1, output="")

    def _listen(self) -> None:
        if sum(number < 0 for number in self._streams) < MOST_OUTGOING:
            self._loop.add_reader(self._proxy.fileno(), self._accept)
        else:
            self._loop.remove_reader(self._proxy.fileno())

    def _accept(self) -> None:
        with suppress(OSError):
            connection, _ = self._proxy.accept()
            self._outgoing -= 1
            send("accepted", id=self._outgoing)
            self._carry(self._outgoing, connection)
            self._listen()

    def _carry(self, number: int, own: socket.socket) -> None:
        def closed() -> None:
            del self._streams[number]
            self._listen()

        if own.family != socket.AF_UNIX:
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._streams[number] = Stream(own, self._loop, lambda kind, **more: send(kind, id=number, **more), closed)

    def _hang_up(self, number: int) -> None:
        send("eof", id=number)
        send("deaf", id=number)

    def _reap(self) -> bool:
        """Report the commands that have ended, and say whether any process is left."""
        ended = []
        try:
            while (found := os.wait4(-1, os.WNOHANG))[0]:
                if command := self._commands.pop(found[0], None):
                    ended.append((command, *found))
            is_busy = True
        except ChildProcessError:
            is_busy = False
        for command, pid, status, usage in ended:
            code = os.waitstatus_to_exitcode(status)
            if not (command.ended_by or pid in self._stopped):
                command.ended_by = self._limits.judge(command, code, usage.ru_oublock * 512)
            result = command.finish(code, is_stopped=pid in self._stopped)
            strays, self._limits.strays_ended_by = sorted(self._limits.strays_ended_by), set()
            send("result", id=command.id, strays=strays, is_busy=is_busy, is_full=self._limits.is_disk_full, **result)
            self._stopped.discard(pid)
        return is_busy


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The supervisor must be process 1 of a sandbox.")
    start = json.loads(sys.stdin.buffer.readline())
    if start["become"] is not None:
        try:
            kernel.become(start["become"])
        except OSError as error:
            sys.exit(f"root could not be given up in the sandbox ({error}). Run Hartline as an ordinary user")
    # Killing whatever started us then ends the sandbox. A change of user would clear this, so it comes after.
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    # Commands share our user. This keeps them out of our memory and away from the connection.
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    # Process 1 gets only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if start["cpus"]:
        os.sched_setaffinity(0, start["cpus"])
    os.umask(0o022)
    os.chdir(start["workspace"])
    if (template := Path(start["toolbox"], "home")).is_dir():
        shutil.copytree(template, start["environment"]["HOME"])
    packages.prepare(Path(start["packages"]), Path(start["toolbox"]), Path(start["launchers"]))
    supervisor = Supervisor(start)
    send("ok", id=start["id"])
    supervisor.serve()
