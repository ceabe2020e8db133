"""Finding who has passed a limit, and ending them. The kernel's hard stops lie a little beyond these."""

import resource
import shutil
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

from sandbox.supervisor import kernel
from sandbox.supervisor.commands import FLOOD_BYTES, Command
from sandbox.supervisor.disk import SLACK_BYTES, Disk
from sandbox.supervisor.kernel import Process

_BLAME_SECONDS = 2

Trees = dict[int, list[Process]]


class Limits:
    def __init__(self, given: dict[str, Any], commands: dict[int, Command]) -> None:
        self._given, self._commands = given, commands
        self._disk = Disk(given["folders"], given["disk_mb"] << 20)
        self._disk.has_overgrown(())
        self._effort: dict[int, tuple[float, float]] = {}
        """For each tree, the bytes that it had written and its processor time, at the last count of the disk."""
        self._interventions = kernel.interventions()
        self._unexplained: dict[str, float] = {}
        """When the kernel last stepped in, without a command having been blamed for it."""
        self.strays_ended_by: set[str] = set()
        """A stray is a process that has outlived its command. Nobody waits for it, so the next result tells of it."""

    def rlimits(self) -> dict[int, int]:
        """For a command that starts now."""
        if self._disk.is_full or self._disk.is_suspect():
            self._check_disk(kernel.process_trees())
        hard = {getattr(resource, name): most for name, most in self._given["rlimits"].items()}
        return hard | {resource.RLIMIT_FSIZE: SLACK_BYTES if self._disk.is_full else self._disk.limit + SLACK_BYTES}

    def enforce(self) -> None:
        for pid, command in self._commands.items():
            if time.monotonic() > command.deadline:
                self._end(pid, "time")
            elif command.written > FLOOD_BYTES and command.role != "program":
                self._end(pid, "output")
        self._note_interventions()
        trees = kernel.process_trees()
        self._check_processes(trees)
        self._check_memory(trees)
        for root, seconds in _sums(trees, lambda process: process.cpu_seconds).items():
            is_ours = root in self._commands and self._commands[root].role == "program"
            if seconds > self._given["cpu_seconds"] and not is_ours:
                self._end(root, "cpu")
        if self._disk.is_suspect():
            self._check_disk(trees)
        # Bubblewrap before 0.7 cannot size these, and only a new sandbox is sure to empty them.
        for folder in ("/tmp", "/dev/shm"):
            if shutil.disk_usage(folder).used > self._given["tmp_mb"] << 20:
                sys.exit(f"{folder} grew past its limit")

    def judge(self, command: Command, code: int, written_bytes: int) -> str | None:
        """Which limit a command that has just ended by itself ran into, between two of our looks."""
        is_due = self._disk.is_full or (written_bytes and self._disk.is_suspect(written_bytes))
        if is_due and self._disk.has_overgrown(_pids(kernel.process_trees())) and written_bytes:
            return "disk"
        if code in (-signal.SIGXFSZ, 128 + signal.SIGXFSZ):
            return "disk"
        self._note_interventions()
        since = max(command.began, time.monotonic() - _BLAME_SECONDS)
        if limit := next((limit for limit, at in self._unexplained.items() if code and at >= since), None):
            del self._unexplained[limit]
        return limit

    def _note_interventions(self) -> None:
        before, self._interventions = self._interventions, kernel.interventions()
        self._unexplained |= {name: time.monotonic() for name in before if self._interventions[name] > before[name]}

    @property
    def is_disk_full(self) -> bool:
        return self._disk.is_full

    def _check_processes(self, trees: Trees) -> None:
        counts = _sums(trees, lambda process: process.threads)
        if sum(counts.values()) <= self._given["processes"]:
            return
        # What forks and exits leaves many strays, each of them small.
        own = {root: count for root, count in counts.items() if root in self._commands}
        if own and max(own.values()) > sum(counts.values()) - sum(own.values()):
            self._end(_largest(own), "processes")
        else:
            self.strays_ended_by.add("processes")
            self._kill(lambda root: root not in self._commands, "processes")

    def _check_memory(self, trees: Trees) -> None:
        most = self._given["memory_mb"] << 10
        if sum(map(kernel.resident_kb, _pids(trees))) > most:
            use = _sums(trees, lambda process: kernel.proportional_kb(process.pid))
            if sum(use.values()) > most:
                self._end(_largest(use), "memory")

    def _check_disk(self, trees: Trees) -> None:
        """The host writes here too, so a background process that has written little is blamed only the second time.

        It cannot be spared for good, since making room for a file counts as no bytes.
        """
        written = _sums(trees, lambda process: kernel.written_bytes(process.pid))
        for root in written.keys() & self._commands.keys():
            written[root] += self._commands[root].saved_bytes
        seconds = _sums(trees, lambda process: process.cpu_seconds)
        before, self._effort = self._effort, {root: (written[root], seconds[root]) for root in trees}
        lately = [
            (now[0] - then[0], now[1] - then[1], root)
            for root, now in self._effort.items()
            if now != (then := before.get(root, (0, 0)))
        ]
        if not self._disk.is_full:
            awaited = {root for root, command in self._commands.items() if command.role == "command"}
            lately = [each for each in lately if each[0] > SLACK_BYTES or each[2] in awaited]
        if self._disk.has_overgrown(_pids(trees)) and lately:
            self._end(max(lately)[2], "disk")
            self._disk.excuse()

    def _end(self, root: int, limit: str) -> None:
        if command := self._commands.get(root):
            command.ended_by = command.ended_by or limit
        else:
            self.strays_ended_by.add(limit)
        self._kill(root.__eq__, limit)

    def _kill(self, is_doomed: Callable[[int], bool], limit: str) -> None:
        kernel.kill_trees(is_doomed)
        self._note_interventions()
        self._unexplained.pop(limit, None)


def _pids(trees: Trees) -> list[int]:
    return [process.pid for tree in trees.values() for process in tree]


def _sums(trees: Trees, measure: Callable[[Process], float]) -> dict[int, float]:
    return {root: sum(map(measure, tree)) for root, tree in trees.items()}


def _largest(amounts: dict[int, float]) -> int:
    """Of equals, the newest."""
    return max(amounts, key=lambda root: (amounts[root], root))
