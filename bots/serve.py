"""`hartline serve`: every platform that has a token, and each role that is asked for, on one loop."""

import asyncio
import signal
import time
from collections.abc import Coroutine, Iterator, Sequence, Set
from contextlib import AsyncExitStack
from pathlib import Path

import structlog
from rich.console import Console

from adapters.terminal.adapter import TerminalAdapter
from adapters.terminal.screen import Screen
from bots import membership
from bots.console.inviting import invitation
from bots.current import Setup
from bots.http.chats import Chats
from bots.http.server import listening
from bots.platforms import PLATFORMS
from bots.problem import Problem
from bots.roles import EVERY_ROLE, Role
from bots.settings import Configuration, check_dangers
from bots.tracing import traced
from bots.wiring import open_agent, open_gateway, open_tools, running
from core.adapter import Adapter
from core.agent.context import Agent
from core.gateway.gateway import Gateway
from storage.database import Clock

log = structlog.get_logger()

HOW_TO_CONNECT = "To use Hartline from Slack, Discord or Telegram, run `hartline setup`, or `make setup` in a clone."


def serve(config: Configuration, roles: Set[Role] = EVERY_ROLE) -> None:
    with membership.admitted(config, roles), traced(config.home):
        asyncio.run(_serve_until_signalled(config, roles))


async def _serve_until_signalled(config: Configuration, roles: Set[Role]) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await serve_until(config, stopping, roles=roles)


async def serve_until(
    config: Configuration, stopping: asyncio.Event, clock: Clock = time.time, roles: Set[Role] = EVERY_ROLE
) -> None:
    check_dangers(config)
    log.info("Hartline is starting", data=str(config.home), roles=" ".join(sorted(roles)))
    for fault in config.platform_faults:
        log.error(fault)
    if not config.has_token:
        log.warning(f"No platform is on, so only the console, the API and the terminal are served.\n{HOW_TO_CONNECT}")
    adapters = [platform.adapter(settings) for platform, settings in config.platforms.items()]
    async with open_gateway(setup := Setup(config), clock) as gateway, AsyncExitStack() as stack:
        if gateway.database.file and (lacking := ", ".join(sorted(EVERY_ROLE - roles))):
            log.warning(f"Nothing will do the work of these roles: {lacking}. {membership.ONE_EACH}")
        for each in (each for each in PLATFORMS if config.sources.get(each.token_variable)):
            gateway.vitals.connections[each.name] = "connecting" if each in config.platforms else "misconfigured"
        await stack.enter_async_context(membership.among_replicas(setup, gateway, roles))
        await stack.enter_async_context(listening(setup, gateway, chats := Chats(gateway), roles))
        jobs = [await stack.enter_async_context(running(job)) for job in _jobs(setup, gateway, adapters, chats, roles)]
        jobs.append(await stack.enter_async_context(running(_wait(stopping))))
        await asyncio.wait(jobs, return_when=asyncio.FIRST_COMPLETED)
        gateway.vitals.is_stopping = True
        log.info("Stopping")


def _jobs(
    setup: Setup, gateway: Gateway, adapters: Sequence[Adapter], chats: Chats, roles: Set[Role]
) -> Iterator[Coroutine[None, None, None]]:
    """They stop in the reverse order: runs first, and the connections only after the last send."""
    console, agent = Console(stderr=True), asyncio.Future[Agent]()
    served = [*adapters, chats.adapter, TerminalAdapter(Screen(console, console, Path()), gateway.blobs.path)]
    yield _listen(gateway, adapters, setup.config.has_token, Role.INGRESS in roles)
    yield setup.watch()
    yield _prepare(setup, gateway, console, roles, agent)
    if not gateway.database.file:
        yield membership.place_sandboxes(setup, gateway, roles)
    if delivered := [*adapters] * (Role.INGRESS in roles) + [chats.adapter] * (Role.WEB in roles):
        yield gateway.deliver(delivered)
    yield gateway.keep_record()
    if Role.WORKER in roles:
        yield _work(setup, gateway, served, agent, is_early=roles == EVERY_ROLE)
        yield gateway.keep_learning(served)
    if Role.SCHEDULER in roles:
        yield gateway.keep_schedules(served)
        yield gateway.keep_policy(served)
    yield gateway.bank.keep(unasked=Role.WORKER in roles)


async def _prepare(
    setup: Setup, gateway: Gateway, console: Console, roles: Set[Role], agent: asyncio.Future[Agent]
) -> None:
    settings = setup.config.settings
    async with AsyncExitStack() as stack:
        if Role.WORKER in roles:
            agent.set_result(await stack.enter_async_context(open_agent(setup, gateway.bank, console, log.info)))
        elif Role.WEB in roles:
            # It reads uploaded documents and opens editors in sandboxes, and shows the tools of MCP servers.
            await stack.enter_async_context(open_tools(setup, log.info))
        gateway.vitals.is_agent_ready = True
        # JSON goes to a collector, whose readers are not all admins.
        if setup.http_port and settings.log_format == "text":
            log.info(await invitation(setup, gateway.database))
        log.info("Ready", model=settings.default_model or settings.starter_model)
        await asyncio.Event().wait()


async def _work(
    setup: Setup, gateway: Gateway, served: Sequence[Adapter], agent: asyncio.Future[Agent], *, is_early: bool
) -> None:
    """A whole server takes runs while it starts, which shows their cards. An added worker would only hold them up."""
    if not is_early:
        await asyncio.shield(agent)
    await gateway.work(served, lambda: asyncio.shield(agent), setup.capacity)


async def _listen(gateway: Gateway, adapters: Sequence[Adapter], has_token: bool, receives: bool) -> None:
    """Every role signs in: a run fetches files, a schedule writes to its owner, and a link asks who is in a channel."""
    async with asyncio.TaskGroup() as group:
        for adapter in adapters:
            group.create_task(gateway.intake(adapter).listen(receives))
    if has_token:
        raise Problem("No platform could be connected. The lines above say why.")
    await asyncio.Event().wait()


async def _wait(event: asyncio.Event) -> None:
    await event.wait()
