"""Staying within the window, through the whole server."""

import asyncio
import re

import pytest

from tests.core.agent.scripts import NOTES, is_summary, long_job, pages_in, sent, size, within, write_page
from tests.core.bot import Bot
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn

SMALL = {"HARTLINE_MODEL_CONTEXT_TOKENS": "8000"}


def steps_of(bot):
    return [request for request in bot.model.requests if not is_summary(request)]


async def test_the_request_the_plan_and_the_files_outlive_every_summary_and_the_transcript_stays_whole(stopped_bot):
    plan = call("write_todos", todos=[{"content": "Bind the almanac", "status": "pending"}])

    def script(request):
        if is_summary(request):
            return f"{NOTES}: nothing of use."
        return long_job(40)(request) if "Bind the almanac" in sent(request) else plan

    stopped_bot.model.script = within(8000, script)
    async with stopped_bot.serving(**SMALL) as bot:
        assert await bot.ask("Write forty pages, in Welsh.") == "All 40 pages are written."
    compacted = [request for request in steps_of(bot) if NOTES in sent(request)]
    assert len([request for request in bot.model.requests if is_summary(request)]) >= 2
    assert len(steps_of(bot)) == 42
    for request in compacted:
        assert "Write forty pages, in Welsh." in request.said
        assert "Bind the almanac" in sent(request)
        assert set(pages_in(request)) == set(range(1, max(pages_in(request)) + 1))
    assert "of page 1 says" not in sent(compacted[-1])
    stored = str(await bot.sql("SELECT message FROM transcript"))
    assert all(f"Line 19 of page {number} says" in stored for number in range(1, 41))
    assert any("of page 1 says" in path.read_text() for path in bot.home.glob("threads/*/workspace/.hartline/*"))


@pytest.mark.usefixtures("quick_progress")
async def test_no_word_of_a_summary_reaches_the_chat_even_while_answers_are_streamed(emulator, model, tmp_path):
    gate, job = asyncio.Event(), long_job(25)
    slow = Reply(pieces=(f"{NOTES} is what I write, and it is long enough to be shown. ", gate, "That is all."))
    model.script = lambda request: slow if is_summary(request) else job(request)
    async with Bot(emulator, model, tmp_path).serving(**SMALL) as bot:
        chat = await (emulator.mention if emulator.platform == "slack" else emulator.direct)("go")
        await until(lambda: any("Summarising" in card.text for card in bot.cards(chat)), timeout=60)
        assert NOTES not in str([emulator.posts, await bot.sql("SELECT payload FROM outbox")])
        gate.set()
        await bot.says(chat, "All 25 pages")
    assert NOTES not in str(emulator.posts)


async def test_a_later_request_goes_on_from_the_summary_after_a_restart(stopped_bot):
    stopped_bot.model.script = within(8000, long_job(25))
    async with stopped_bot.serving(**SMALL) as bot:
        await bot.answer(chat := await bot.chat.direct("go"))
    bot.model.requests.clear()
    bot.model.script = within(8000, long_job(50))
    async with stopped_bot.serving(**SMALL):
        await bot.chat.direct("as many again")
        assert await bot.answer(chat, 2) == "All 50 pages are written."
    assert NOTES in sent(bot.model.requests[0])
    assert len(steps_of(bot)) == 26
    assert all("as many again" in request.said for request in steps_of(bot))


async def test_a_stop_during_a_call_after_a_summary_leaves_every_call_with_a_result(one_bot, bubblewrap):
    sleep = Reply(calls=(("bash", {"command": "touch asleep; sleep 600"}), *write_page(99).calls))
    one_bot.model.script = within(8000, long_job(26, lambda number: write_page(number) if number < 26 else sleep))
    async with one_bot.serving(**SMALL, **bubblewrap) as bot:
        chat = await bot.chat.direct("go")
        await until(lambda: list(bot.home.glob("threads/*/workspace/asleep")), timeout=60)
        await bot.chat.direct("stop")
        await bot.says(chat, "Stopped")
        bot.model.script = within(8000, echo)
        await bot.chat.direct("hi")
        await bot.says(chat, "You said: hi")
    last = steps_of(bot)[-1]
    assert NOTES in sent(last)
    assert sent(last).count("has no result") == 2


async def test_two_megabytes_of_output_go_to_a_file_and_the_run_goes_on(one_bot, bubblewrap):
    def look_up(request):
        [path] = re.findall(r"/mnt/user-data/\S+?\.txt", request.results[0])
        return call("bash", command=f"wc -c < {path}; grep -x 150000 {path}")

    one_bot.model.script = within(8000, in_turn(call("bash", command="seq 320000"), look_up, "Found."))
    async with one_bot.serving(**SMALL, **bubblewrap) as bot:
        assert await bot.ask("go") == "Found."
    excerpt, found = bot.model.requests[-1].results
    assert (excerpt.startswith("1\n2\n"), "\n320000\n" in excerpt, "150000" in excerpt) == (True, True, False)
    assert found.split()[:2] == [str(sum(len(f"{number}\n") for number in range(1, 320_001))), "150000"]


async def test_a_paste_larger_than_the_window_is_shown_in_part_and_kept_whole_in_a_file(one_bot):
    paste = "Add these up: " + " ".join(f"№{number}€" for number in range(600))[:4000] + " Thanks."
    one_bot.model.script = within(4096, lambda request: "Done.")
    async with one_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="4096") as bot:
        assert await bot.ask(paste) == "Done."
    [request] = bot.model.requests
    [saved] = bot.home.glob("threads/*/workspace/.hartline/*")
    assert all(words in sent(request) for words in ("Add these up", "Thanks.", saved.name))
    assert paste in saved.read_text()


async def test_instructions_that_alone_exceed_the_window_give_one_clear_error_and_no_call(one_bot):
    async with one_bot.serving(**SMALL, HARTLINE_INSTRUCTIONS="Always mind rule 17b. " * 1500) as bot:
        chat = await bot.chat.mention("hi")
        await bot.answer(chat)
        await bot.settled()
        [error] = await bot.answers(chat)
    assert all(words in error.text for words in ("8,000", "HARTLINE_MODEL_CONTEXT_TOKENS", "standing instructions"))
    assert not bot.model.requests


@pytest.mark.parametrize(
    "refusal", ["This model's maximum context length is {window} tokens.", "Your input exceeds the context window."]
)
async def test_an_overflow_compacts_and_is_not_met_again(one_bot, refusal):
    one_bot.model.script = within(6000, long_job(45), refusal)
    async with one_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="100000") as bot:
        assert await bot.ask("go") == "All 45 pages are written."
    assert len([request for request in bot.model.requests if size(request) > 6000]) == 1


async def test_an_overflow_that_compaction_does_not_cure_is_retried_once_and_reported(one_bot):
    job, refusal = long_job(20), Failure(400, "Your input exceeds the context window.")
    one_bot.model.script = lambda r: refusal if 12 in pages_in(r) and not is_summary(r) else job(r)
    async with one_bot.serving() as bot:
        assert "context window" in await bot.ask("go")
    first, second = [request for request in steps_of(bot) if 12 in pages_in(request)]
    assert size(second) < size(first)


async def test_a_server_that_counts_more_tokens_than_we_do_is_believed(one_bot):
    job = long_job(30)

    def script(request):
        reply, count = job(request), size(request) * 3 // 2
        reply = Reply(reply) if isinstance(reply, str) else reply
        reply.usage = (count, 100, 0)
        return Failure(400, "Refused.") if count > 8000 else reply

    one_bot.model.script = script
    async with one_bot.serving(**SMALL) as bot:
        assert await bot.ask("go") == "All 30 pages are written."


@pytest.mark.parametrize(
    ("setting", "failing", "asked"),
    [
        ("openai/cheap", (), {"cheap"}),
        ("openai/cheap", ("cheap",), {"cheap", "scripted"}),
        ("", ("scripted",), {"scripted"}),
        ("none", (), set()),
    ],
    ids=["cheaper model", "it fails", "every model fails", "no model"],
)
async def test_summaries_go_to_their_own_model_and_never_sink_a_job(one_bot, setting, failing, asked):
    job = long_job(25)
    one_bot.model.script = within(
        8000, lambda r: Failure(500) if is_summary(r) and r.body["model"] in failing else job(r)
    )
    async with one_bot.serving(**SMALL, HARTLINE_SUMMARY_MODEL=setting) as bot:
        assert await bot.ask("go") == "All 25 pages are written."
    assert {request.body["model"] for request in bot.model.requests if is_summary(request)} == asked
    assert [request.body["model"] for request in steps_of(bot)] == ["scripted"] * 26
