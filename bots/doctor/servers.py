"""Whether an MCP server connects and lists its tools. None of them is called."""

import asyncio
from collections.abc import Sequence

from bots.doctor.limits import SECONDS, limited
from bots.sources import EXTENSIONS
from core.checkup import Finding
from core.mcp.server import Server
from core.mcp.settings import ServerSettings
from core.wording import counted


async def check_server(name: str, settings: ServerSettings) -> Sequence[Finding]:
    if settings.sandbox:
        return [Finding("mcp", "skipped", f"{name} starts only in a thread's sandbox, so it was not tried.")]
    remedy = f'Mend its entry in {EXTENSIONS}, or turn it off there with "enabled": false.'
    return await limited("mcp", _connect(name, settings, remedy), settings.session_init_timeout + SECONDS, remedy)


async def _connect(name: str, settings: ServerSettings, remedy: str) -> list[Finding]:
    server = Server(name, settings, None)
    try:
        await server.started(settings.session_init_timeout + SECONDS)
        if server.problem or server.starting:
            problem = server.problem.rstrip(".") or "it does not answer"
            return [Finding("mcp", "failure", f"{name} is unavailable: {problem}.", remedy)]
        return [Finding("mcp", "ok", f"{name} offers {counted(len(server.tools), 'tool')}.")]
    finally:
        server.close()
        await asyncio.wait([server.task])
