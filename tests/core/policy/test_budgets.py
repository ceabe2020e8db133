"""Caps on tokens and money."""

import asyncio
import json
from dataclasses import replace
from datetime import date

import pytest

from bots.settings import load
from core.policy import budgets, purse
from core.policy.budgets import Cap
from storage.spending import Account, Payer
from tests.core.agent.scripts import long_job, sent, task_of, tasks, team
from tests.core.bot import held
from tests.core.schedules.office import at
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn

# With these, each of the model's replies costs exactly a dollar, and none can cost more than 1.25.
PRICED = (
    "models:\n  priced: {model: openai/scripted, input_price: 0, output_price: 1000, options: {max_tokens: 1250}}\n"
)
USAGE = (2000, 1000, 0)


def priced(company, caps="", **people):
    company.env["HARTLINE_MODEL"] = "priced"
    return company.set_up(f"{PRICED}budgets: {{{caps}}}\n", **people)


def paid(script):
    def with_usage(request):
        reply = script(request)
        return replace(Reply(reply) if isinstance(reply, str) else reply, usage=USAGE)

    return with_usage


def endless(request):
    return call("write_file", path=f"{len(request.messages)}.txt", content="a")


async def spent(bot, *arguments):
    return json.loads((await bot.operate("usage", "--json", *arguments)).out)


async def test_50_runs_at_once_pass_one_cap_by_no_more_than_one_call(stored_company):
    gate, at_once = asyncio.Event(), []

    async def script(request):
        await gate.wait()
        return paid(endless)(request)

    priced(stored_company, "installation: {dollars_a_month: 20.5}").model.script = script
    async with stored_company.serving() as bot:
        for number in range(50):
            await bot.chat.mention("go", user=(bot.chat.user, bot.chat.colleague)[number % 2])
        await bot.until_sql("SELECT count(*) FROM inbox WHERE state = 'read' HAVING count(*) = 50")
        await until(lambda: len(bot.model.requests) >= 17)
        at_once.append(len(bot.model.requests))
        gate.set()
        await bot.until_sql("SELECT count(*) FROM runs WHERE state = 'failed' HAVING count(*) = 50")
    assert (at_once, len(bot.model.requests), (await spent(bot))["total"]["cost"]) == ([17], 21, 21)


async def test_sub_agents_share_the_cap_of_their_run_in_tokens(company):
    priced(company, "run: {dollars: none, tokens: 20k}")
    company.model.script = paid(team(in_turn(tasks(*"abcdefgh"), "Done."), endless))
    async with company.serving() as bot:
        await bot.says(await bot.chat.direct("go"), "the budget for one request is used up: 21,000 of 20,000 tokens")
    assert sum(bool(task_of(request)) for request in bot.model.requests) == 6


async def test_at_the_cap_it_stops_with_what_is_done_and_only_an_admin_can_raise_it(any_company, quick_progress):
    people, gate = any_company.chat, asyncio.Event()
    todos = [{"content": "Draft", "status": "completed"}, {"content": "Polish"}]
    steps = in_turn(
        Reply(calls=(("write_todos", {"todos": todos}), ("write_file", {"path": "draft.txt", "content": "Words."}))),
        None,
        call("present_files", filepaths=["draft.txt"]),
    )
    priced(any_company, "person: {dollars_a_day: 2}", admin=people.colleague)
    any_company.model.script = held(
        gate, paid(lambda request: "Polished." if "Raised by" in sent(request) else steps(request))
    )
    async with any_company.serving() as bot:
        chat = await people.mention("write")
        [progress] = await until(lambda: bot.cards(chat))
        gate.set()
        stopped = await bot.says(chat, f"the daily budget of {bot.principal(people.user)} is used up: $2.00 of $2.00")
        card, copy = await bot.card(chat=chat), await bot.card(chat=people.direct_chat(people.colleague))
        assert "✓ Draft\n○ Polish" in stopped.text
        assert [post.files for post in people.posts_in(chat) if post.files] == [{"draft.txt": b"Words."}]
        await bot.shows(progress, "($2.00)")
        assert "for an admin" in await people.click(card, "Raise and continue")
        assert await people.click(copy, "Raise and continue", user=people.colleague) == "Raised."
        await bot.says(chat, "Polished.")
        await bot.shows(copy, "Raised by")
        assert "$3.00 of $3.00" in (await bot.tell("!usage")).text


async def test_the_person_and_the_admins_are_warned_once_at_80_percent_and_a_new_day_starts_afresh(company):
    people = company.chat
    priced(company, "person: {dollars_a_day: 5}", admin=people.colleague).model.script = paid(lambda _: "Hello.")
    company.go_to(at("2031-01-06 23:00"))
    async with company.serving() as bot:
        chats = []
        for _ in range(6):
            chats.append(await people.mention("hello"))
            await bot.answers(chats[-1])
        await bot.card()
        await people.follow_up(chats[-1], "please")
        await bot.card(2)
        bot.go_to(at("2031-01-07 00:01"))
        assert await bot.ask("hello") == "Hello."
        await bot.shows(await bot.card(), "has expired")
    assert ["80% of the daily budget" in str(people.posts_in(chat)) for chat in chats] == [False] * 3 + [
        True,
        False,
        False,
    ]
    assert (len(bot.told(people.colleague, "80%")), len(bot.told(people.colleague, "Approval"))) == (1, 1)


async def test_raising_a_runs_cap_gives_the_next_run_more(company):
    priced(company, "run: {dollars: 2}", admin=company.chat.user).model.script = paid(endless)
    async with company.serving() as bot:
        chat = await bot.chat.direct("go")
        await bot.chat.click(await bot.card(), "Raise and continue")
        await bot.says(chat, "$3.00 of $3.00")
    assert len(bot.model.requests) == 5


async def test_a_channel_and_a_schedule_have_caps_of_their_own_and_an_entry_overrides_one(company):
    channel, _ = company.chat.spare_channel()
    caps = f"channel: {{tokens_a_month: 3k}}, 'channel:telegram:{channel}': {{tokens_a_month: none}}, "
    priced(company, caps + "schedule: {dollars_a_month: 1}").model.script = paid(lambda _: "Hello.")
    company.go_to(at("2031-01-06 00:00"))
    async with company.serving() as bot:
        first = await bot.chat.mention("hello")
        await bot.says(first, "Hello.")
        assert "monthly budget of channel" in await bot.ask("hello", channel=first.channel, user=bot.chat.colleague)
        await bot.announce("!schedule add every=1h Report", channel=channel)
        assert await bot.fire() == "done"
        bot.go_to(await bot.next_time())
        assert "the monthly budget of schedule 1 is used up" in (await bot.headline(2)).text
        assert await bot.ask("hello", channel=channel) == "Hello."
        assert (await bot.operate("approvals", "deny", 2)).out == "Denied.\n"
        await bot.until_sql("SELECT 1 FROM firings WHERE outcome = 'asked' AND closed_at > 0")


async def test_a_reservation_ends_with_its_lease_and_a_call_that_was_cut_off_is_not_free(stored_company, monkeypatch):
    monkeypatch.setattr(purse, "POLL_SECONDS", 0.1)
    never = held(asyncio.Event(), endless)
    priced(stored_company, "installation: {dollars_a_month: 1}").model.script = never
    async with stored_company.serving() as bot:
        await bot.chat.direct("first")
        await until(lambda: bot.model.requests)
        bot.model.script = paid(lambda _: "Hello.")
        second = await bot.chat.mention("second", user=bot.chat.colleague)
        await bot.until_sql("SELECT count(*) FROM inbox WHERE state = 'read' HAVING count(*) = 2")
        assert len(bot.model.requests) == 1
        await bot.chat.direct("!stop")
        await bot.says(second, "Hello.")
    assert (await spent(bot, "--person", bot.principal(bot.chat.user)))["total"]["tokens"] > 1000


async def test_a_voice_note_is_paid_for_and_at_the_cap_is_kept_for_when_that_is_raised(company):
    priced(company, "person: {dollars_a_day: 1}", admin=company.chat.user).model.script = paid(echo)
    async with company.serving(**company.model.transcription_env) as bot:
        await bot.tell("hello")
        chat = await bot.chat.voice(b"OggS" + bytes(40_000))
        await bot.chat.click(await bot.card(), "Raise and continue")
        await until(lambda: len(bot.model.requests) == 2)
        await bot.says(chat, "You said: Raised")
    assert (len(bot.model.recordings), "Words." in sent(bot.model.requests[-1])) == (1, True)
    assert 0 < {each["purpose"]: each["cost"] for each in (await spent(bot))["by_purpose"]}["transcription"] < 0.01


async def test_a_call_that_the_provider_refuses_costs_nothing(company):
    priced(company).model.script = lambda _: Failure(400)
    async with company.serving() as bot:
        assert "refused my request" in await bot.ask("hello")
    assert (await spent(bot))["total"] == {"cost": 0, "tokens": 0, "calls": 0, "unpriced_tokens": 0}


async def test_usage_is_reported_by_person_channel_model_and_schedule_with_background_calls(stored_company):
    people, job = stored_company.chat, long_job(12)
    priced(stored_company, "run: {dollars: 50}", admin=people.user)
    stored_company.model.script = job
    async with stored_company.serving(HARTLINE_MODEL_CONTEXT_TOKENS="6000") as bot:
        await bot.says(await people.mention("a long job", user=people.colleague), "All 12 pages")
        bot.model.script = lambda _: "Fine."
        await bot.add("every=1h")
        await bot.operate("schedules", "run", 1)
        await bot.headline()
        own, everyones = (await bot.tell("!usage")).text, (await bot.tell("!usage all")).text
        assert "Only an admin" in (await bot.tell("!usage all", user=people.colleague)).text
    report = await spent(bot)
    assert report["total"]["calls"] == len(bot.model.requests)
    assert [each["person"] for each in report["by_person"]] == [*map(bot.principal, (people.colleague, people.user))]
    assert {each["purpose"] for each in report["by_purpose"]} >= {"reply", "summary"}
    assert ([each["run"] for each in report["by_run"]], len(report["by_channel"])) == ([1, 2], 2)
    assert [(each["schedule"], each["cost"]) for each in report["by_schedule"]] == [(1, report["by_run"][1]["cost"])]
    assert [each["cost"] for each in report["by_model"]] == [pytest.approx(report["total"]["cost"])]
    assert (people.colleague in own, people.colleague in everyones, "of $500.00" in everyones) == (False, True, True)
    printed = (await bot.operate("usage")).out
    assert all(title in printed for title in ("PERSON", "SCHEDULE", "DEAREST RUNS"))


def test_the_caps_are_on_as_installed(company):
    caps = budgets.caps(load(company.env, company.home).settings, Payer(1, "p:1", "p:2", 3), date(2031, 1, 6))
    assert [cap for cap in caps if cap.tokens or cap.cost] == [
        Cap(Account("installation", "2031-01"), None, 500),
        Cap(Account("person:p:1", "2031-01-06"), None, 25),
        Cap(Account("run:1", ""), 10_000_000, 5),
    ]


@pytest.mark.parametrize(
    ("period", "end"), [("2031-03-30", "2031-03-31"), ("2031-01", "2031-02-01"), ("2031-12", "2032-01-01")]
)
def test_a_period_ends_at_midnight_in_the_installations_zone(period, end):
    assert Cap(Account("installation", period), 1, 1).ends_at("Europe/Berlin") == at(end, "Europe/Berlin")


async def test_a_guests_request_at_a_cap_does_not_run_as_a_members_after_the_raise(company, shop):
    people = company.chat

    def script(request):
        if request.messages[-1]["role"] == "tool" and "gold" in sent(request):
            return "Done."
        return call("shop_echo", text="gold") if "order gold" in sent(request) else endless(request)

    entry = shop.entry | {"safe": True}
    priced(company, "installation: {dollars_a_day: 2}", admin=people.user, guest=people.stranger, shop=entry)
    company.model.script = paid(script)
    async with company.serving() as bot:
        chat = await people.mention("write")
        card = await bot.card(chat=chat)
        await people.follow_up(chat, "order gold", user=people.stranger, mention=True)
        await bot.card(2, chat)
        await people.click(card, "Raise and continue")
        await bot.until_sql("SELECT 1 FROM audit WHERE subject = 'shop_echo'")
    assert shop.echoed == []


async def test_a_schedules_cap_holds_after_it_is_raised(company):
    people = company.chat
    priced(company, "schedule: {dollars_a_day: 2}, run: {dollars: 10}", admin=people.user).model.script = paid(endless)
    async with company.serving() as bot:
        await bot.add("every=1h")
        bot.go_to(await bot.next_time())
        card = await bot.card(chat=(await bot.headline()).chat)
        assert "raise it to $3.00" in card.text
        await people.click(card, "Raise and continue")
        await bot.card(2)
    report = await spent(bot, "--since", "2020-01-01", "--until", "2099-01-01")
    assert (report["total"]["cost"], report["by_schedule"][0]["cost"]) == (3, 3)


async def test_a_schedules_cap_holds_after_an_approval(company, shop):
    def script(request):
        return endless(request) if "Approved by" in sent(request) else call("shop_echo", text="x")

    priced(company, "schedule: {dollars_a_day: 2}, run: {dollars: 10}", shop=shop.entry).model.script = paid(script)
    async with company.serving() as bot:
        await bot.add("every=1h")
        bot.go_to(await bot.next_time())
        await bot.chat.click(await bot.card(), "Approve")
        await bot.card(2)
    assert (len(bot.model.requests), "schedules" in bot.model.requests[-1].findable) == (2, False)


async def test_raising_a_shared_cap_takes_up_every_thread_that_it_stopped(company):
    people = company.chat
    priced(company, "installation: {dollars_a_day: 10}", admin=people.colleague)
    company.model.script = lambda request: Reply("Hello.", usage=(10, 10_000 if "dear" in sent(request) else 1, 0))
    async with company.serving() as bot:
        await bot.answers(await people.mention("dear"))
        chats = []
        for number in (1, 2, 3):
            chats.append(await people.mention("hello"))
            await bot.card(number, chats[-1])
        await bot.settled()
        [copy] = bot.told(people.colleague, "Approval")
        await people.click(copy, "Raise and continue", user=people.colleague)
        for chat in chats:
            await bot.says(chat, "Hello.")
    assert len(bot.model.requests) == 4


async def test_a_call_is_not_held_up_behind_one_that_waits_for_another_cap(company):
    """The first in the installation's line goes on to wait for its own person's cap, and keeps its place."""
    people, slow, quick = company.chat, asyncio.Event(), asyncio.Event()
    caps = f"installation: {{dollars_a_day: 2.4}}, 'person:telegram:{people.user}': {{dollars_a_day: 1.2}}"

    async def script(request):
        await (slow if request.said[0] == "slow" else quick).wait()
        return Reply("Hello.", usage=(10, 1, 0))

    priced(company, caps).model.script = script
    async with company.serving() as bot:
        await people.mention("slow")
        await until(lambda: len(bot.model.requests) == 1)
        await people.mention("quick", user=people.colleague)
        await until(lambda: len(bot.model.requests) == 2)
        for count, (words, user) in enumerate((("second", people.user), ("other", people.colleague)), 3):
            await people.mention(words, user=user)
            await bot.until_sql(f"SELECT count(*) FROM inbox WHERE state = 'read' HAVING count(*) = {count}")
        quick.set()
        await until(lambda: len(bot.model.requests) == 3)
        asked = [request.said[0] for request in bot.model.requests]
        slow.set()
        await bot.settled()
    assert asked == ["slow", "quick", "other"]
