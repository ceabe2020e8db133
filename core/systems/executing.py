"""Running a runbook's command on this machine: with no shell, few variables, a time limit, and nothing left behind."""

import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from core import tether
from core.policy import secrets
from core.systems.runbooks import Runbook
from core.wording import cleaned, duration, size

INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ")
GRACE_SECONDS = 5.0
"""Between being asked to end and being killed."""
KEPT_BYTES = 3 * 2**20
"""Of the output's start, and of its end."""
_LATEST_BYTES = 4000
_DRAIN_SECONDS = 1.0
"""A daemon that the command has started may keep its output open for ever."""


@dataclass(frozen=True)
class Finished:
    has_worked: bool
    how: str
    """The end of a sentence about the runbook."""
    output: str


class _Output:
    def __init__(self) -> None:
        self._start, self._end, self._total = bytearray(), bytearray(), 0

    def add(self, data: bytes) -> None:
        self._start += data[: KEPT_BYTES - len(self._start)]
        self._end += data
        del self._end[:-KEPT_BYTES]
        self._total += len(data)

    @property
    def latest(self) -> list[str]:
        """Without a line whose start is cut off, which may be the rest of a secret."""
        lines = secrets.scrubbed_so_far(cleaned(self._end[-_LATEST_BYTES:].decode(errors="replace"))).splitlines()
        return [line for line in lines[self._total > _LATEST_BYTES :] if line.strip()]

    @property
    def whole(self) -> str:
        if (rest := self._total - len(self._start)) <= KEPT_BYTES:
            kept = self._start + self._end[len(self._end) - rest :]
        else:
            start, end = self._start.rpartition(b"\n")[0], self._end.partition(b"\n")[2]
            kept = start + f"\n[… {size(self._total - len(start) - len(end))} left out …]\n".encode() + end
        # Colours could part a secret, and so hide it.
        return secrets.scrubbed(cleaned(kept.decode(errors="replace")))


async def execute(runbook: Runbook, argv: Sequence[str], show: Callable[[Sequence[str]], None]) -> Finished:
    """`show` is given the newest lines as they come."""
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {name: value.get_secret_value() for name, value in runbook.environment.items()}
    with tempfile.TemporaryDirectory(prefix="hartline-runbook-", ignore_cleanup_errors=True) as empty:
        try:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-S", tether.__file__, str(os.getpid()), str(tether.RUNBOOK), *argv),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                env=environment,
                cwd=runbook.folder.expanduser() if runbook.folder else empty,
                start_new_session=True,
            )
        except OSError as error:
            return Finished(False, f"could not start in its folder: {error.strerror}", "")
        return await _watched(process, runbook.max_seconds, show)


async def _watched(
    process: asyncio.subprocess.Process, seconds: float, show: Callable[[Sequence[str]], None]
) -> Finished:
    assert process.stdout
    assert process.stderr
    output, began = _Output(), time.monotonic()
    reading = asyncio.create_task(_read(process.stdout, output, show))
    # Only the tether writes there, so its end is the command's.
    ending = asyncio.create_task(process.stderr.read())
    try:
        in_time, _ = await asyncio.wait([ending], timeout=seconds)
        took = duration(round(time.monotonic() - began, 1))
        if not in_time:
            _stop(process)
        status = (await ending).decode(errors="replace").strip()
        await asyncio.wait([reading], timeout=_DRAIN_SECONDS)
    finally:
        if not ending.done() or ending.cancelled():
            _stop(process)
        reading.cancel()
    if not in_time:
        how = f"was stopped at its limit of {duration(seconds)}, and may have done part of its work"
    elif status and not status.startswith("("):
        how = f"did not start. {status.removesuffix('.')}"
    else:
        how = f"{'succeeded' if status == tether.SUCCESS else 'failed'} after {took} {status or '(killed)'}"
    return Finished(bool(in_time) and status == tether.SUCCESS, how, await asyncio.to_thread(lambda: output.whole))


async def _read(stream: asyncio.StreamReader, output: _Output, show: Callable[[Sequence[str]], None]) -> None:
    while data := await stream.read(2**16):
        output.add(data)
        show(output.latest)


def _stop(process: asyncio.subprocess.Process) -> None:
    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if process.returncode is None:
                os.killpg(process.pid, number)

    send(signal.SIGTERM)
    asyncio.get_running_loop().call_later(GRACE_SECONDS, send, signal.SIGKILL)
