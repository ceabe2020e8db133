"""Signs of life, the card, and streamed answers."""

import asyncio

import pytest

from tests.core.bot import Bot, held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn
from tests.outcomes import answers
from tests.platforms import only

pytestmark = pytest.mark.usefixtures("quick_progress")

PLAN = [
    {"content": "Fetch https://example.com/?secret=1 for @everyone <!channel>", "status": "completed"},
    {"content": "Write the report", "status": "in_progress"},
]


async def test_a_sign_of_life_comes_even_while_the_request_waits_its_turn_and_goes_at_the_end(
    emulator, model, tmp_path
):
    model.script = held(gate := asyncio.Event(), echo)
    async with Bot(emulator, model, tmp_path).serving(HARTLINE_MAX_RUNS="1") as bot:
        chats = [await bot.chat.mention("first"), await bot.chat.direct("second")]
        await until(lambda: {sign.chat for sign in bot.chat.signs} == set(chats), what=lambda: bot.chat.signs)
        assert len(model.requests) <= 1
        gate.set()
        for chat in chats:
            await bot.answers(chat)
        await until(lambda: not any(sign.lasting for sign in bot.chat.signs))


async def test_a_sign_that_is_refused_costs_nothing_else(any_bot):
    any_bot.chat.inject("signal", "forbidden", times=100)
    assert await any_bot.ask("hello") == "You said: hello"


async def test_one_card_shows_the_plan_the_step_and_a_stop_button_and_ends_as_one_line(any_bot):
    bot, gate = any_bot, asyncio.Event()
    ticked = call("write_todos", todos=[{**todo, "status": "completed"} for todo in PLAN])
    write = call("write_file", path="report.txt", content="42")
    bot.model.script = in_turn(call("write_todos", todos=PLAN), write, held(gate, lambda _: ticked), "Done")
    chat = await bot.chat.mention("take your time")
    [card] = await until(lambda: bot.cards(chat))
    await until(lambda: "Writing report.txt" in card.text)
    headline, fetched, writing, _ = card.text.splitlines()
    assert headline.endswith(" s")
    assert (fetched[:7], writing) == ("✓ Fetch", "▸ Write the report")
    assert card.buttons == ["Stop"]
    gate.set()
    await bot.answers(chat)
    await bot.settled()
    assert bot.cards(chat) == [card]
    assert card.text.startswith("✅ Done in")
    assert card.text.endswith("1 step")
    assert (card.buttons, card.pings, card.previews, bot.chat.rate_limited) == ([], [], [], [])


async def test_a_card_ends_as_a_failure_when_the_run_fails(any_bot):
    bot, gate = any_bot, asyncio.Event()
    bot.model.script = held(gate, lambda _: Failure(401))
    chat = await bot.chat.mention("hello")
    [card] = await until(lambda: bot.cards(chat))
    gate.set()
    assert "refused my key" in await bot.answer(chat)
    await until(lambda: card.text.startswith("⚠️ Failed after"))
    assert not card.buttons


async def streaming(bot, *pieces, **options):
    """Start an answer where the platform streams. It pauses after each piece, until the gate returned for it opens."""
    gates = [asyncio.Event() for _ in pieces]
    reply = Reply(pieces=[each for pair in zip(pieces, gates, strict=True) for each in pair], **options)
    bot.model.script = in_turn(reply, "The answer.")
    chat = await (bot.chat.direct if bot.chat.platform == "telegram" else bot.chat.mention)("write")
    await shown(bot, pieces[0].split()[0])
    return chat, gates


async def shown(bot, words):
    seen = lambda: [*bot.chat.streamed, *bot.chat.posts]  # noqa: E731
    await until(lambda: any(words in post.text for post in seen()), what=lambda: f"{words!r} in {seen()}")


async def finished(bot, chat, gates):
    for gate in gates:
        gate.set()
    await bot.settled()
    assert not [post for post in bot.chat.posts if post.streaming]
    assert not [post for post in [*bot.chat.streamed, *bot.chat.posts] if post.pings or post.previews]
    return [post.text for post in answers(bot.chat, chat)]


@only("slack", "telegram")
async def test_an_answer_is_shown_as_it_is_written_and_ends_as_one_message(any_bot):
    chat, gates = await streaming(any_bot, "First **part**.\n\nSec", "ond part.\n\nThe", " end.")
    assert "Sec" not in str(any_bot.chat.streamed)
    gates[0].set()
    await shown(any_bot, "Second part.")
    assert await finished(any_bot, chat, gates) == ["First part.\n\nSecond part.\n\nThe end."]


@only("slack", "telegram")
async def test_a_stream_neither_pings_nor_unfurls_however_its_pieces_fall(any_bot):
    user = any_bot.chat.user
    pieces = ["Look here.\n\n<!chan", f"nel> <@{user}> @everyone https://exam", "ple.com/?secret=1 there.\n\nBye"]
    chat, gates = await streaming(any_bot, *pieces)
    for gate in gates[:2]:
        gate.set()
    await shown(any_bot, "there.")
    [text] = await finished(any_bot, chat, gates)
    assert "https://example.com/?secret=1" in text


@only("slack")
async def test_a_stream_goes_on_after_it_expires(any_bot):
    chat, gates = await streaming(any_bot, "First part.\n\n", "Second part.\n\n", "The end.")
    any_bot.chat.expire_streams()
    gates[0].set()
    await shown(any_bot, "Second part.")
    assert await finished(any_bot, chat, gates) == ["First part.\n\nSecond part.\n\nThe end."]


@only("slack", "telegram")
async def test_a_streamed_answer_that_outgrows_one_message_arrives_whole(any_bot):
    words = [f"w{number}" for number in range(1500)]
    chat, gates = await streaming(any_bot, "Start.\n\n", " ".join(words))
    assert " ".join(await finished(any_bot, chat, gates)).split() == ["Start.", *words]


@only("slack", "telegram")
async def test_words_before_a_tool_call_do_not_stay_as_an_answer(any_bot):
    calls = (("write_file", {"path": "a", "content": "a"}),)
    chat, gates = await streaming(any_bot, "Let me think about this.\n\n", calls=calls)
    assert await finished(any_bot, chat, gates) == ["The answer."]


@only("slack", "telegram")
async def test_a_stopped_stream_leaves_no_half_answer(any_bot):
    chat, _ = await streaming(any_bot, "Half an answer.\n\n")
    await any_bot.chat.follow_up(chat, "stop")
    assert await finished(any_bot, chat, []) == ["Stopped."]


@only("slack", "telegram")
@pytest.mark.parametrize("fault", ["forbidden", "drop"])
async def test_a_stream_that_fails_costs_only_the_stream(any_bot, fault):
    bot, gate = any_bot, asyncio.Event()
    fault = bot.chat.inject("stream", fault)
    bot.model.script = in_turn(Reply(pieces=["First part.\n\n", gate, "The end."]))
    chat = await (bot.chat.direct if bot.chat.platform == "telegram" else bot.chat.mention)("write")
    await until(lambda: fault.hits)
    assert await finished(bot, chat, [gate]) == ["First part.\n\nThe end."]


@only("slack")
@pytest.mark.parametrize("refused", ["stream", "edit"])
async def test_a_long_pause_for_streams_or_edits_does_not_keep_the_answer_back(any_bot, refused):
    bot, first, second = any_bot, asyncio.Event(), asyncio.Event()
    fault = bot.chat.inject(refused, "rate_limit", seconds=600)
    write = held(first, lambda _: call("write_file", path="a", content="a"))
    bot.model.script = in_turn(write, Reply(pieces=["First part.\n\n" * (refused == "stream"), second, "The end."]))
    chat = await bot.chat.mention("write")
    await until(lambda: bot.cards(chat))
    first.set()
    await bot.until_sql("SELECT 1 FROM outbox WHERE error IS NOT NULL")
    second.set()
    await bot.says(chat, "The end.")
    assert fault.hits == 1


@only("slack")
async def test_a_stream_that_a_restart_cut_short_is_replaced_by_the_answer(emulator, model, tmp_path):
    async with Bot(emulator, model, tmp_path).serving() as bot:
        chat, _ = await streaming(bot, "Half an answer.\n\n")
        model.script = in_turn("All of it.")
    async with bot.serving():
        assert await finished(bot, chat, []) == ["All of it."]
