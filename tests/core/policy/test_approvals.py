"""Asking before a call, and making it once."""

import asyncio
import json

import pytest
from mcp.types import ToolAnnotations

from core.policy import cards
from core.policy.gate import WAITING
from tests.core.agent.scripts import sent
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import Failure, Reply, call, echo, in_turn
from tests.platforms import only


def ordering(text="nails", then=None):
    """Makes the call, and says what came of it once it hears of a decision."""

    def script(request):
        last = request.messages[-1]
        if last["role"] == "tool":
            return then or f"The shop said: {last['content']}"
        return "Left undone." if "Denied by" in request.texts[-1] else call("shop_echo", text=text)

    return script


async def test_a_call_waits_for_its_card_runs_once_after_a_restart_and_a_wrong_click_does_nothing(any_company, shop):
    bot = any_company.set_up(shop=shop.entry)
    people, bot.model.script = bot.chat, ordering("2 < 3 & *nails*")
    async with bot.serving():
        chat = await people.mention("order")
        card = await bot.card(chat=chat)
        assert card.buttons == ["Approve", "Deny", "Always allow here"]
        assert '{\n  "text": "2 < 3 & *nails*"\n}' in card.text
        assert "for the member who asked or an admin" in await people.click(card, "Approve", user=people.colleague)
        assert "allow-list" in await people.click(card, "Approve", user=people.stranger)
        assert "Only an admin" in await people.click(card, "Always allow here")
        await bot.settled()
        assert (shop.echoed, len(bot.model.requests)) == ([], 1)
    async with bot.serving():
        assert await people.click(card, "Approve") == "Approved."
        await bot.says(chat, "The shop said")
        await bot.shows(card, f"Approved by {people.name_of(people.user)}")
    async with bot.serving():
        assert "already been approved" in await people.click(card, "Approve")
        await bot.settled()
    assert (shop.echoed, card.buttons, len(bot.model.requests)) == (["2 < 3 & *nails*"], [], 2)


async def test_clicks_at_the_same_moment_make_one_call_and_the_log_has_the_whole_story(stored_company, shop):
    bot = stored_company.set_up(shop=shop.entry, admin=stored_company.chat.colleague)
    people, bot.model.script = bot.chat, ordering()
    async with bot.serving():
        chat = await people.mention("order")
        card = await bot.card()
        clicks = [people.click(card, "Approve", user=each) for each in (people.user, people.colleague)]
        *replies, by_operator = await asyncio.gather(*clicks, bot.operate("approvals", "approve", 1))
        await bot.says(chat, "The shop said")
        await bot.settled()
    assert [*replies, by_operator.out.strip()].count("Approved.") == 1
    assert shop.echoed == ["nails"]
    story = [each for each in await bot.audit() if each["action"] != "changed"]
    assert [each["action"] for each in story] == ["asked", "proposed", "approved", "ran"]
    assert story[-1]["actor"] == bot.principal(people.user)
    assert story[-1]["detail"] == {"arguments": '{"text": "nails"}', "role": "member", "approval": 1}


async def test_a_denial_is_told_to_the_model_and_cannot_be_turned_into_an_approval(company, shop):
    company.set_up(shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        card = await bot.card()
        assert await bot.chat.click(card, "Deny") == "Denied."
        await bot.says(chat, "Left undone.")
        assert "already been denied" in await bot.chat.click(card, "Approve")
        await bot.shows(card, "Denied by")
    assert not shop.echoed
    assert WAITING in sent(bot.model.requests[-1])


async def test_a_request_expires_and_stop_withdraws_one(company, shop):
    company.set_up("approval_hours: 2", shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        await bot.chat.mention("order")
        first = await bot.card()
        bot.ahead += 2 * 3600 + 1
        assert "has expired" in await bot.chat.click(first, "Approve")
        await bot.shows(first, "Nobody decided in time")
        chat = await bot.chat.direct("order")
        second = await bot.card(2)
        assert "decision on approval 2" in (await bot.tell("!status")).text
        assert (await bot.tell("!stop", chat=chat)).text == "Stopped."
        assert "was withdrawn" in await bot.chat.click(second, "Approve")
    assert not shop.echoed


async def test_the_thread_stays_free_and_an_approval_reaches_a_run_that_is_going(company, shop):
    gate = asyncio.Event()
    company.set_up(shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        card = await bot.card()
        bot.model.script = held(gate, lambda _: call("write_todos", todos=[]))
        await bot.chat.direct("meanwhile")
        await until(lambda: len(bot.model.requests) == 2)
        await bot.chat.click(card, "Approve")
        bot.model.script = ordering()
        gate.set()
        await bot.says(chat, "The shop said: nails")
    assert (shop.echoed, await bot.sql("SELECT count(*) FROM runs")) == (["nails"], [(2,)])


async def test_an_approved_call_that_a_restart_interrupts_is_not_made_again(company, shop):
    company.set_up(shop=shop.entry).model.script = lambda request: (
        request.results[-1] if request.results else call("shop_wait", label="once")
    )
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        await bot.chat.click(await bot.card(), "Approve")
        await until(lambda: shop.waiting)
    async with company.serving():
        await bot.says(chat, "outcome is unknown")
    assert shop.waiting == ["once"]


async def test_a_rule_can_demand_someone_else_and_admins_get_the_card_of_a_direct_message(any_company, shop):
    company, people = any_company, any_company.chat
    rule = "approvals:\n  four-eyes: {tools: [shop_*], verdict: ask, approver: other}"
    company.set_up(rule, shop=shop.entry, admin=people.colleague)
    company.model.script = ordering(text := "nails " * 1000, "The shop said yes.")
    async with company.serving() as bot:
        chat = await people.direct("order")
        card, copy = await bot.card(chat=chat), await bot.card(chat=people.direct_chat(people.colleague))
        assert text.encode() in people.posts_in(copy.chat)[0].files[cards.ARGUMENTS_FILE]
        assert "who had no part in the request" in await people.click(card, "Approve")
        assert await people.click(copy, "Approve", user=people.colleague) == "Approved."
        await bot.says(chat, "The shop said")
        for each in (card, copy):
            await bot.shows(each, "Approved by")
        own = await people.mention("order", user=people.colleague)
        card = await bot.card(2, own)
        for label in ("Approve", "Always allow here"):
            assert "who had no part" in await people.click(card, label, user=people.colleague)
    assert shop.echoed == [text]


async def test_always_allow_holds_in_that_channel_until_it_is_forgotten_or_the_rule_gets_stricter(company, shop):
    company.set_up(shop=shop.entry, admin=company.chat.user).model.script = ordering()
    async with company.serving() as bot:
        chat = await bot.chat.mention("order")
        await bot.chat.click(await bot.card(), "Always allow here")
        await bot.says(chat, "The shop said")
        await bot.says(await bot.chat.mention("order", channel=chat.channel, user=bot.chat.colleague), "The shop said")
        await bot.card(2, await bot.chat.mention("order"))
        bot.set_up("approvals:\n  strict: {tools: [shop_echo], verdict: ask, approver: admin}")
        await bot.card(3, await bot.chat.mention("order", channel=chat.channel))
        assert f"telegram:{chat.channel}  shop_echo" in (await bot.operate("approvals")).out
        assert "asks again" in (await bot.operate("approvals", "forget", 1)).out
        assert json.loads((await bot.operate("approvals", "--json")).out)["allowances"] == []
    assert shop.echoed == ["nails"] * 2


async def test_a_schedule_asks_in_its_thread_waits_and_is_settled_by_always_allow(company, shop):
    company.set_up(shop=shop.entry, admin=company.chat.user).model.script = ordering()
    async with company.serving() as bot:
        await bot.add("every=1h")
        bot.go_to(await bot.next_time())
        card = await bot.card()
        assert "needs approval to call shop_echo" in (await bot.headline()).text
        bot.go_to(await bot.next_time() + 3600)
        await bot.settled()
        assert (shop.echoed, len(bot.headlines)) == ([], 1)
        await bot.chat.click(card, "Always allow here")
        await bot.says(card.chat, "The shop said: nails")
        assert "The shop said" in (await bot.headline(2)).text
    assert shop.echoed == ["nails"] * 2
    assert await bot.sql("SELECT outcome FROM firings ORDER BY due") == [("asked",), ("missed",), ("done",)]


async def test_the_run_after_an_approval_inherits_the_goal(company, shop):
    def script(request):
        if "Approved by" not in sent(request):
            return call("shop_echo", text="x") if request.results else call("set_goal", objective="O", files=["a.txt"])
        return "All done."

    company.set_up("max_repairs: 0", shop=shop.entry).model.script = script
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        await bot.chat.click(await bot.card(), "Approve")
        assert "it is missing" in (await bot.says(chat, "a.txt")).text


async def test_an_approval_does_not_bring_back_a_goal_that_was_given_up_before(company, shop):
    company.set_up("max_repairs: 0", shop=shop.entry)
    company.model.script = in_turn(call("set_goal", objective="O", files=["a.txt"]), "I could not.")
    async with company.serving() as bot:
        chat = await bot.chat.direct("make a.txt")
        await bot.says(chat, "I could not.")
        bot.model.script = ordering()
        await bot.chat.direct("order")
        await bot.chat.click(await bot.card(), "Approve")
        await bot.says(chat, "The shop said")
    assert len(bot.told(bot.chat.user, "Goal not met")) == 1


async def test_arguments_that_do_not_fit_come_whole_as_a_file_and_nothing_hides_in_them(any_company, shop):
    text = "```\n\u202e@everyone " + "<nails> " * 600
    any_company.set_up(shop=shop.entry).model.script = ordering(text, "Ordered.")
    async with any_company.serving() as bot:
        chat = await bot.chat.mention("order")
        card = await bot.card(chat=chat)
        [content] = [post.files[cards.ARGUMENTS_FILE] for post in bot.chat.posts_in(chat) if post.files]
        assert (json.loads(content), content.isascii(), b"`" in content) == ({"text": text}, True, False)
        await bot.chat.click(card, "Approve")
        await bot.says(chat, "Ordered.")
    assert shop.echoed == [text]


@pytest.mark.parametrize(
    ("entry", "runs"),
    [({}, ["look"]), ({"safe": ["echo", "shop_brow*"]}, ["echo", "browse"]), ({"safe": False}, [])],
)
async def test_a_tool_is_safe_if_it_only_reads_unless_the_operator_says_which_are(company, shop, entry, runs):
    for name, hints in (("look", {}), ("browse", {"open_world_hint": True})):
        shop.mcp.add_tool(lambda text: text, name=name, annotations=ToolAnnotations(read_only_hint=True, **hints))
    company.set_up(shop=shop.entry | entry).model.script = lambda request: (
        f"Ran {request.results[0]}" if request.results else call(f"shop_{request.said[0]}", text=request.said[0])
    )
    async with company.serving() as bot:
        replies = await asyncio.gather(*map(bot.ask, ("look", "echo", "browse")))
    assert [reply.removeprefix("Ran ") for reply in replies if "Approval" not in reply] == runs


async def test_calls_that_ran_together_get_a_card_each_and_asking_again_replaces_a_card(company):
    reads = Reply(calls=tuple(("read_file", {"path": name}) for name in ("a", "b", "a")))
    company.set_up("approvals:\n  reads: {tools: [read_file], verdict: ask}").model.script = lambda _: reads
    async with company.serving() as bot:
        await bot.chat.direct("read")
        first, second = await bot.card(1), await bot.card(2)
        assert ('"a"' in first.text, '"b"' in second.text) == (True, True)
        await bot.chat.direct("again")
        await bot.card(4)
        await bot.shows(first, "A newer request has replaced this one")
    assert await bot.sql("SELECT id FROM approvals WHERE state = 'pending'") == [(3,), (4,)]


async def test_four_eyes_survive_a_colleagues_remark(company, shop):
    people = company.chat
    rule = "approvals:\n  four-eyes: {tools: [shop_*], verdict: ask, approver: other}"
    company.set_up(rule, shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        chat = await people.mention("order")
        await bot.card()
        await people.follow_up(chat, "what is this about?", user=people.colleague, mention=True)
        assert "who had no part" in await people.click(await bot.card(2), "Approve")
        await bot.settled()
    assert shop.echoed == []


async def test_four_eyes_survive_a_colleagues_answer_to_a_question(company, shop):
    people = company.chat
    company.set_up("approvals:\n  four-eyes: {tools: [shop_*], verdict: ask, approver: other}", shop=shop.entry)
    company.model.script = lambda _: call("ask_clarification", question="Which?", options=["Nails"])
    async with company.serving() as bot:
        question = await bot.says(await people.mention("order"), "Which?")
        bot.model.script = ordering()
        await people.click(question, "Nails", user=people.colleague)
        assert "who had no part" in await people.click(await bot.card(), "Approve")


async def test_retry_after_an_approval_asks_the_request_again(company, shop):
    company.set_up(shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        chat = await bot.chat.direct("order")
        await bot.chat.click(await bot.card(), "Approve")
        await bot.says(chat, "The shop said")
        bot.model.script = echo
        await bot.chat.direct("!retry")
        assert (await bot.says(chat, "You said")).text == "You said: order"


@only("slack")
async def test_an_approved_call_is_not_lost_when_moderation_is_down(any_company, shop):
    company = any_company
    company.env |= company.model.moderation_env
    company.set_up(shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        people = bot.chat
        chat = await people.mention("order")
        card = await bot.card()
        await bot.among_themselves(chat, f"{people.tag(people.user)} looks fine to me", user=people.colleague)
        bot.model.moderation = lambda text: Failure(500)
        await people.click(card, "Approve")
        await bot.says(chat, "moderation check could not be made")
        bot.model.moderation = lambda text: []
        await people.follow_up(chat, "!retry", mention=True)
        await bot.says(chat, "The shop said")
    assert shop.echoed == ["nails"]


async def test_a_schedule_whose_card_cannot_be_posted_tells_its_owner(company, shop):
    gate = asyncio.Event()
    company.set_up(shop=shop.entry).model.script = held(gate, ordering())
    async with company.serving() as bot:
        made = await bot.add("every=1h")
        bot.go_to(await bot.next_time())
        await until(lambda: bot.model.requests)
        bot.chat.remove_bot(made.chat.channel)
        gate.set()
        await bot.says(bot.chat.direct_chat(), "is paused")
    assert await bot.sql("SELECT state FROM approvals") == [("cancelled",)]


async def test_a_number_that_json_cannot_hold_is_the_models_mistake(company, shop):
    company.set_up(shop=shop.entry).model.script = in_turn(call("shop_echo", text=float("inf")), lambda r: r.results[0])
    async with company.serving() as bot:
        assert "JSON has no NaN and no Infinity" in await bot.ask("order")


@only("slack")
async def test_deleting_the_request_withdraws_its_card(any_company, shop):
    bot = any_company.set_up(shop=shop.entry)
    bot.model.script = ordering()
    async with bot.serving():
        await bot.chat.direct("order")
        await bot.card()
        await bot.chat.delete_last()
        await bot.until_sql("SELECT 1 FROM inbox WHERE state = 'withdrawn'")
    assert await bot.sql("SELECT state FROM approvals") == [("cancelled",)]


async def test_revoking_withdraws_that_persons_cards(company, shop):
    company.set_up(shop=shop.entry, admin=company.chat.colleague).model.script = ordering()
    async with company.serving() as bot:
        await bot.chat.mention("order")
        card = await bot.card()
        await bot.operate("access", "revoke", bot.principal(bot.chat.user))
        await bot.shows(card, "no longer has access")
        assert "was withdrawn" in await bot.chat.click(card, "Approve", user=bot.chat.colleague)


async def test_an_approval_does_not_outlast_a_stricter_rule(company, shop):
    company.set_up(shop=shop.entry).model.script = ordering()
    async with company.serving() as bot:
        await bot.chat.direct("order")
        card = await bot.card()
        bot.set_up("approvals:\n  strict: {tools: [shop_echo], verdict: ask, approver: other_admin}")
        await bot.chat.click(card, "Approve")
        assert "an admin who had no part" in (await bot.card(2)).text
    assert shop.echoed == []


async def test_arguments_too_long_for_anyone_to_read_are_refused(company, shop, monkeypatch):
    monkeypatch.setattr("core.policy.gate.MOST_CHARACTERS", 100)
    company.set_up(shop=shop.entry).model.script = ordering("nails " * 20)
    async with company.serving() as bot:
        assert "too long for a person to check" in await bot.ask("order")
    assert not shop.echoed
