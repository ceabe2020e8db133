"""Replies that are cut off, written wrongly or go round in circles, and models that fail, through the whole server."""

import json

import pytest

from tests.core.agent.scripts import one_after_another, sent
from tests.emulators.model import KEY, Failure, Reply, call, in_turn

WRITE = '{"name": "write_file", "arguments": {"path": "a.txt", "content": "hello"}}'


@pytest.fixture
async def bot(one_bot):
    async with one_bot.serving():
        yield one_bot


def written(bot):
    return [path.read_text() for path in bot.home.glob("threads/*/workspace/a.txt")]


def models_asked(bot):
    return [request.body["model"] for request in bot.model.requests]


@pytest.mark.parametrize(
    "reply",
    [
        WRITE,
        f"<tool_call>{WRITE}</tool_call>",
        Reply(calls=(("write_file", "{'path': 'a.txt', 'content': 'hello',}"),)),
    ],
    ids=["JSON text", "tagged", "broken arguments"],
)
async def test_a_call_that_is_written_wrongly_is_recovered(bot, reply):
    bot.model.script = in_turn(reply, "Written.")
    assert await bot.ask("go") == "Written."
    assert written(bot) == ["hello"]


async def test_a_call_that_was_cut_off_is_asked_for_again_and_not_run(bot):
    half = Reply(calls=(("write_file", '{"path": "a.txt", "content": "hel'),), finish="length")
    bot.model.script = in_turn(half, "I will do it in parts.")
    await bot.ask("go")
    assert "smaller pieces" in bot.model.requests[-1].results[0]
    assert not written(bot)


async def test_calls_that_are_cut_off_again_and_again_are_a_loop(bot):
    def cut_off(request):
        return Reply(
            calls=(("write_file", '{"path": "a", "content": "' + "x" * len(request.results)),), finish="length"
        )

    bot.model.script = cut_off
    assert "repeated one step (write_file) 5 times" in await bot.ask("go")


async def test_json_that_a_person_asked_for_is_shown(bot):
    bot.model.script = in_turn('```json\n{"name": "Ada", "arguments": {"for": 3}}\n```')
    assert '{"name": "Ada", "arguments": {"for": 3}}' in await bot.ask("An example of JSON, please")


async def test_one_call_with_one_result_for_ever_is_warned_then_stopped_and_the_thread_goes_on(bot):
    bot.model.script = lambda request: call("read_file", path="missing.txt")
    chat = await bot.chat.direct("go")
    assert "repeated one step (read_file) 5 times" in await bot.answer(chat)
    warned = ["Do something different" in result for result in bot.model.requests[-1].results]
    assert (warned, len(bot.model.requests)) == ([False, False, True, True], 5)
    bot.model.script = in_turn(call("read_file", path="missing.txt"), "Still missing.")
    await bot.chat.direct("look once more")
    assert await bot.answer(chat, 2) == "Still missing."


async def test_two_calls_in_turn_for_ever_are_a_loop_too(bot):
    bot.model.script = lambda request: call("read_file", path=f"missing-{len(request.results) % 2}")
    assert "repeated one step" in await bot.ask("go")
    assert len(bot.model.requests) <= 11


async def test_one_check_again_and_again_between_new_steps_is_no_loop(bot):
    check = call("read_file", path="missing.txt")
    steps = [step for number in range(8) for step in (call("write_file", path="a.txt", content=str(number)), check)]
    bot.model.script = in_turn(*steps, "Done.")
    assert await bot.ask("go") == "Done."
    assert "Do something different" not in sent(bot.model.requests[-1])


async def test_an_answer_that_stops_at_the_output_limit_is_continued_into_one_message(bot):
    pieces = Reply("The total is 12", finish="length"), Reply("34, and the", finish="length"), " rest is small."
    bot.model.script = one_after_another(*pieces, "Welcome.")
    chat = await bot.chat.direct("go")
    assert await bot.answer(chat) == "The total is 1234, and the rest is small."
    assert "The total is 1234, and the" in sent(bot.model.requests[-1])
    await bot.chat.direct("thanks")
    await bot.answer(chat, 2)
    assert [message["role"] for message in bot.model.requests[-1].messages] == ["system", "user", "assistant", "user"]


async def test_an_answer_that_never_ends_is_given_as_far_as_it_got_and_says_so(bot):
    bot.model.script = one_after_another(*(Reply(f"Part {number}. ", finish="length") for number in range(9)))
    answer = await bot.ask("go")
    assert answer.startswith("Part 0. Part 1. Part 2. Part 3.")
    assert ("output limit" in answer, len(bot.model.requests)) == (True, 4)


@pytest.mark.usefixtures("quick_progress")
async def test_reasoning_stays_out_of_the_chat_and_goes_back_to_the_model(any_bot):
    step = Reply("<think>PRIVATE one</think>", calls=call("read_file", path="a").calls, reasoning="PRIVATE two")
    any_bot.model.script = in_turn(step, Reply(pieces=("<thi", "nk>PRIVATE three</th", "ink>", "Nothing there.")))
    # A stream that has been closed shows its start for a moment.
    assert (await any_bot.says(await any_bot.chat.mention("go"), "there.")).text == "Nothing there."
    assert "PRIVATE" not in str(any_bot.chat.posts)
    assert "PRIVATE two" in any_bot.model.requests[-1].messages[2]["reasoning_content"]


async def test_a_model_that_fails_gives_way_to_its_fallbacks_and_is_not_tried_at_every_step(one_bot):
    job, failures = in_turn(call("read_file", path="a"), "Done."), {"scripted": Failure(503), "second": Failure(401)}
    one_bot.model.script = lambda request: failures.get(request.body["model"]) or job(request)
    async with one_bot.serving(HARTLINE_FALLBACK_MODELS="openai/second, openai/third") as bot:
        assert await bot.ask("go") == "Done."
        assert models_asked(bot) == ["scripted", "scripted", "second", "third", "third"]
        failures.clear()
        await bot.ask("again")
        assert models_asked(bot)[5:] == ["scripted", "scripted"]


async def test_when_every_fallback_fails_the_first_models_reason_is_given(one_bot):
    one_bot.model.script = lambda request: Failure(401 if request.body["model"] == "scripted" else 404)
    async with one_bot.serving(HARTLINE_FALLBACK_MODELS="openai/second") as bot:
        answer = await bot.ask("go")
    assert ("HARTLINE_MODEL_API_KEY" in answer, "Every fallback model failed too" in answer) == (True, True)


async def test_a_refusal_on_content_is_not_taken_to_another_model(one_bot):
    one_bot.model.script = lambda request: Reply("No", finish="content_filter")
    async with one_bot.serving(HARTLINE_FALLBACK_MODELS="openai/second") as bot:
        assert "content policy" in await bot.ask("go")
    assert models_asked(bot) == ["scripted"]


async def test_a_thread_chooses_its_model_and_others_keep_the_default(any_bot):
    bot = any_bot
    entry = {"model": "openai/large", "description": "Slow and careful.", "base_url": f"{bot.model.url}/v1"}
    (bot.home / "config.yaml").write_text(json.dumps({"models": {"deep": entry | {"api_key": KEY}}}))
    chat = await bot.open_thread()
    await bot.chat.follow_up(chat, "!model deap")
    assert "Slow and careful" in (await bot.says(chat, "Did you mean deep?")).text
    await bot.says(await bot.chat.command(chat, "model", "deep"), "I answer with deep")
    await bot.chat.follow_up(chat, "one")
    await bot.says(chat, "You said: one")
    await bot.says(await bot.chat.direct("two"), "You said: two")
    await bot.says(await bot.chat.mention("!model deep three"), "You said: three")
    await bot.chat.follow_up(chat, "!model default four")
    await bot.says(chat, "You said: four")
    assert models_asked(bot) == ["scripted", "large", "scripted", "large", "scripted"]
