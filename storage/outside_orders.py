"""Asking one of the team's own databases, through the program `storage.outside`."""

import asyncio
import json
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

REPORT, ROWS = "report.json", "rows.csv"
MOST_BYTES = 20 * 2**20
SPARE_SECONDS = 20.0
"""For starting the program, and again for connecting."""
AT_ONCE = 4


@dataclass(frozen=True)
class Order:
    """With no `sql`, it asks for the schema."""

    url: str = field(repr=False)
    seconds: float
    rows: int
    sql: str = ""
    tables: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    schema: str = ""
    rows: int = 0
    is_cut: bool = False
    error: str = ""
    cause: str = ""
    """More about the error, for the operator alone."""


@lru_cache(maxsize=1)
def _slots(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(AT_ONCE)


async def ask(order: Order) -> tuple[Report, bytes]:
    """Also returns a query's rows, as CSV."""
    async with _slots(asyncio.get_running_loop()):
        with tempfile.TemporaryDirectory(prefix="hartline-query-") as folder:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-I", "-m", "storage.outside", folder),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.PIPE,
            )
            try:
                _, errors = await process.communicate(json.dumps(asdict(order)).encode())
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
            if process.returncode == -signal.SIGALRM:
                return Report(error=f"It gave no result within its limit of {order.seconds:g} s."), b""
            if process.returncode:
                words = "Its driver has crashed. The operator's log says why."
                return Report(error=words, cause=errors[-2000:].decode(errors="replace")), b""
            report = Report(**json.loads(Path(folder, REPORT).read_text()))
            has_rows = order.sql and not report.error
            return report, await asyncio.to_thread(Path(folder, ROWS).read_bytes) if has_rows else b""
