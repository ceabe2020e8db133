"""Filling in what the packages below need: the database, the gateway and the agent."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from pydantic import HttpUrl, SecretStr
from rich.console import Console

import skills
from adapters.terminal.adapter import PLATFORM as TERMINAL
from bots.problem import Problem
from bots.settings import Configuration
from core.agent.context import Agent
from core.attachments import whisper
from core.attachments.speech import Transcriber
from core.gateway.gateway import Gateway
from core.messages import literal
from core.models.settings import ModelSettings
from core.policy.access import EVERYONE, Access
from sandbox.pool import Sandboxes, open_sandboxes
from storage.database import open_database
from storage.records import StorageUnavailable

STARTER_NOTICE = (
    "No HARTLINE_MODEL is set, so Hartline is using its starter model. That one is small and slow, and often wrong: "
    "it is for trying things out. For real work, name a stronger one in .env: HARTLINE_MODEL=openai/NAME with "
    "HARTLINE_MODEL_API_KEY=..., or HARTLINE_MODEL=ollama_chat/NAME."
)
STARTER_RUNS = 2
"""The starter answers one request at a time, and a run's time limit should not be spent waiting for others."""


def server_lock(config: Configuration) -> Path:
    """Held by the server of this data folder and database. One with another database could not hear us."""
    url = config.settings.database_url
    suffix = f"-{hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:8]}" if url else ""
    return config.home / f"server{suffix}.lock"


def capacity(config: Configuration) -> int:
    return config.settings.max_runs if config.settings.model else min(config.settings.max_runs, STARTER_RUNS)


def make_home(config: Configuration) -> None:
    try:
        config.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        server_lock(config).touch()
    except OSError as error:
        raise Problem(f"The data folder {config.home} cannot be used: {error.strerror}. Set HARTLINE_HOME.") from None


@asynccontextmanager
async def open_gateway(config: Configuration) -> AsyncIterator[Gateway]:
    url = config.settings.database_url
    # Whoever can open the data folder is the operator.
    access = Access({**config.allowed, TERMINAL: frozenset([EVERYONE])}, config.settings.max_bot_turns)
    folders = Sandboxes(config.settings, config.home.resolve()).folders
    try:
        async with open_database(url.get_secret_value() if url else None, config.home) as database:
            gateway = Gateway(database, config.home, access, folders, _about_the_model(config))
            async with gateway.alive():
                yield gateway
    except StorageUnavailable as error:
        which = "at HARTLINE_DATABASE_URL" if url else f"in {config.home}"
        raise Problem(f"The database {which} cannot be used: {error}") from None


def _about_the_model(config: Configuration) -> str:
    if config.settings.model:
        return literal(f"I answer with {config.settings.model}.")
    return literal(f"I answer with the starter model, {config.settings.starter_model}. It is small, and often wrong.")


@asynccontextmanager
async def open_agent(config: Configuration, console: Console, say: Callable[[str], None]) -> AsyncIterator[Agent]:
    """Everything that is slow to start: the sandbox's toolbox, the starter model, and the model library."""
    settings = config.settings
    async with AsyncExitStack() as stack:
        if not settings.model:
            say(STARTER_NOTICE)
        sandboxes = await open_sandboxes(
            settings, home=config.home, cache=config.cache, skills=skills.BUILTIN, report=say
        )
        stack.push_async_callback(sandboxes.close)
        say(f"Commands run in a {sandboxes.backend} sandbox." if sandboxes.backend else sandboxes.advice)
        if settings.whisper_model and not whisper.installed():
            say(f"Voice notes cannot be transcribed: {whisper.MISSING_EXTRA}.")
        model = settings if settings.model else await stack.enter_async_context(_starter(config, console))
        yield await asyncio.to_thread(_lead_agent, model, config, sandboxes)


@asynccontextmanager
async def _starter(config: Configuration, console: Console) -> AsyncIterator[ModelSettings]:
    from bots.starter.launch import StarterUnavailable, starter_model

    try:
        async with starter_model(config.settings, config.cache, console) as endpoint:
            yield ModelSettings(
                model=endpoint.model,
                model_base_url=HttpUrl(endpoint.base_url),
                model_api_key=SecretStr(endpoint.api_key),
                model_context_tokens=endpoint.context_tokens,
                model_vision=False,
                model_timeout_seconds=config.settings.model_timeout_seconds,
            )
    except StarterUnavailable as error:
        raise Problem(str(error)) from None


def _lead_agent(model: ModelSettings, config: Configuration, sandboxes: Sandboxes) -> Agent:
    # These imports take seconds, so they happen in a thread, while messages are already being accepted.
    from core.agent.graph import LeadAgent
    from core.attachments.hosted_speech import HostedTranscriber

    settings = config.settings
    transcriber: Transcriber | None = None
    if settings.transcription_model:
        transcriber = HostedTranscriber(settings)
    elif settings.whisper_model:
        transcriber = whisper.LocalTranscriber(settings.whisper_model, config.cache)
    return LeadAgent(model, settings, sandboxes, transcriber)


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
