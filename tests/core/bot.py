"""The whole server in this process, between a platform's emulator and the scripted model."""

import asyncio
import time
from contextlib import asynccontextmanager

import openai.resources  # noqa: F401  # Or the first run would take long enough to get a card.
from sqlalchemy import text

import core.agent.lead  # noqa: F401  # Or the first test would wait for it, on a busy machine past its limit.
from bots.home import make_home
from bots.serve import serve_until
from bots.settings import load
from tests.databases import migrated_file
from tests.emulators.base import until
from tests.outcomes import answers, is_card
from tests.sql import connection


class Bot:
    def __init__(self, emulator, model, home, database_url=""):
        self.chat, self.model, self.home, self.database_url = emulator, model, home, database_url
        self.env = {"HARTLINE_HOME": str(home), "HARTLINE_DATABASE_URL": database_url, "HARTLINE_SANDBOX": "none"}
        self.env |= {"HARTLINE_PORT": "0", "HARTLINE_EMBEDDING_MODEL": "none"} | emulator.env | model.env
        self.clock = time.time

    @asynccontextmanager
    async def serving(self, **env):
        config, stopping = load(self.env | env, self.home), asyncio.Event()
        make_home(config)
        if not (self.database_url or (database := self.home / "hartline.db").exists()):
            database.write_bytes(await migrated_file())
        self.config = config
        server = asyncio.create_task(serve_until(config, stopping, self.clock))
        try:
            await until(lambda: self.chat.connections or server.done())
            yield self
        finally:
            stopping.set()
            await server
            await until(lambda: not self.chat.connections)

    async def answers(self, chat, count=1):
        """Wait for that many messages in the chat, cards aside, and return them all."""
        await until(
            lambda: len(answers(self.chat, chat)) >= count, what=lambda: f"{count} in {chat}: {self.chat.posts}"
        )
        return answers(self.chat, chat)

    async def answer(self, chat, number=1):
        return (await self.answers(chat, number))[number - 1].text

    async def ask(self, words, **options):
        return await self.answer(await self.chat.mention(words, **options))

    async def says(self, chat, words):
        found = lambda: [post for post in answers(self.chat, chat) if words in post.text]  # noqa: E731
        return (await until(found, what=lambda: f"{words!r} in {chat}: {self.chat.posts}"))[0]

    async def open_thread(self):
        chat = await self.chat.mention("hello")
        await self.answers(chat)
        await self.settled()
        return chat

    async def among_themselves(self, chat, words, **options):
        """Say something in the thread, and wait until it is overheard."""
        await self.chat.follow_up(chat, words, **options)
        await self.until_sql(
            f"SELECT 1 FROM inbox WHERE state = 'overheard' AND CAST(payload AS TEXT) LIKE '%{words[-7:]}%'"
        )

    def cards(self, chat):
        return [post for post in self.chat.posts_in(chat) if is_card(post)]

    async def sql(self, statement):
        async with connection(self.database_url, self.home) as sql:
            result = await sql.execute(text(statement))
            return [tuple(row) for row in result] if result.returns_rows else None

    async def until_sql(self, statement):
        async with connection(self.database_url, self.home) as sql:
            # Neither database holds a snapshot between these reads.
            for _ in range(600):
                if rows := [tuple(row) for row in await sql.execute(text(statement))]:
                    # Slack shows a file a moment after it has told the server that it took it.
                    await until(lambda: not self.chat.unshown)
                    return rows
                await asyncio.sleep(0.05)
        raise AssertionError(f"Timed out waiting for a row from: {statement}")

    async def accepted(self, count):
        await self.until_sql(f"SELECT count(*) FROM inbox HAVING count(*) >= {count}")

    async def settled(self):
        """Wait until nothing is owed, so that a test can say what did not happen."""
        await self.until_sql(
            "SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM inbox WHERE state = 'pending' UNION ALL "
            "SELECT 1 FROM runs WHERE finished_at IS NULL UNION ALL "
            "SELECT 1 FROM outbox WHERE state IN ('pending', 'sending'))"
        )


def held(gate, script):
    """A script that answers only once the gate is open."""

    async def wait_then_answer(request):
        await gate.wait()
        return script(request)

    return wait_then_answer
