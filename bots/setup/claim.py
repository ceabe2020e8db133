"""Waiting for the message with the code.

It comes in by the door that all messages use. So whatever else is written meanwhile is stored or refused just as a
server would do, and is answered once one runs.
"""

import asyncio
from contextlib import AsyncExitStack

from bots.current import Setup
from bots.database import open_storage
from bots.home import is_served, make_home
from bots.http import server
from bots.http.chats import Chats
from bots.platforms import Platform
from bots.problem import Problem
from bots.roles import Role
from bots.settings import Configuration
from bots.setup.dialogue import Dialogue
from bots.wiring import open_gateway, running
from core.adapter import Adapter, has_webhook
from core.checkup import Bot
from core.messages import Sender
from core.policy import claiming
from core.wording import duration
from storage.database import Database

CONNECT_SECONDS = 60
LOOK_SECONDS = 0.2


async def await_claim(talk: Dialogue, config: Configuration, platform: Platform, bot: Bot, *, is_new: bool) -> Sender:
    make_home(config)
    async with open_storage(config) as database, AsyncExitStack() as stack:
        adapter = platform.adapter(config.platforms[platform])
        # A running server has the port, so only it can receive by HTTP.
        if is_served(config) and (not is_new or has_webhook(adapter)):
            talk.say("The running server listens for it. If that started before the token was set, restart it now.")
        else:
            await _listen(stack, config, adapter)
        async with database.write() as work:
            code = await claiming.offer(work, platform.name)
        try:
            talk.say(bot.how_to_send(code))
            talk.console.print(f"\n       {code}\n", style="bold")
            async with asyncio.timeout(claiming.SECONDS):
                return await _claimant(database, platform)
        except TimeoutError:
            raise Problem(f"The code did not come within {duration(claiming.SECONDS)}.") from None
        finally:
            async with database.write() as work:
                await claiming.withdraw(work, platform.name)


async def _listen(stack: AsyncExitStack, config: Configuration, adapter: Adapter) -> None:
    """Take messages and send replies, as a server does, but start no run."""
    gateway = await stack.enter_async_context(open_gateway(setup := Setup(config)))
    if has_webhook(adapter):
        await stack.enter_async_context(server.listening(setup, gateway, Chats(gateway), {Role.INGRESS}))
    intake = gateway.intake(adapter)
    listening = await stack.enter_async_context(running(intake.listen()))
    await stack.enter_async_context(running(gateway.deliver([adapter])))
    connected = await stack.enter_async_context(running(intake.first_connection()))
    await asyncio.wait([listening, connected], timeout=CONNECT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    if not connected.done():
        raise Problem(f"{adapter.platform.title()} could not be connected, so no code can be received.")


async def _claimant(database: Database, platform: Platform) -> Sender:
    while True:
        async with database.read() as work:
            sender = await claiming.claimant(work, platform.name)
        # Also after it has come, which gives the reply to it the time to set out.
        await asyncio.sleep(LOOK_SECONDS)
        if sender:
            return sender
