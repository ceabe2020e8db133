import asyncio

import pytest

from tests.core.agent.scripts import one_after_another
from tests.core.bot import held
from tests.emulators.model import KEY, Failure, Reply, call, echo, in_turn


async def test_small_talk_costs_one_streamed_call_with_a_system_message_that_never_changes(bot):
    await bot.ask("hi")
    await bot.ask("hello", user=bot.chat.colleague)
    first, second = bot.model.requests
    assert first.body["stream"]
    assert (first.messages[0], first.body["tools"]) == (second.messages[0], second.body["tools"])


@pytest.mark.parametrize(
    "hiccup",
    [
        Failure(500),
        Failure(429),
        Reply(""),
        Reply(" \n"),
        Reply("The total is 1234", break_off=True),
        Reply("Let me check.", calls=((None, "{}"),)),
    ],
    ids=["500", "429", "empty", "blank", "broken off", "nameless call"],
)
async def test_a_hiccup_is_tried_again_unseen(bot, hiccup):
    bot.model.script = one_after_another(hiccup, "Fine")
    assert await bot.ask("hi") == "Fine"


@pytest.mark.parametrize(
    ("failure", "explanation", "calls"),
    [
        (Failure(401, f"Bad key {KEY}"), "HARTLINE_MODEL_API_KEY", 1),
        (Failure(404), "model was not found", 1),
        (Failure(400), "refused my request", 1),
        (Failure(429), "limiting my requests", 5),
        (Failure(503), "its server failed", 5),
        (Reply(""), "returned nothing", 3),
        (Reply("The total is 12", finish="content_filter"), "content policy", 1),
        (Failure(400, "Your input exceeds the context window of this model"), "context window", 1),
    ],
)
async def test_a_lasting_failure_ends_in_a_plain_message_and_the_next_request_works(bot, failure, explanation, calls):
    bot.model.script = lambda request: failure
    chat = await bot.chat.direct("hi")
    answer = await bot.answer(chat)
    assert explanation in answer
    assert KEY not in answer
    assert len(bot.model.requests) == calls
    bot.model.script = echo
    await bot.chat.direct("and now?")
    assert await bot.answer(chat, 2) == "You said: and now?"


async def test_a_model_name_that_means_nothing_is_explained(stopped_bot):
    async with stopped_bot.serving(HARTLINE_MODEL="no-such-provider") as bot:
        assert "HARTLINE_MODEL" in await bot.ask("hi")


async def test_a_silent_model_is_given_up_on(stopped_bot):
    stopped_bot.model.script = held(asyncio.Event(), echo)
    async with stopped_bot.serving(HARTLINE_MODEL_TIMEOUT_SECONDS="0.2") as bot:
        assert "too long to reply" in await bot.ask("hi")


async def test_an_answer_with_nothing_to_show_is_never_silence(bot):
    bot.model.script = in_turn("[unused]: https://example.com")
    assert (await bot.ask("hi")).strip()


async def test_a_job_of_sixty_steps_finishes(bot):
    steps = [call("write_file", path=f"{number}.txt", content="x") for number in range(60)]
    bot.model.script = in_turn(*steps, "All done")
    assert await bot.ask("go") == "All done"
    assert len(list(bot.home.glob("threads/*/workspace/*.txt"))) == 60


async def test_a_run_stops_at_its_limit_of_turns_and_delivers_what_it_has(stopped_bot):
    write, present = call("write_file", path="a.txt", content="a"), call("present_files", filepaths=["a.txt"])
    stopped_bot.model.script = in_turn(write, present, write, write)
    async with stopped_bot.serving(HARTLINE_MAX_TURNS="3") as bot:
        notice, file = await bot.answers(await bot.chat.mention("go"), 2)
    assert "limit of 3 turns" in notice.text
    assert file.files == {"a.txt": b"a"}
    assert len(bot.model.requests) == 3


async def test_a_run_stops_at_its_limit_of_time(stopped_bot):
    stopped_bot.model.script = held(asyncio.Event(), echo)
    async with stopped_bot.serving(HARTLINE_MAX_RUN_SECONDS="0.5") as bot:
        assert "limit of 0.5 seconds" in await bot.ask("go")


async def test_a_server_that_gives_every_call_the_same_id_still_gets_a_valid_history(bot):
    write = Reply(calls=(("write_file", {"path": "a", "content": "a"}),) * 2, call_id="call_0")
    bot.model.script = in_turn(write, None, write, None, "Done")
    assert await bot.ask("go") == "Done"


async def test_an_answer_given_along_with_the_files_is_not_lost_to_an_empty_last_reply(bot):
    present = Reply("The total is 2100.", calls=call("present_files", filepaths=["a"]).calls)
    bot.model.script = in_turn(call("write_file", path="a", content="a"), present, "")
    assert await bot.ask("go") == "The total is 2100."


async def test_half_an_emoji_does_not_spoil_the_thread(bot):
    bot.model.script = one_after_another("a\ud83d\ude42b", "lone \ud83d", "Fine")
    for number, expected in enumerate(["a🙂b", "lone \ufffd", "Fine"], start=1):
        assert await bot.answer(await bot.chat.direct("hi"), number) == expected
