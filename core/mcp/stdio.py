"""A server that is a program of ours to start, and what it writes to standard error."""

import asyncio
import os
import sys
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import structlog
from mcp.client._transport import TransportStreams
from mcp.client.stdio import StdioServerParameters, stdio_client

from core import tether
from core.mcp.redaction import Redaction
from core.mcp.settings import ServerSettings
from core.mcp.web import MESSAGE_BYTES
from core.wording import one_line

log = structlog.get_logger()

LINE_CHARACTERS = 500
LINES_A_MINUTE = 100
_LINE_BYTES = 16_384
"""Far more than is shown, so that a secret is still whole when it is taken out."""
_LAST_LINES = 12
_ALSO_INHERITED = ("LANG", "LC_ALL", "TMPDIR", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
"""Besides the SDK's choice: HOME, LOGNAME, PATH, SHELL, TERM and USER."""


class ErrorOutput(asyncio.Protocol):
    def __init__(self, server: str, redaction: Redaction) -> None:
        self._server, self._redaction = server, redaction
        self._unfinished = b""
        self._last: deque[bytes] = deque(maxlen=_LAST_LINES)
        self._minute_ends, self._count = 0.0, 0

    @property
    def last_words(self) -> str:
        lines = (self._redaction.everything(line.decode(errors="replace")) for line in self._last)
        return " | ".join(one_line(line, 200) for line in lines)

    def data_received(self, data: bytes) -> None:
        *lines, rest = (self._unfinished + data).replace(b"\r", b"\n").split(b"\n")
        self._unfinished = rest[:_LINE_BYTES]
        for line in filter(bytes.strip, lines):
            self._take(line[:_LINE_BYTES])

    def connection_lost(self, exc: Exception | None) -> None:
        self.data_received(b"\n")

    def _take(self, line: bytes) -> None:
        # Node ends its errors with more of these than there is room for.
        if not line.startswith(b"    at "):
            self._last.append(line)
        if (now := time.monotonic()) > self._minute_ends:
            self._minute_ends, self._count = now + 60, 0
        self._count += 1
        if self._count <= LINES_A_MINUTE:
            text = one_line(self._redaction.credentials(line.decode(errors="replace")), LINE_CHARACTERS)
            log.info("An MCP server wrote", server=self._server, line=text)
        elif self._count == LINES_A_MINUTE + 1:
            log.info("An MCP server writes too much, so the rest of this minute is left out", server=self._server)


@asynccontextmanager
async def started(settings: ServerSettings, errors: ErrorOutput) -> AsyncIterator[TransportStreams]:
    folder = Path(settings.cwd or ".").expanduser()
    if not folder.is_dir():
        raise NotADirectoryError(f"its cwd, {folder}, is not a folder")
    command = os.path.expanduser(settings.command or "")  # noqa: PTH111 (a Path would drop the dot of ./server)
    parameters = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", tether.__file__, str(os.getpid()), str(MESSAGE_BYTES), command, *settings.args],
        env={name: os.environ[name] for name in _ALSO_INHERITED if name in os.environ} | settings.env,
        cwd=folder,
    )
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb") as source, os.fdopen(theirs, "w") as sink:
        pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: errors, source)
        try:
            async with stdio_client(parameters, sink) as streams:
                yield streams
        finally:
            pipe.close()
