"""One command: starting it, and keeping its output."""

import io
import math
import os
import resource
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sandbox.supervisor.kernel import PR_SET_CHILD_SUBREAPER, PR_SET_DUMPABLE, prctl
from sandbox.supervisor.loop import Loop

FLOOD_BYTES = 64 << 20
PIPE_BYTES = 1 << 20
_BASH = shutil.which("bash", path="/usr/local/bin:/usr/bin:/bin")
"""Not by a command's PATH, where it could leave one that never works."""


class Command:
    def __init__(self, frame: dict[str, Any], keep: int, loop: Loop) -> None:
        self.id: int = frame["id"]
        self.role: str = frame["role"]
        """A `command` is waited for, a `job` is not, and a `program` is one of Hartline's own."""
        self.deadline = time.monotonic() + (frame["seconds"] or math.inf)
        self.began = time.monotonic()
        self.written = self.saved_bytes = 0
        self.ended_by: str | None = None
        self._keep, self._loop = keep, loop
        self._save_as: str = frame["save_as"]
        self._saved: io.BufferedWriter | None = None
        self._head = self._tail = b""
        self._is_over = False

    def start(
        self, script: str, environment: dict[str, str], rlimits: dict[int, int], nice: int, talk: socket.socket | None
    ) -> int:
        """Returns its process id. With `talk`, that is its input and output, and only its errors are kept."""
        self._pipe, output = os.pipe()
        try:
            self._process = subprocess.Popen(
                ["bash", "-c", "--", script],
                executable=_BASH,
                stdin=talk.fileno() if talk else subprocess.DEVNULL,
                stdout=talk.fileno() if talk else output,
                stderr=output,
                env=environment,
                start_new_session=True,
                preexec_fn=lambda: _enter(rlimits, nice),
            )
        except (OSError, ValueError):
            os.close(self._pipe)
            raise
        finally:
            os.close(output)
        os.set_blocking(self._pipe, False)
        self._loop.add_reader(self._pipe, self._read)
        if self.role == "job":
            self._save(b"")
        return self._process.pid

    def finish(self, code: int, *, is_stopped: bool) -> dict[str, object]:
        self._process.returncode = code
        self._read()
        self._is_over = True
        code = code if code >= 0 else 128 - code
        if self.role == "job":
            how = "Stopped" if is_stopped else f"Ended with exit code {code}"
            self._save(f"\n[{f'Stopped at the limit on {self.ended_by}' if self.ended_by else how}]\n".encode())
        if self._saved:
            with suppress(OSError):
                self._saved.close()
        omitted = self.written - len(self._head) - len(self._tail)
        gap = f"\n[... {omitted} bytes left out ...]\n".encode() if omitted else b""
        return {
            "saved": bool(self._saved and self._save_as),
            "exit_code": code,
            "output": (self._head + gap + self._tail).decode(errors="replace"),
            "omitted_bytes": omitted,
            "ended_by": self.ended_by,
        }

    def _read(self) -> None:
        """What a process writes after its command has ended is dropped, so that it never blocks."""
        if self._pipe < 0:
            return
        try:
            data = os.read(self._pipe, PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            self._loop.remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = -1
        elif not self._is_over:
            self._add(data)

    def _add(self, data: bytes) -> None:
        self.written += len(data)
        if (self._saved or self.written > self._keep) and self.written - len(data) < FLOOD_BYTES:
            self._save(data)
        room = self._keep // 2 - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-(self._keep - self._keep // 2) :]

    def _save(self, data: bytes) -> None:
        if not self._save_as:
            return
        try:
            if self._saved is None or not os.fstat(self._saved.fileno()).st_nlink:
                (path := Path(self._save_as)).parent.mkdir(exist_ok=True)
                # Only a new file, since opening a pipe that a command had put there would block.
                old, self._saved = self._saved, path.open("xb")
                if old:
                    old.close()
                else:
                    data = self._head + self._tail + data
            self.saved_bytes += self._saved.write(data)
            self._saved.flush()
        except OSError:
            self._save_as = ""


def _enter(rlimits: dict[int, int], nice: int) -> None:
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    # If the machine runs out of memory, commands go before the gateway. Only a dumpable process may say so.
    prctl(PR_SET_DUMPABLE, 1)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.nice(nice)
    for which, most in rlimits.items():
        # It is refused where the host's own limit is lower still.
        with suppress(ValueError):
            resource.setrlimit(which, (most, most))
