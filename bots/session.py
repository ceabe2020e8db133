"""One terminal's conversation with the gateway. A server on the same data folder does the work, if there is one."""

import asyncio
import hashlib
import secrets
import signal
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console

from adapters.terminal.adapter import PLATFORM, TerminalAdapter, clicked, typed
from adapters.terminal.screen import Screen, Shown
from bots.current import Setup
from bots.home import worker_lock
from bots.problem import Problem
from bots.settings import Configuration
from bots.wiring import open_agent, open_gateway, running
from core.agent.context import Agent
from core.gateway.gateway import Gateway
from core.gateway.leases import is_held
from core.messages import Attachment, Conversation
from core.wording import size
from storage.blobs import TooLarge
from storage.records import Ending

POLL_SECONDS = 0.1


class Session:
    def __init__(self, setup: Setup, gateway: Gateway, screen: Screen, console: Console) -> None:
        self.screen = screen
        self.jobs = AsyncExitStack()
        self._setup = setup
        self._config = setup.config
        self._gateway = gateway
        self._console = console
        self._adapter = TerminalAdapter(screen, gateway.blobs.path)
        self._conversation = Conversation(PLATFORM, "", "")
        self._tasks: list[asyncio.Task[None]] = []
        self._works_itself = False

    async def attach(self, path: Path) -> Attachment:
        """Keep a copy of the file, so that the request is whole even if the original changes."""
        limit = self._adapter.limits.download_bytes
        try:
            if path.stat().st_size > limit:
                raise TooLarge
            with path.open("rb") as file:
                blob = await asyncio.to_thread(self._gateway.blobs.put, file, limit)
        except TooLarge:
            raise Problem(f"{path} is larger than the limit of {size(limit)}.") from None
        except OSError as error:
            raise Problem(f"{path} cannot be attached: {error.strerror}.") from None
        return Attachment(path.name, blob.digest, blob.size)

    async def join(self, *identity: str) -> bool:
        """Open a conversation, or take over the one that a killed command with the same identity left unfinished."""
        channel = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        unfinished = await self._gateway.unsettled(PLATFORM, channel)
        candidates = [*unfinished, Conversation(PLATFORM, secrets.token_hex(8), channel)]
        self._conversation = next(each for each in candidates if self._occupy(each))
        delivery = self._gateway.deliver([self._adapter], account=self._conversation.account, poll=POLL_SECONDS)
        self._tasks.append(await self.jobs.enter_async_context(running(delivery)))
        return self._conversation in unfinished

    def _occupy(self, conversation: Conversation) -> bool:
        path = self._config.home / "terminals" / conversation.account
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(path, timeout=0))
            except Timeout:
                return False
            held.callback(path.unlink, missing_ok=True)
            self.jobs.push(held.pop_all())
        return True

    async def submit(self, text: str, attachments: Sequence[Attachment]) -> None:
        self.screen.shown = Shown(requests=self.screen.shown.requests)
        await self._gateway.intake(self._adapter).accept(typed(self._conversation, text, attachments))

    async def decide(self, word: str) -> str | None:
        """Decide the newest request for approval that this terminal has shown. None if the word is no decision."""
        shown = self.screen.shown
        if not (shown.requests and (action := shown.requests[-1].actions.get(word.lower()))):
            return None
        self.screen.shown = Shown(requests=shown.requests[:-1])
        return await self._gateway.intake(self._adapter).click(clicked(action))

    async def settle(self) -> Ending:
        """Wait until everything that is owed has been shown. Ctrl-C stops the run."""
        waiting, loop = asyncio.create_task(self._wait(working=True)), asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, waiting.cancel)
        try:
            await asyncio.wait([waiting])
        finally:
            loop.remove_signal_handler(signal.SIGINT)
        if not waiting.cancelled() and not waiting.exception():
            return await self._gateway.last_ending(self._conversation) or "done"
        await self._gateway.stop(self._conversation)
        if not waiting.cancelled():
            waiting.result()
        await self._wait(working=False)
        if not self.screen.shown.steps:
            self._console.print("Stopped.", style="dim")
        return "stopped"

    async def _wait(self, *, working: bool) -> None:
        with ExitStack() as spinner:
            status, since = self._console.status("Working…"), time.monotonic()
            spinner.callback(status.stop)
            while self._conversation in await self._gateway.unsettled(PLATFORM, self._conversation.channel):
                if working and await self._needs_a_worker():
                    status.stop()
                    await self._start_working()
                    since = time.monotonic()
                if self._console.is_terminal:
                    status.update(f"Working… {time.monotonic() - since:.0f} s")
                    status.start()
                for task in (await asyncio.wait(self._tasks, timeout=POLL_SECONDS, return_when="FIRST_COMPLETED"))[0]:
                    task.result()

    async def _needs_a_worker(self) -> bool:
        """A command's reply only has to be shown."""
        if self._works_itself or is_held(worker_lock(self._config)):
            return False
        return await self._gateway.is_busy(self._conversation)

    async def _start_working(self) -> None:
        def say(line: str) -> None:
            self._console.print(line, style="dim", markup=False, highlight=False)

        agent = await self.jobs.enter_async_context(open_agent(self._setup, self._gateway.bank, self._console, say))

        async def ready() -> Agent:
            return agent

        work = self._gateway.work([self._adapter], ready, lambda: 1, account=self._conversation.account, grace=0)
        self._tasks.append(await self.jobs.enter_async_context(running(work)))
        self._tasks.append(await self.jobs.enter_async_context(running(self._gateway.bank.keep(unasked=False))))
        self._works_itself = True


@asynccontextmanager
async def open_session(config: Configuration, screen: Screen, console: Console) -> AsyncIterator[Session]:
    async with open_gateway(setup := Setup(config)) as gateway:
        session = Session(setup, gateway, screen, console)
        async with session.jobs:
            yield session
