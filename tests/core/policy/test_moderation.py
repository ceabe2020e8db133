"""The optional check of input and output."""

import asyncio
import json

import pytest

from tests.core.agent.scripts import sent, system
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn


@pytest.fixture
def moderated(company):
    company.env |= company.model.moderation_env
    company.model.moderation = lambda text: ["violence"] * ("vile" in text)
    return company


async def test_a_flagged_message_never_reaches_the_model_and_is_forgotten(moderated):
    async with moderated.serving() as bot:
        assert "did not pass moderation" in (await bot.tell("x " * 1900 + "vile")).text
        assert (await bot.tell("hello")).text == "You said: hello"
    assert [request.said for request in bot.model.requests] == [["hello"]]
    assert "vile" not in str([await bot.sql(f"SELECT * FROM {table}") for table in ("inbox", "transcript", "audit")])
    assert [(each["subject"], each["detail"]) for each in await bot.audit("--action", "refused")] == [
        ("input", {"reason": "violence"})
    ]


async def test_a_flagged_message_during_a_run_is_dropped_and_the_run_goes_on(moderated):
    gate = asyncio.Event()
    moderated.model.script = held(gate, in_turn(call("write_todos", todos=[]), "Done."))
    async with moderated.serving() as bot:
        chat = await bot.chat.direct("work")
        await until(lambda: bot.model.requests)
        await bot.chat.direct("something vile")
        await bot.accepted(2)
        gate.set()
        await bot.says(chat, "did not pass moderation")
        await bot.says(chat, "Done.")
    assert "vile" not in sent(bot.model.requests[-1])


async def test_a_flagged_answer_is_withheld_with_its_files_and_shows_in_no_preview_or_card(moderated, quick_progress):
    pause = asyncio.Event()
    moderated.model.script = in_turn(
        call("write_file", path="vile.txt", content="a"),
        call("present_files", filepaths=["vile.txt"]),
        Reply("Something vile is ", pieces=(pause, "said. " + "word " * 2000)),
    )
    async with moderated.serving() as bot:
        chat = await bot.chat.direct("go")
        await until(lambda: any("Step 2" in card.text for card in bot.cards(chat)))
        pause.set()
        await bot.says(chat, "I have withheld my answer, because it did not pass moderation.")
        await bot.settled()
    assert "vile" not in str([bot.chat.posts, bot.chat.streamed])


async def test_the_end_of_a_long_question_is_checked_too(moderated):
    moderated.model.script = lambda _: Reply(
        "word " * 3000, calls=(("ask_clarification", {"question": "Is it vile?"}),)
    )
    async with moderated.serving(HARTLINE_MODERATE="output") as bot:
        assert "withheld" in await bot.ask("something vile")
    assert len(bot.model.moderated) == 3


@pytest.mark.parametrize("choice", ["block", "allow"])
async def test_when_it_is_unreachable_the_operators_choice_holds_and_nothing_is_lost(moderated, choice):
    moderated.model.moderation = lambda _: Failure(503)
    async with moderated.serving(**({"HARTLINE_MODERATION_UNREACHABLE": choice} if choice == "allow" else {})) as bot:
        chat = await bot.chat.direct("hello")
        if choice == "block":
            await bot.says(chat, "moderation check could not be made")
            assert not bot.model.requests
            bot.model.moderation = lambda _: ()
            await bot.chat.direct("!retry")
        await bot.says(chat, "You said: hello")
    actions = [each["action"] for each in await bot.audit("unreachable", "moderation") if each["run"]]
    assert actions == (["refused"] if choice == "block" else ["unchecked"] * 2)


async def test_a_judging_model_goes_by_the_policy_is_paid_for_and_must_give_a_verdict(company):
    def script(request):
        if "No talk of rivals." not in system(request):
            return echo(request)
        return "BLOCK: names a rival" if "Acme" in sent(request) else "Hm." if "odd" in sent(request) else "ALLOW"

    company.set_up("moderation_judge: openai/judge\nmoderation_policy: No talk of rivals.").model.script = script
    async with company.serving() as bot:
        replies = [await bot.ask(words) for words in ("hello", "Acme", "odd")]
    assert ["hello" in replies[0], "did not pass" in replies[1], "could not be made" in replies[2]] == [True] * 3
    purposes = json.loads((await bot.operate("usage", "--json")).out)["by_purpose"]
    assert {each["purpose"]: each["calls"] for each in purposes} == {"reply": 1, "moderation": 5}


async def test_a_schedules_goal_and_result_are_checked(moderated):
    moderated.model.script = lambda _: "A vile result."
    async with moderated.serving() as bot:
        await bot.add(goal="Say something vile")
        await bot.add(goal="Report")
        bot.go_to(await bot.next_time(2))
        await bot.until_sql(
            "SELECT count(*) FROM firings WHERE outcome = 'failed' AND closed_at > 0 HAVING count(*) = 2"
        )
    assert not bot.headlines
    assert await bot.sql("SELECT detail FROM firings ORDER BY schedule_id") == [
        ("Its goal did not pass moderation.",),
        ("I have withheld my answer, because it did not pass moderation.",),
    ]
