"""Sub-agents, through the whole server."""

import asyncio
import json

import pytest

from tests.core.agent.scripts import is_summary, long_job, sent, system, task_of, tasks, team, within
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn

KINDS = """
subagents:
  reader:
    description: Reads and never writes.
    prompt: Quote your sources.
    tools: [read_file]
    model: openai/cheap
"""


def delegating(*titles, **more):
    return lambda request: "All done." if request.results else tasks(*titles, **more)


def reports(bot):
    return [json.loads(result) for result in bot.model.requests[-1].results]


def requests_of(bot, title):
    return [request for request in bot.model.requests if task_of(request) == title]


def endless(request):
    return call("write_file", path=f"{task_of(request)}-{len(request.results)}", content="x")


async def test_a_subagent_shares_the_files_but_not_the_conversation_and_returns_a_structured_result(bot):
    lead = in_turn(
        call("write_file", path="brief.txt", content="Seven geese."),
        tasks("count"),
        call("present_files", filepaths=["count.txt"]),
        "There are 7.",
    )
    subagent = in_turn(
        call("read_file", path="brief.txt"), call("write_file", path="count.txt", content="7"), "I counted 7."
    )
    bot.model.script = team(lead, subagent)
    text, file = await bot.answers(await bot.chat.mention("My secret is safe with you."), 2)
    assert (text.text, file.files) == ("There are 7.", {"count.txt": b"7"})
    first, second, _ = requests_of(bot, "count")
    assert ("secret" in sent(first), "Seven geese." in second.results[0]) == (False, True)
    assert not {"task", "ask_clarification", "stay_silent"} & set(first.tools)
    report = {"status": "completed", "summary": "I counted 7.", "files": ["/mnt/user-data/workspace/count.txt"]}
    assert json.loads(bot.model.requests[-1].results[1]) == report
    assert "Your task" not in sent(bot.model.requests[-1])

    bot.model.script = echo
    await bot.chat.follow_up(text.chat, "thanks")
    await bot.says(text.chat, "You said: thanks")
    assert "Your task" not in sent(bot.model.requests[-1])


async def test_twelve_run_at_once_and_sixty_finish(bot):
    titles, gate, going, most = [f"part {number}" for number in range(60)], asyncio.Event(), set(), []

    async def subagent(request):
        going.add(title := task_of(request))
        most.append(len(going))
        await gate.wait()
        going.remove(title)
        return f"Finished {title}."

    bot.model.script = team(delegating(*titles), subagent)
    chat = await bot.chat.mention("go")
    await until(lambda: len(going) == 12, timeout=60)
    await bot.until_sql("SELECT count(*) FROM calls HAVING count(*) = 60")
    assert await bot.sql("SELECT count(*) FROM runs WHERE parent_id IS NOT NULL") == [(12,)]
    gate.set()
    assert await bot.answer(chat) == "All done."
    assert (max(most), len(most)) == (12, 60)
    assert [report["summary"] for report in reports(bot)] == [f"Finished {title}." for title in titles]


async def test_sixty_long_reports_reach_a_lead_with_a_small_window(one_bot):
    def script(request):
        if is_summary(request):
            return "Every part has reported."
        if title := task_of(request):
            return f"Finished {title}. " + "It was long. " * 100
        return "All done." if "has reported" in sent(request) else tasks(*map(str, range(60)))

    one_bot.model.script = within(8000, script)
    async with one_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        assert await bot.ask("go") == "All done."
    summarised = "".join(sent(request) for request in bot.model.requests if is_summary(request))
    assert all(f"Finished {number}." in summarised for number in range(60))


async def test_a_subagent_compacts_its_own_context(one_bot):
    job, lead = long_job(25), delegating("pages")
    one_bot.model.script = within(
        8000, lambda request: job(request) if is_summary(request) else team(lead, job)(request)
    )
    async with one_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        assert await bot.ask("go") == "All done."
    assert any(map(is_summary, bot.model.requests))
    assert [report["summary"] for report in reports(bot)] == ["All 25 pages are written."]
    assert len(requests_of(bot, "pages")) == 26


async def test_those_that_fail_loop_or_overrun_do_not_sink_the_rest_and_people_are_told(one_bot):
    scripts = {
        "good": lambda request: "Fine.",
        "refused": lambda request: Failure(400),
        "looping": lambda request: call("read_file", path="missing"),
        "endless": endless,
        "slow": held(asyncio.Event(), echo),
    }
    calls = *tasks("good", "refused", "looping", "endless").calls, *tasks("slow", subagent_type="brisk").calls
    lead = lambda request: "All done." if request.results else Reply(calls=calls)  # noqa: E731
    one_bot.model.script = team(lead, lambda request: scripts[task_of(request)](request))
    (one_bot.home / "config.yaml").write_text("subagents: {brisk: {description: Quick., max_seconds: 0.5}}")
    async with one_bot.serving(HARTLINE_SUBAGENT_MAX_TURNS="7") as bot:
        told = (await bot.says(await bot.chat.mention("go"), "did not finish")).text
    assert [report["status"] for report in reports(bot)] == ["completed", *["failed"] * 4]
    reasons = "refused my request", "5 times with the same result", "limit of 7 turns", "limit of 0.5 seconds"
    assert all(reason in report["summary"] for report, reason in zip(reports(bot)[1:], reasons, strict=True))
    assert (sum(reason in told for reason in reasons), "1 more did not finish" in told) == (3, True)
    assert "Do something different" in requests_of(bot, "looping")[3].results[-1]
    assert "your last turn" in sent(requests_of(bot, "endless")[-1])
    assert len(reports(bot)[3]["files"]) == 7


async def test_one_that_runs_out_of_turns_is_not_called_complete_and_what_it_found_is_kept(one_bot):
    def subagent(request):
        if task_of(request) == "obeying" and "your last turn" in sent(request):
            return "Half done."
        return Reply("Found 42.", endless(request).calls)

    one_bot.model.script = team(delegating("obeying", "deaf"), subagent)
    async with one_bot.serving(HARTLINE_SUBAGENT_MAX_TURNS="3") as bot:
        await bot.says(await bot.chat.mention("go"), "“obeying” did not finish")
    obeying, deaf = reports(bot)
    assert (obeying["status"], obeying["summary"]) == ("incomplete", "Half done.")
    assert (deaf["status"], "Found 42." in deaf["summary"]) == ("failed", True)


async def test_their_turns_count_toward_the_runs_limit(one_bot):
    one_bot.model.script = team(delegating("a", "b", "c"), endless)
    async with one_bot.serving(HARTLINE_MAX_TURNS="12") as bot:
        chat = await bot.chat.mention("go")
        await bot.says(chat, "All done.")
        await bot.says(chat, "limit of 12 turns")
    assert len(bot.model.requests) == 12


@pytest.mark.parametrize("ending", ["stop", "time limit"])
async def test_they_end_with_their_run(stopped_bot, ending):
    stopped_bot.model.script = team(delegating("a", "b", "c"), lambda request: Reply(pieces=("Hm", asyncio.Event())))
    limit = {"HARTLINE_MAX_RUN_SECONDS": "3"} if ending == "time limit" else {}
    async with stopped_bot.serving(HARTLINE_MAX_SUBAGENTS="2", **limit) as bot:
        chat = await bot.chat.direct("go")
        if not limit:
            await until(lambda: bot.model.listening == 2)
            await bot.chat.direct("stop")
        await bot.says(chat, "limit of 3 seconds" if limit else "Stopped")
        await until(lambda: not bot.model.listening)
        await bot.settled()
        assert not requests_of(bot, "c")
        assert not await bot.sql("SELECT 1 FROM runs WHERE parent_id IS NOT NULL AND state != 'stopped'")


async def test_a_named_kind_has_its_own_prompt_tools_and_model(one_bot):
    (one_bot.home / "config.yaml").write_text(KINDS)
    lead = in_turn(tasks("look", subagent_type="reeder"), tasks("look", subagent_type="reader"), "All done.")
    one_bot.model.script = team(lead, in_turn(call("write_file", path="a", content="a"), "I could not."))
    async with one_bot.serving() as bot:
        assert await bot.ask("go") == "All done."
    assert "reader: Reads and never writes." in system(bot.model.requests[0])
    assert "use one of: reader" in bot.model.requests[-1].results[0]
    first, second = requests_of(bot, "look")
    assert (first.body["model"], first.tools) == ("cheap", ["read_file", "present_files"])
    assert "Quote your sources." in system(first)
    assert "no tool named 'write_file'" in second.results[0]
    assert not list(bot.home.glob("threads/*/workspace/a"))


async def test_they_can_be_turned_off(one_bot):
    one_bot.model.script = delegating("a")
    async with one_bot.serving(HARTLINE_MAX_SUBAGENTS="0") as bot:
        await bot.ask("go")
    assert "task" not in bot.model.requests[0].tools
    assert "no tool named 'task'" in bot.model.requests[-1].results[0]


@pytest.mark.usefixtures("quick_progress")
async def test_the_fullest_card_shows_them_and_none_of_their_words_is_posted(any_bot):
    bot, gate = any_bot, asyncio.Event()
    plan = call("write_todos", todos=[{"content": f"{n} " + "*_[<&" * 40, "status": "pending"} for n in range(20)])
    titles = ["quick", *(f"@everyone {number} " + "*_[<&" * 20 for number in range(13))]
    lead = lambda request: {0: plan, 1: tasks(*titles)}.get(len(request.results), "All done.")  # noqa: E731
    slow = Reply(pieces=("For the lead only. ", gate))
    bot.model.script = team(lead, lambda request: "For the lead only." if task_of(request) == "quick" else slow)
    chat = await bot.chat.mention("go")
    [card] = await until(lambda: [each for each in bot.cards(chat) if "12 working, 1 waiting, 1 done" in each.text])
    assert "everyone 0" in card.text
    gate.set()
    assert await bot.answer(chat) == "All done."
    await bot.settled()
    assert "For the lead" not in str(bot.chat.posts)
    assert not any(post.pings for post in bot.chat.posts_in(chat) if post in bot.cards(chat))
