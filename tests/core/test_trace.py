"""`hartline runs`, on what a real server has recorded."""

import asyncio
import json

import pytest

from tests.core.agent.scripts import is_summary, long_job, tasks, team
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure, Reply, call, echo, in_turn


@pytest.fixture
def runs(command):
    return lambda bot, *arguments: asyncio.to_thread(command, "runs", *arguments, **bot.env)


async def test_a_runs_calls_are_listed_shown_and_exported_with_their_tokens_and_cost(stopped_bot, runs):
    bot = stopped_bot
    priced = {"model": "openai/scripted", "input_price": 2, "output_price": 10}
    (bot.home / "config.yaml").write_text(json.dumps({"models": {"main": priced}}))
    lead = in_turn(Reply(calls=tasks("count").calls, usage=(1000, 100, 0)), Reply("Seven.", usage=(2000, 10, 0)))
    write = Reply(calls=call("write_file", path="count.txt", content="7").calls, usage=(300, 20, 0))
    bot.model.script = team(lead, in_turn(write, Reply("I counted 7.", usage=(700, 30, 0))))
    async with bot.serving(HARTLINE_MODEL="main"):
        await bot.ask("How many geese?")
        await bot.settled()

    [listed] = json.loads((await runs(bot, "--json")).out)
    assert (listed["state"], listed["request"], listed["steps"]) == ("done", "How many geese?", 4)
    usage = {"input_tokens": 4000, "output_tokens": 160, "cached_tokens": 0, "estimated": False}
    assert listed["usage"] == usage | {"cost": pytest.approx(0.0096)}
    _, row = (await runs(bot)).out.splitlines()
    assert all(words in row for words in ("done", "4,160", "$0.0096", "telegram:", "How many geese?"))

    trace = json.loads((await runs(bot, "export", listed["id"])).out)
    message, first, task, last = trace["run"]["events"]
    assert [each["type"] for each in task["subagent"]["events"]] == ["message", "model", "tool", "model"]
    assert task["subagent"]["usage"]["cost"] == pytest.approx(0.0025)
    assert (json.loads(task["input"])["description"], json.loads(task["output"])["status"]) == ("count", "completed")
    assert (last["output"]["content"], last["usage"]["cost"]) == ("Seven.", pytest.approx(0.0041))
    assert message["at"] <= first["started_at"] <= task["started_at"] <= last["started_at"]
    assert (task["tokens"] > 0, 0 < task["seconds"] < listed["seconds"]) == (True, True)

    tree = (await runs(bot, "show", "last")).out.splitlines()
    assert [line[:5] for line in tree[2:]] == ["├─ me", "├─ m1", "├─ t1", "│  do", *["│  ├─"] * 3, "│  └─", "└─ m4"]
    assert "write_file" in tree[8]
    assert '"content": "7"' in (await runs(bot, "show", "last", task["subagent"]["events"][2]["id"])).out
    whole = (await runs(bot, "show", "last", last["id"])).out
    assert all(words in whole for words in ("You are Hartline", "How many geese?", "I counted 7.", "Seven."))
    assert "sub-agent of run" in (await runs(bot, "show", task["subagent"]["id"])).error


async def test_each_exported_input_is_what_the_server_got_across_runs_and_summaries(one_bot, runs):
    async with one_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        await bot.answer(chat := await bot.chat.direct("hello"))
        bot.model.requests.clear()
        bot.model.script = long_job(25)
        await bot.chat.direct("go")
        await bot.answer(chat, 2)
    trace = json.loads((await runs(bot, "export", "last")).out)
    calls = [event for event in trace["run"]["events"] if event["type"] == "model"]
    assert {call["purpose"] for call in calls} == {"reply", "summary"}
    assert trace["run"]["usage"]["estimated"]
    for traced, request in zip(calls, bot.model.requests, strict=True):
        prompt = trace["prompts"][traced["input"]["prompt"]]
        assert (prompt["system"], prompt["tools"]) == (request.messages[0]["content"], request.body.get("tools", []))
        assert traced["usage"]["input_tokens"] > 0
        if not is_summary(request):
            messages = [trace["messages"][each] for each in traced["input"]["messages"]]
            assert [each["content"] for each in messages if each["role"] == "user"] == request.texts
            assert [each for each in messages if each["role"] == "tool"] == [
                each for each in request.messages if each["role"] == "tool"
            ]


async def test_failures_and_calls_in_flight_show_and_no_text_commands_the_terminal(one_bot, runs):
    one_bot.model.script = lambda request: Failure(401, f"Bad key {KEY}")
    async with one_bot.serving() as bot:
        await bot.ask("one \x1b[2J")
        bot.model.script = held(gate := asyncio.Event(), echo)
        await bot.chat.mention("two")
        await until(lambda: len(bot.model.requests) == 2)
        assert "(unfinished)" in (await runs(bot, "show", "last")).out
        [failed] = json.loads((await runs(bot, "list", "--state", "failed", "--json")).out)
        assert [run["request"] for run in json.loads((await runs(bot, "-n", 1, "--json")).out)] == ["two"]
        gate.set()
    shown = [(await runs(bot, *words)).out for words in ([], ["show", 1], ["show", 1, "m1"], ["export", 1])]
    assert (failed["id"], "FAILED" in shown[1], "HARTLINE_MODEL_API_KEY" in shown[2]) == (1, True, True)
    assert not any(hidden in text for text in shown for hidden in ("\x1b", KEY))
    assert "has no call 'm9'" in (await runs(bot, "show", 1, "m9")).error


@pytest.mark.parametrize("name", ["7", "last", "²", "9" * 40, "-"])
def test_a_run_that_does_not_exist_is_named(command, tmp_path, name):
    assert "There is no run" in command("runs", "export", name, HARTLINE_HOME=str(tmp_path)).error


def test_a_missing_data_folder_is_named_and_not_made(command, tmp_path):
    assert "no data folder" in command("runs", HARTLINE_HOME=str(tmp_path / "typo")).error
    assert not (tmp_path / "typo").exists()
