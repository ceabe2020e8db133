import asyncio

from structlog.testing import capture_logs

from core.gateway.endings import MAX_CRASHES
from core.gateway.worker import SUSPECT_AFTER
from tests.bots.jobs import copy_the_words
from tests.core.bot import Bot, held
from tests.databases import empty_database
from tests.emulators.base import until
from tests.emulators.model import call, echo, in_turn
from tests.outcomes import answers


async def interrupted(bot, script):
    """Leave a run unfinished by stopping the server while the model thinks."""
    bot.model.script = script
    async with bot.serving():
        chat = await bot.chat.mention("hello")
        await until(lambda: bot.cards(chat))
    return chat


async def test_a_stop_in_good_order_hands_the_run_and_its_card_to_the_next_process(stopped_bot):
    bot, gate = stopped_bot, asyncio.Event()
    write = call("write_file", path="a.txt", content="a")
    chat = await interrupted(bot, in_turn(write, held(gate, echo)))
    assert await bot.sql("SELECT state, crashes FROM runs") == [("queued", 0)]
    gate.set()
    async with bot.serving():
        assert await bot.answer(chat) == "You said: hello"
        await bot.settled()
    assert [len(request.results) for request in bot.model.requests] == [0, 1, 1]
    [card] = bot.cards(chat)
    assert card.text.endswith("1 step")


async def test_a_run_that_keeps_crashing_is_failed_visibly_and_the_thread_goes_on(stopped_bot):
    bot = stopped_bot
    chat = await interrupted(bot, held(asyncio.Event(), echo))
    await bot.sql(f"UPDATE runs SET crashes = {MAX_CRASHES}")
    bot.model.script = echo
    async with bot.serving():
        assert f"interrupted {MAX_CRASHES} times" in await bot.answer(chat)
        await bot.settled()
        await bot.chat.follow_up(chat, "again")
        assert await bot.answer(chat, 2) == "You said: again"
    assert bot.cards(chat)[0].text.startswith("⚠️ Failed")


async def test_a_recorded_final_text_is_sent_without_asking_the_model_again(stopped_bot):
    bot = stopped_bot
    async with bot.serving():
        chat = await bot.chat.mention("hello")
        await bot.answers(chat)
        await bot.settled()
    # The state that a kill leaves between the model's last reply and the transaction that ends the run.
    bot.chat.posts.clear()
    await bot.sql("DELETE FROM outbox")
    await bot.sql("UPDATE runs SET state = 'running', owner = 'gone', lease_until = 0, finished_at = NULL")
    async with bot.serving():
        assert await bot.answer(chat) == "You said: hello"
    assert len(bot.model.requests) == 1


async def test_a_worker_that_lost_its_lease_writes_nothing(bot):
    gates = [asyncio.Event(), asyncio.Event()]
    bot.model.script = lambda request: held(gates[0], lambda _: "stale")(request)
    chat = await bot.chat.mention("hello")
    await until(lambda: bot.model.requests)
    await bot.sql("UPDATE runs SET fence = fence + 1")
    bot.model.script = in_turn("fresh")
    gates[0].set()
    await bot.until_sql("UPDATE runs SET owner = 'other', lease_until = 0 RETURNING id")
    assert await bot.answer(chat) == "fresh"
    assert "stale" not in str(await bot.sql("SELECT message FROM transcript"))


async def test_work_goes_on_after_postgresql_drops_every_connection(telegram, model, tmp_path):
    gate = asyncio.Event()
    model.script = held(gate, echo)
    async with empty_database("postgresql") as url, Bot(telegram, model, tmp_path, url).serving() as bot:
        chat = await bot.chat.mention("before")
        await until(lambda: model.requests)
        assert await bot.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        gate.set()
        assert await bot.ask("after") == "You said: after"
        assert await bot.answer(chat) == "You said: before"


async def test_a_run_that_ends_during_a_stop_is_still_delivered(stopped_bot):
    bot, gate = stopped_bot, asyncio.Event()
    bot.model.script = held(gate, copy_the_words)
    async with bot.serving():
        chat = await bot.chat.mention("hello")
        await until(lambda: bot.model.requests)
        gate.set()
    assert [bool(post.files) for post in answers(bot.chat, chat)] == [False, True]


async def test_the_heartbeat_outlives_a_fault(bot):
    (unusable := bot.home / "processes" / "other.lock").mkdir()
    with capture_logs() as logs:
        await until(lambda: any("heartbeat failed" in line["event"] for line in logs))
    unusable.rmdir()
    (dead := bot.home / "processes" / "dead.lock").touch()
    await until(lambda: not dead.exists())


async def test_runs_suspected_of_crashing_go_one_at_a_time_until_each_gets_further(stopped_bot):
    bot, first_step, last_step = stopped_bot, asyncio.Event(), asyncio.Event()
    bot.model.script = in_turn(held(first_step, lambda _: call("read_file", path="a")), held(last_step, echo))
    async with bot.serving():
        await bot.chat.mention("one")
        await bot.chat.mention("two")
        await until(lambda: len(bot.model.requests) == 2)
    await bot.sql(f"UPDATE runs SET crashes = {SUSPECT_AFTER}")
    async with bot.serving():
        await bot.chat.mention("innocent")
        await until(lambda: len(bot.model.requests) == 4)
        assert await bot.sql("SELECT state FROM runs ORDER BY id") == [("running",), ("queued",), ("running",)]
        first_step.set()
        await until(lambda: sum(bool(request.results) for request in bot.model.requests) == 3)
        last_step.set()
