"""Filling in what the packages below need: the database, the gateway and the agent."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from functools import lru_cache
from pathlib import Path

import structlog
from pydantic import HttpUrl, SecretStr
from rich.console import Console

from bots.current import Setup
from bots.database import open_storage
from bots.problem import Problem
from bots.settings import Configuration
from core.agent.context import Agent
from core.attachments import whisper
from core.attachments.speech import Transcriber
from core.gateway.gateway import Gateway
from core.knowledge.bank import Bank
from core.mcp.servers import McpServers
from core.models.settings import NamedModel
from core.settings import SpeechSettings
from sandbox.pool import Sandboxes, open_sandboxes
from storage.database import Clock
from storage.relay import Relay

log = structlog.get_logger()

STARTER_NOTICE = (
    "No HARTLINE_MODEL is set, so Hartline is using its starter model. That one is small and slow, and often wrong: "
    "it is for trying things out. For real work, name a stronger one in .env: HARTLINE_MODEL=openai/NAME with "
    "HARTLINE_MODEL_API_KEY=..., or HARTLINE_MODEL=ollama_chat/NAME."
)


@asynccontextmanager
async def open_gateway(setup: Setup, clock: Clock = time.time) -> AsyncIterator[Gateway]:
    config = setup.config
    folders = Sandboxes(config.settings, config.home.resolve()).folders
    async with open_storage(config, clock) as database:
        relay = Relay(url.get_secret_value(), database.name) if (url := config.settings.redis_url) else None
        gateway = Gateway(database, config.home, setup, folders, Bank(database, setup, config.cache), relay)
        async with gateway.alive():
            yield gateway


@asynccontextmanager
async def open_agent(setup: Setup, bank: Bank, console: Console, say: Callable[[str], None]) -> AsyncIterator[Agent]:
    """Everything that is slow to start: the sandbox's toolbox, the starter model, and the model library."""
    config = setup.config
    settings = config.settings
    async with AsyncExitStack() as stack:
        if not settings.default_model:
            say(STARTER_NOTICE)
        sandboxes, servers = await stack.enter_async_context(open_tools(setup, say))
        if settings.whisper_model and not whisper.installed():
            say(f"Voice notes cannot be transcribed: {whisper.MISSING_EXTRA}.")
        if not settings.default_model:
            setup.starter = await stack.enter_async_context(_starter(config, console))
        yield await asyncio.to_thread(_harness, setup, config.cache, sandboxes, servers, bank)


@asynccontextmanager
async def open_tools(setup: Setup, say: Callable[[str], None]) -> AsyncIterator[tuple[Sandboxes, McpServers]]:
    config = setup.config
    async with AsyncExitStack() as stack:
        setup.servers = servers = McpServers()
        stack.push_async_callback(servers.close)
        servers.configure(config.extensions.servers)
        await setup.skills()
        setup.sandboxes = sandboxes = await open_sandboxes(
            config.settings, home=config.home, cache=config.cache, skills=setup.library.mount, report=say
        )
        stack.push_async_callback(sandboxes.close)
        setup.has_sandboxes.set()
        say(f"Commands run in a {sandboxes.backend} sandbox." if sandboxes.backend else sandboxes.advice)
        if sandboxes.limits:
            log.info("The limits of a sandbox", **sandboxes.limits)
        yield sandboxes, servers


@asynccontextmanager
async def _starter(config: Configuration, console: Console) -> AsyncIterator[NamedModel]:
    from bots.starter.launch import StarterUnavailable, starter_model

    try:
        async with starter_model(config.settings, config.cache, console) as endpoint:
            yield NamedModel(
                model=endpoint.model,
                base_url=HttpUrl(endpoint.base_url),
                api_key=SecretStr(endpoint.api_key),
                context_tokens=endpoint.context_tokens,
                vision=False,
            )
    except StarterUnavailable as error:
        raise Problem(str(error)) from None


def _harness(setup: Setup, cache: Path, sandboxes: Sandboxes, servers: McpServers, bank: Bank) -> Agent:
    # These imports take seconds, so they happen in a thread, while messages are already being accepted.
    from core.agent.lead import Harness
    from core.attachments.hosted_speech import HostedTranscriber

    local = lru_cache(maxsize=1)(whisper.LocalTranscriber)

    def transcriber(settings: SpeechSettings) -> Transcriber | None:
        if settings.transcription_model:
            return HostedTranscriber(settings)
        return local(settings.whisper_model, cache) if settings.whisper_model else None

    return Harness(setup, sandboxes, setup.library, servers, bank, transcriber)


@asynccontextmanager
async def running(job: Coroutine[None, None, None]) -> AsyncIterator[asyncio.Task[None]]:
    """Run a job beside the block. At the end it is cancelled and waited for, so nested jobs stop in order."""
    task = asyncio.create_task(job)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
