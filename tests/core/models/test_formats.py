"""What holds in each of the three wire formats."""

import asyncio

import pytest

from core.models.errors import Empty, ModelFailed, TryAgain
from tests.core.bot import Bot, held
from tests.core.models.talk import Talk, calls_in, model_on, one_reply
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, in_turn


async def test_tools_make_a_round_trip_and_reasoning_stays_out_of_sight(server):
    calls = [("bash", {"command": "echo é"}), ("stay_silent", {})]
    server.script = in_turn(Reply(calls=calls, reasoning="Secret plan"), None, Reply("It is 42.", reasoning="Secret"))
    talk, model = Talk(), await model_on(server)
    assert calls_in(await talk.turn(model)) == calls
    assert (await talk.turn(model)).message["content"] == "It is 42."
    assert server.requests[-1].results == ["42", "42"]
    assert server.requests[-1].tools == ["bash", "write_file", "stay_silent"]
    assert "Secret plan" in str(server.requests[-1].messages[-3:])
    assert talk.previews[-1] == "It is 42."
    assert all("It is 42.".startswith(preview) for preview in talk.previews)


async def test_a_job_is_done_through_the_bot(server, telegram, tmp_path):
    write = Reply(calls=call("write_file", path="a.txt", content="hello").calls, reasoning="Secret plan")
    server.script = in_turn(write, call("read_file", path="a.txt"), lambda request: f"Read: {request.results[-1]}")
    async with Bot(telegram, server, tmp_path).serving() as bot:
        assert "hello" in await bot.ask("go")
    assert "Secret" not in str(telegram.posts)


async def test_an_answer_about_the_think_tag_stays_whole(server):
    pieces = ("Use `", "<think>", "` like so:\n```\n", "<think>", "x", "</think>", "\n```\nDone.")
    assert (await one_reply(server, Reply(pieces=pieces))).message["content"] == "".join(pieces)


@pytest.mark.parametrize("how", ["unfinished", "break_off"])
async def test_a_stream_that_does_not_finish_is_no_answer(server, how):
    server.script = lambda request: Reply("The total is 12", **{how: True})
    talk = Talk()
    with pytest.raises(TryAgain):
        await talk.turn(await model_on(server))
    assert not any(talk.previews[-1:])


async def test_the_output_limit_is_reported(server):
    reply = await one_reply(server, Reply("It begins ", finish="length"))
    assert (reply.message["content"], reply.cut_off) == ("It begins ", True)


async def test_reported_usage_is_priced_as_the_operator_says(server):
    usage = (await one_reply(server, Reply("Hi", usage=(1000, 50, 0)), input_price=2, output_price=10)).usage
    assert (usage.input_tokens, usage.output_tokens, usage.estimated) == (1000, 50, False)
    assert usage.cost == pytest.approx(0.0025)


async def test_an_empty_reply_is_still_billed(server):
    with pytest.raises(Empty) as failure:
        await one_reply(server, Reply(reasoning="Hm", usage=(1000, 5, 0)))
    assert failure.value.usage.input_tokens == 1000


async def test_the_wait_that_a_server_asks_for_is_passed_on(model, claude):
    for server in (model, claude):
        with pytest.raises(TryAgain) as failure:
            await one_reply(server, Failure(429, headers={"Retry-After": "17"}))
        assert (failure.value.seconds, failure.value.usage) == (17, None)


@pytest.mark.parametrize(("status", "words"), [(401, "my key"), (404, "not found"), (400, "refused"), (503, "failed")])
async def test_only_a_passing_failure_is_worth_trying_again(server, status, words):
    with pytest.raises(ModelFailed, match=words) as failure:
        await one_reply(server, Failure(status))
    assert isinstance(failure.value, TryAgain) == (status == 503)
    assert len(server.requests) == 1


async def test_options_reach_the_server(server):
    await one_reply(server, "Hi", options={"temperature": 0.25, "stream": False})
    body = server.requests[0].body
    assert (body.get("options", body)["temperature"], body["stream"]) == (0.25, True)


async def test_messages_in_a_row_stay_apart(server):
    talk = Talk("One")
    talk.say("Two")
    await talk.turn(await model_on(server))
    assert [message["role"] for message in server.requests[0].messages].count("user") == 1
    assert "\n\n".join(server.requests[0].texts) == "\n\n".join(message["content"] for message in talk.messages[1:3])


async def test_a_call_does_not_wait_for_a_connection_that_others_hold(model):
    gate, count, ours = asyncio.Event(), 120, await model_on(model)
    model.script = held(gate, lambda request: "Done.")
    async with asyncio.TaskGroup() as group:
        for _ in range(count):
            group.create_task(Talk().turn(ours))
        try:
            await until(lambda: len(model.requests) == count, what=lambda: f"more than {len(model.requests)} calls")
        finally:
            gate.set()
