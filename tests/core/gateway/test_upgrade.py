"""Work that the first schema stored is carried on."""

import time

import pytest
from alembic import command
from sqlalchemy import MetaData, insert

from storage.migrations import configuration
from tests.emulators.base import until
from tests.sql import connection


@pytest.mark.unmigrated
async def test_a_history_a_waiting_message_and_unsent_parts_survive_the_upgrade(stopped_bot):
    bot, now = stopped_bot, time.time()
    chat = await bot.chat.direct("live")
    account = bot.chat.env["TELEGRAM_BOT_TOKEN"].partition(":")[0]
    where, who = {"platform": "telegram", "account": account}, {"principal": f"telegram:{bot.chat.user}"}
    said = {"name": "Analyst", "text": "waiting", "attachments": []}
    unsent = {"conversation_id": 9, "run_id": 9, "reply_to": "", "state": "pending", "created_at": now}
    unsent |= dict.fromkeys(("revision", "fence", "failures", "doubts", "not_before"), 0)
    unsent |= dict.fromkeys(("unsure", "repeat", "plain"), False)
    run = {"id": 9, "thread_id": "t", "conversation_id": 9, "reply_to": "", "state": "done", "finished_at": now}
    rows = {
        "threads": [{"id": "t", "created_at": now}],
        "conversations": [{"id": 9, **where, "channel": chat.channel, "thread": "", "thread_id": "t", "active_at": 1}],
        "runs": [{**run, **who, "fence": 2, "crashes": 0, "worked": 1, "created_at": now}],
        "transcript": [
            {"run_id": 9, "step": step, "message": {"role": role, "content": content}, "created_at": now}
            for step, (role, content) in enumerate([("user", "[then] Analyst:\nold"), ("assistant", "Old answer")])
        ],
        "inbox": [
            {**where, **who, "key": "k", "conversation_id": 9, "message_id": "", "state": "pending", "payload": said}
            | {"sent_at": now - 9, "received_at": now}
        ],
        "outbox": [
            {
                **unsent,
                "key": "a",
                "kind": "card",
                "payload": {"status": "done", "seconds": 4, "steps": [], "count": 0},
            },
            {**unsent, "key": "b", "kind": "text", "payload": {"body": "Old answer", "plain": "Old answer"}},
        ],
    }

    def fill(sql):
        command.upgrade(configuration(sql), "0001")
        (first := MetaData()).reflect(sql)
        for table, values in rows.items():
            sql.execute(insert(first.tables[table]), values)

    async with connection(bot.database_url, bot.home) as sql:
        await sql.run_sync(fill)
    async with bot.serving():
        assert await bot.answer(chat) == "Old answer"
        await until(lambda: bot.model.requests and "live" in bot.model.requests[-1].said)
        await bot.settled()
    assert bot.model.requests[-1].said == ["old", "waiting", "live"]
    assert not await bot.sql("SELECT error FROM outbox WHERE error IS NOT NULL")
