"""What a turn costs, in counts, which do not depend on the machine. docs/performance.md has the times."""

import asyncio
import json
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace

import pytest
from structlog.contextvars import get_contextvars

from adapters.telegram.adapter import TelegramAdapter
from tests.core.bot import Bot
from tests.emulators.model import call, in_turn
from tests.transactions import watched


@pytest.fixture
def counts(monkeypatch):
    """Of a run's transactions, and all that write. How often the loops look for work depends on timing."""
    monkeypatch.setattr(TelegramAdapter, "limits", replace(TelegramAdapter.limits, progress_after=3600))
    monkeypatch.setattr("core.gateway.previews.EVERY_SECONDS", 3600)
    counted = Counter()

    def count(statements):
        has_written = any(has_changed for _, has_changed in statements)
        is_upkeep = asyncio.current_task().get_name() in ("heartbeat", "seat") or "INTO servers" in str(statements)
        if not is_upkeep and (has_written or "run" in get_contextvars()):
            counted.update(queries=sum("clock_timestamp" not in sql for sql, _ in statements), commits=has_written)
        return nullcontext()

    with watched(count):
        yield counted


@pytest.mark.parametrize(
    ("steps", "commits", "queries"),
    [(0, 8, {"sqlite": 48, "postgresql": 51}), (1, 12, {"sqlite": 72, "postgresql": 77})],
    ids=["small talk", "one tool"],
)
async def test_a_turn_takes_no_more_queries_commits_and_model_calls_than_it_did(
    counts, bot, database_url, steps, commits, queries
):
    chat = await bot.chat.direct("hello")
    await bot.answers(chat)
    await bot.settled()
    bot.model.script = in_turn(*[call("write_todos", todos=[])] * steps, "Done.")
    counts.clear()

    await bot.chat.direct("go")
    await bot.answers(chat, 2)
    await bot.settled()

    assert counts == {"commits": commits, "queries": queries[database_url.partition(":")[0] or "sqlite"]}
    assert len(bot.model.requests) == 1 + steps + 1


async def test_the_prompt_and_the_tools_take_8_kb_with_a_sandbox_and_a_model_that_sees(
    emulator, model, tmp_path, bubblewrap
):
    async with Bot(emulator, model, tmp_path).serving(**bubblewrap, HARTLINE_MODEL_VISION="true") as bot:
        await bot.ask("hello")
    [request] = model.requests
    tools = json.dumps(request.body["tools"], separators=(",", ":"))
    assert {"bash", "view_image"} < {*request.tools}
    assert len(f"{request.messages[0]['content']}{tools}".encode()) <= 8000
