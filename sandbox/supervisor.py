"""The one program that a sandbox starts. It runs commands and holds them to their caps.

It is sent over the connection as source, so it uses the standard library alone. It runs as process 1: no command can
signal it, and when it exits the kernel ends every other process in the sandbox.

Frames are lines of JSON, each with a `kind` and an `id`. In: start, ping, run, kill. Out: ok, result.
"""

import ctypes
import json
import os
import resource
import selectors
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

TICK_SECONDS = 0.05
FLOOD_BYTES = 64 << 20
PIPE_BYTES = 1 << 20
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_CAPBSET_DROP, PR_SET_CHILD_SUBREAPER = 1, 4, 24, 36

libc = ctypes.CDLL(None)


def prctl(option: int, value: int) -> bool:
    return bool(libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) == 0)


def become(user: int) -> None:
    """Give up root, and with it the means to gain capabilities in a new user namespace."""
    Path("/proc/sys/user/max_user_namespaces").write_text("0")
    capability = 0
    while prctl(PR_CAPBSET_DROP, capability):
        capability += 1
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def numbers(path: str) -> dict[str, int]:
    """The `name number` lines of a kernel file; none if it has gone."""
    try:
        lines = [line.split() for line in Path(path).read_bytes().split(b"\n")]
    except OSError:
        return {}
    return {row[0].decode().rstrip(":"): int(row[1]) for row in lines if len(row) > 1 and row[1].isdigit()}


def process_trees() -> dict[int, list[int]]:
    """Every other process, grouped under the child of ours that it descends from."""
    children = defaultdict(list)
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            with suppress(OSError, IndexError):
                children[int((entry / "stat").read_bytes().rpartition(b")")[2].split()[1])].append(int(entry.name))
    trees = {root: [root] for root in children[1]}
    for tree in trees.values():
        for pid in tree:
            tree.extend(children.pop(pid, ()))
    return trees


def kill_tree(root: int) -> None:
    # The root dies last. Until then it adopts the orphans, so none can slip out of the tree.
    os.kill(root, signal.SIGSTOP)
    killed = {root}
    while fresh := set(process_trees().get(root, ())) - killed:
        for pid in fresh:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        killed |= fresh
    os.kill(root, signal.SIGKILL)


def resident_kb(pid: int) -> int:
    status = numbers(f"/proc/{pid}/status")
    return sum(status.get(name, 0) for name in ("RssAnon", "RssShmem", "VmSwap"))


def proportional_kb(pid: int) -> int:
    """Slower than `resident_kb`, but counts the pages that forked workers share only once."""
    rollup = numbers(f"/proc/{pid}/smaps_rollup")
    if "Pss_Anon" not in rollup:
        return resident_kb(pid)
    return sum(rollup.get(name, 0) for name in ("Pss_Anon", "Pss_Shmem", "SwapPss"))


def kernel_memory_kills() -> int:
    events = numbers("/sys/fs/cgroup/memory.events") or numbers("/sys/fs/cgroup/memory/memory.oom_control")
    return events.get("oom_kill", 0)


def enter_command() -> None:
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    # If the machine runs out of memory, commands go before the gateway. Only a dumpable process may say so.
    prctl(PR_SET_DUMPABLE, 1)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def send(**frame: object) -> None:
    sys.stdout.write(json.dumps(frame) + "\n")
    sys.stdout.flush()


@dataclass
class Command:
    id: int
    process: subprocess.Popen[bytes]
    pipe: int
    deadline: float
    keep: int
    save_as: str
    saved: BinaryIO | None = None
    memory_kills: int = field(default_factory=kernel_memory_kills)
    head: bytes = b""
    tail: bytes = b""
    written: int = 0
    ended_by: str | None = None

    def add(self, data: bytes) -> None:
        self.written += len(data)
        if self.save_as and self.written > self.keep and self.written - len(data) < FLOOD_BYTES:
            self.save(data)
        room = self.keep // 2 - len(self.head)
        self.head += data[:room]
        self.tail = (self.tail + data[room:])[-(self.keep - self.keep // 2) :]

    def save(self, data: bytes) -> None:
        try:
            if self.saved is None:
                (path := Path(self.save_as)).parent.mkdir(exist_ok=True)
                # Only a new file, since opening a pipe that a command had put there would block.
                self.saved = path.open("xb")
                data = self.head + self.tail + data
            self.saved.write(data)
            self.saved.flush()
        except OSError:
            self.save_as = ""

    def end(self, cap: str) -> None:
        self.ended_by = self.ended_by or cap
        kill_tree(self.process.pid)

    def report(self, code: int) -> None:
        omitted = self.written - len(self.head) - len(self.tail)
        gap = f"\n[... {omitted} bytes left out ...]\n".encode() if omitted else b""
        if code and kernel_memory_kills() > self.memory_kills:
            self.ended_by = self.ended_by or "memory"
        if self.saved:
            with suppress(OSError):
                self.saved.close()
        send(
            kind="result",
            id=self.id,
            saved=bool(self.saved and self.save_as),
            exit_code=code if code >= 0 else 128 - code,
            output=(self.head + gap + self.tail).decode(errors="replace"),
            omitted_bytes=omitted,
            ended_by=self.ended_by,
        )


class Supervisor:
    def __init__(self, start: dict[str, Any]) -> None:
        self.environment: dict[str, str] = start["environment"]
        self.memory_kb: int = start["memory_mb"] << 10
        self.tmp_bytes: int = start["tmp_mb"] << 20
        self.output_bytes: int = start["output_bytes"]
        self.commands: dict[int, Command] = {}
        self.unread = b""
        self.selector = selectors.DefaultSelector()
        self.selector.register(0, selectors.EVENT_READ, self.read_frames)
        wake, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.selector.register(wake, selectors.EVENT_READ, lambda pipe: os.read(pipe, 4096))

    def serve(self) -> None:
        busy, checked = False, 0.0
        while True:
            for key, _ in self.selector.select(TICK_SECONDS if busy else None):
                key.data(key.fd)
            busy = self.reap()
            if busy and time.monotonic() - checked >= TICK_SECONDS:
                checked = time.monotonic()
                self.enforce_caps()

    def read_frames(self, connection: int) -> None:
        data = os.read(connection, PIPE_BYTES)
        if not data:
            sys.exit()
        *lines, self.unread = (self.unread + data).split(b"\n")
        for frame in map(json.loads, lines):
            match frame["kind"]:
                case "ping":
                    send(kind="ok", id=frame["id"])
                case "run":
                    self.run(frame["id"], frame["command"], frame["seconds"], frame["save_as"])
                case "kill":
                    for pid, command in self.commands.items():
                        if command.id == frame["id"]:
                            kill_tree(pid)

    def run(self, request: int, script: str, seconds: float, save_as: str) -> None:
        pipe, output = os.pipe()
        try:
            process = subprocess.Popen(
                ["bash", "-c", "--", script],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self.environment,
                start_new_session=True,
                preexec_fn=enter_command,
            )
        except (OSError, ValueError) as error:
            os.close(pipe)
            send(kind="result", id=request, exit_code=126, output=f"The command could not start: {error}")
            return
        finally:
            os.close(output)
        os.set_blocking(pipe, False)
        deadline = time.monotonic() + seconds
        self.commands[process.pid] = Command(request, process, pipe, deadline, self.output_bytes, save_as)
        self.selector.register(pipe, selectors.EVENT_READ, self.read_output)

    def read_output(self, pipe: int) -> None:
        """What a background process writes after its command has ended is dropped, so that it never blocks."""
        command = next((command for command in self.commands.values() if command.pipe == pipe), None)
        try:
            data = os.read(pipe, PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            self.selector.unregister(pipe)
            os.close(pipe)
        if command:
            command.add(data)
            command.pipe = pipe if data else -1

    def reap(self) -> bool:
        """Report the commands that have ended, and say whether any process is left."""
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return False
            if not pid:
                return True
            if command := self.commands.get(pid):
                if command.pipe >= 0:
                    self.read_output(command.pipe)
                del self.commands[pid]
                command.process.returncode = os.waitstatus_to_exitcode(status)
                command.report(command.process.returncode)

    def enforce_caps(self) -> None:
        for command in self.commands.values():
            if time.monotonic() > command.deadline:
                command.end("time")
            elif command.written > FLOOD_BYTES:
                command.end("output")
        trees = process_trees()
        if sum(resident_kb(pid) for tree in trees.values() for pid in tree) > self.memory_kb:
            use = {root: sum(map(proportional_kb, tree)) for root, tree in trees.items()}
            if sum(use.values()) > self.memory_kb:
                largest = max(use, key=use.__getitem__)
                if largest in self.commands:
                    self.commands[largest].end("memory")
                else:
                    kill_tree(largest)
        # Bubblewrap before 0.7 cannot size these, and only a new sandbox is sure to empty them.
        for folder in ("/tmp", "/dev/shm"):
            if shutil.disk_usage(folder).used > self.tmp_bytes:
                sys.exit(f"{folder} grew past its limit")


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The supervisor must be process 1 of a sandbox.")
    start = json.loads(sys.stdin.buffer.readline())
    if start["become"] is not None:
        try:
            become(start["become"])
        except OSError as error:
            sys.exit(f"root could not be given up in the sandbox ({error}). Run Hartline as an ordinary user")
    # Killing whatever started us then ends the sandbox. A change of user would clear this, so it comes after.
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # Commands share our user. This keeps them out of our memory and away from the connection.
    prctl(PR_SET_DUMPABLE, 0)
    # Process 1 gets only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.umask(0o022)
    os.chdir(start["workspace"])
    if Path(start["home_template"]).is_dir():
        shutil.copytree(start["home_template"], start["environment"]["HOME"])
    supervisor = Supervisor(start)
    send(kind="ok", id=start["id"])
    supervisor.serve()


if __name__ == "__main__":
    main()
