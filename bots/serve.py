"""`hartline serve`: every platform that has a token, on one loop."""

import asyncio
import signal
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

import structlog
from filelock import FileLock, Timeout
from rich.console import Console

from adapters.terminal.adapter import TerminalAdapter
from adapters.terminal.screen import Screen
from bots.console.inviting import invitation
from bots.current import Setup
from bots.home import server_lock
from bots.http.chats import Chats
from bots.http.server import listening
from bots.platforms import PLATFORMS
from bots.problem import Problem
from bots.settings import Configuration, check_dangers
from bots.tracing import traced
from bots.wiring import open_agent, open_gateway, running
from core.adapter import Adapter
from core.agent.context import Agent
from core.gateway.gateway import Gateway
from storage.database import Clock

log = structlog.get_logger()

HOW_TO_CONNECT = "To use Hartline from Slack, Discord or Telegram, run `hartline setup`, or `make setup` in a clone."


def serve(config: Configuration) -> None:
    # The wait covers a terminal that is checking whether there is a server.
    lock = FileLock(server_lock(config), timeout=2)
    try:
        lock.acquire()
    except Timeout:
        raise Problem(
            f"Another Hartline server is using {config.home}. Stop it, or set another HARTLINE_HOME."
        ) from None
    try:
        with traced(config.home):
            asyncio.run(_serve_until_signalled(config))
    finally:
        lock.release()


async def _serve_until_signalled(config: Configuration) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await serve_until(config, stopping)


async def serve_until(config: Configuration, stopping: asyncio.Event, clock: Clock = time.time) -> None:
    check_dangers(config)
    log.info("Hartline is starting", data=str(config.home))
    for fault in config.platform_faults:
        log.error(fault)
    if not config.has_token:
        log.warning(f"No platform is on, so only the console, the API and the terminal are served.\n{HOW_TO_CONNECT}")
    adapters = [platform.adapter(settings) for platform, settings in config.platforms.items()]
    console, setup = Console(stderr=True), Setup(config)
    agent: asyncio.Future[Agent] = asyncio.Future()

    async def prepare(gateway: Gateway) -> None:
        async with open_agent(setup, gateway.bank, console, log.info) as ready:
            agent.set_result(ready)
            gateway.vitals.is_agent_ready = True
            if setup.http_port:
                log.info(await invitation(setup, gateway.database))
            log.info("Ready", model=config.settings.default_model or config.settings.starter_model)
            await asyncio.Event().wait()

    async with open_gateway(setup, clock) as gateway, AsyncExitStack() as stack:
        for each in (each for each in PLATFORMS if config.sources.get(each.token_variable)):
            gateway.vitals.connections[each.name] = "connecting" if each in config.platforms else "misconfigured"
        await stack.enter_async_context(listening(setup, gateway, chats := Chats(gateway)))
        delivered: list[Adapter] = [*adapters, chats.adapter]
        served: list[Adapter] = [*delivered, TerminalAdapter(Screen(console, console, Path()), gateway.blobs.path)]
        # They stop in the reverse order: runs first, and the connections only after the last send.
        jobs = [
            await stack.enter_async_context(running(job))
            for job in (
                _listen(gateway, adapters, config.has_token),
                setup.watch(),
                prepare(gateway),
                gateway.deliver(delivered),
                gateway.work(served, lambda: asyncio.shield(agent), setup.capacity),
                gateway.keep_schedules(served),
                gateway.keep_policy(served),
                gateway.keep_learning(served),
                gateway.bank.keep(),
                _wait(stopping),
            )
        ]
        await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        log.info("Stopping")


async def _listen(gateway: Gateway, adapters: Sequence[Adapter], has_token: bool) -> None:
    async with asyncio.TaskGroup() as group:
        for adapter in adapters:
            group.create_task(gateway.intake(adapter).listen())
    if has_token:
        raise Problem("No platform could be connected. The lines above say why.")
    await asyncio.Event().wait()


async def _wait(event: asyncio.Event) -> None:
    await event.wait()
