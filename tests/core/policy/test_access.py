"""Roles, pairing, and taking access away."""

import asyncio
import json
import re

import pytest

from core.messages import Sender
from core.policy import granting
from core.policy.access import Access, person
from core.schedules.orders import Destination
from storage.database import open_database
from storage.records import Address
from tests.core.agent.scripts import sent, system, task_of, tasks, team
from tests.core.bot import held
from tests.emulators.base import until
from tests.emulators.model import call, echo, in_turn
from tests.outcomes import answers

MODELS = "models:\n  cheap: {model: openai/scripted}\n  dear: {model: openai/dear}\n"


def code_in(post):
    return re.search(r"hours: (\w{8})", post.text)[1]


@pytest.mark.parametrize(
    ("sender", "places", "standing"),
    [
        (Sender("anyone", ""), ("lobby", "server"), "guest"),
        (Sender("anyone", ""), ("general", "server"), "member"),
        (Sender("anyone", ""), ("ops", "server"), "admin"),
        (Sender("anyone", ""), ("direct",), "guest"),
        (Sender("staff", ""), ("lobby", "server"), "member"),
        (Sender("intern", ""), ("ops", "server"), "guest"),
        (Sender("promoted", ""), ("direct",), "admin"),
        (Sender("left", ""), ("ops", "server"), "revoked"),
        (Sender("boss", ""), ("direct",), "admin"),
        (Sender("anyone", "", is_outsider=True), ("theirs",), "stranger"),
        (Sender("robot", "", is_bot=True), ("general", "server"), "stranger"),
    ],
)
def test_the_most_specific_id_decides_the_role(sender, places, standing):
    access = Access(
        allowed={"p": frozenset(["server", "staff", "left", "intern"])},
        guests={"p": frozenset(["lobby", "intern", "promoted", "*"])},
        admins=("p:boss", "p:ops"),
        operator="terminal:local",
        granted={"p:promoted": "admin", "p:left": "revoked", "p:boss": "revoked"},
    )
    assert access.standing(person("p", sender, places)) == standing


async def test_a_strangers_direct_message_gets_one_code_which_only_an_admin_can_accept(any_company):
    people = any_company.chat
    async with any_company.set_up(admin=people.user).serving() as bot:
        code = code_in(await bot.tell("let me in", user=people.stranger))
        await people.direct("please", user=people.stranger)
        assert "Only an admin" in (await bot.tell(f"!access accept {code}", user=people.colleague)).text
        assert code in (await bot.tell("!access")).text
        await people.command(people.direct_chat(), "access", f"accept {code.lower()} guest")
        await bot.says(people.direct_chat(), "is now a guest")
        await bot.says(people.direct_chat(people.stranger), "let you in")
        assert (await bot.tell("hello", user=people.stranger)).text == "You said: hello"
        assert "no pairing code" in (await bot.tell(f"!access accept {code}")).text
    assert (len(bot.told(people.stranger, "pairing code")), len(bot.model.requests)) == (1, 1)
    assert "please" not in str(await bot.sql("SELECT payload FROM inbox"))


async def test_a_code_expires_is_given_only_privately_and_works_from_the_command_line(stored_company, monkeypatch):
    stranger = stored_company.chat.stranger
    async with stored_company.serving() as bot:
        assert "code" not in (await bot.announce("hello", user=stranger)).text
        bot.ahead = -25 * 3600
        old = code_in(await bot.tell("hello", user=stranger))
        bot.ahead = 0
        assert "may have expired" in (await bot.operate("access", "accept", old)).error
        new = code_in(await bot.tell("hello", user=stranger))
        assert re.search(rf"{new} +telegram:{stranger}", (await bot.operate("access")).out)
        assert "is now a member" in (await bot.operate("access", "accept", new)).out
        await bot.says(bot.chat.direct_chat(stranger), "let you in")
        assert await bot.ask("hello", user=stranger) == "You said: hello"
        await bot.operate("access", "clear", f"telegram:{stranger}")
        monkeypatch.setattr(granting, "MOST_CODES", 0)
        await bot.chat.direct("again", user=stranger)
        await bot.until_sql("SELECT count(*) FROM inbox WHERE state = 'refused' HAVING count(*) = 4")
    assert await bot.sql("SELECT * FROM pairings") == []


async def test_the_command_line_names_what_it_cannot_change(company):
    company.set_up(admin=company.chat.user)
    for arguments, told in (
        (("grant", "@ada"), "should be a platform and an id"),
        (("grant", "telegram:*"), "should be a platform and an id"),
        (("revoke", company.principal(company.chat.user)), "is an admin in HARTLINE_ADMINS"),
        (("clear", "slack:U012"), "has no grant"),
    ):
        assert told in (await company.operate("access", *arguments)).error
    await company.operate("access", "grant", "slack:C012", "guest")
    roles = json.loads((await company.operate("access", "--json")).out)["roles"]
    assert sorted(each["role"] for each in roles) == ["admin", "guest", "member"]


async def test_revoking_stops_running_queued_and_scheduled_work_and_withholds_codes(stored_company):
    people, gate = stored_company.chat, asyncio.Event()
    stored_company.model.script = held(gate, echo)
    async with stored_company.serving(HARTLINE_MAX_RUNS="1") as bot:
        await bot.add("every=1h")
        running = await people.mention("first")
        await until(lambda: bot.model.requests)
        queued, others = await people.mention("second"), await people.mention("third", user=people.colleague)
        await bot.accepted(4)
        await bot.operate("access", "revoke", bot.principal(people.user))
        await bot.says(running, "I stopped, because someone who wrote in this request no longer has access")
        await bot.says(queued, "I have not started on this")
        gate.set()
        assert await bot.answer(others) == "You said: third"
        assert (await bot.fire(), await bot.state()) == ("blocked", "paused")
        await people.direct("let me back")
        await bot.until_sql("SELECT 1 FROM audit WHERE subject = 'a message'")
    assert await bot.sql("SELECT * FROM pairings") == []
    assert [request.said for request in bot.model.requests] == [["first"], ["third"]]


async def test_taking_someone_off_the_allow_list_stops_their_run_and_is_audited(company):
    people = company.chat
    del company.env["TELEGRAM_ALLOW"]
    company.set_up(f"telegram: {{allow: [{people.user}]}}").model.script = held(asyncio.Event(), echo)
    async with company.serving() as bot:
        chat = await people.mention("first")
        await until(lambda: bot.model.requests)
        bot.set_up(f"telegram: {{allow: [{people.colleague}]}}\n# The first one has left.")
        await bot.says(chat, "no longer has access")
        await bot.until_sql("SELECT count(*) FROM audit WHERE subject LIKE '%ALLOW' HAVING count(*) = 2")
    assert (await bot.audit("TELEGRAM_ALLOW"))[-1]["detail"] == {"old": people.user, "new": people.colleague}


async def test_a_run_checks_its_access_itself_before_each_step(company, monkeypatch):
    async def idle(*_):
        await asyncio.Event().wait()

    monkeypatch.setattr("core.policy.warden.Warden.keep_watch", idle)
    gate = asyncio.Event()
    company.model.script = held(gate, lambda _: call("write_file", path="a.txt", content="a"))
    async with company.serving() as bot:
        chat = await bot.chat.mention("write")
        await until(lambda: bot.model.requests)
        await bot.operate("access", "revoke", bot.principal(bot.chat.user))
        gate.set()
        await bot.says(chat, "no longer has access")
    assert not list(bot.home.rglob("a.txt"))


async def test_a_guest_has_only_the_tools_models_skills_and_commands_of_the_role(company, shop):
    people = company.chat
    company.set_up(
        f"{MODELS}roles:\n  guest: {{skills: [data-*]}}", guest=people.stranger, shop=shop.entry | {"safe": True}
    )
    company.env["HARTLINE_MODEL"] = "cheap"
    company.model.script = team(
        in_turn(
            call("tool_search", query="shop echo slides"),
            call("shop_echo", text="a"),
            call("schedule", action="list"),
            call("read_file", path="/mnt/skills/data-analysis/../slide-deck/SKILL.md"),
            tasks("try"),
            "Tried.",
        ),
        in_turn(call("shop_echo", text="b"), "No."),
    )
    async with company.serving() as bot:
        for words in ("!model dear", "!schedule add every=1h Report"):
            assert "is not for the role guest" in (await bot.tell(words, user=people.stranger)).text
        assert re.findall(r"[\w-]+(?=: )", (await bot.tell("!skills", user=people.stranger)).text)[0] == "data-analysis"
        assert await bot.ask("/slide-deck try", user=people.stranger) == "Tried."
    first, *_, last = bot.model.requests
    found, remote, schedule, skill, _ = last.results
    assert "schedules" not in first.findable
    assert ("slide-deck" in system(first), "Follow it" in sent(first)) == (False, False)
    assert ("shop_echo" in found, "data-analysis" in system(first)) == (False, True)
    in_subagent = [request for request in bot.model.requests if task_of(request)][-1].results[0]
    assert all("the role guest may not use it" in result for result in (remote, schedule, in_subagent))
    assert ("is not for the role" in skill, shop.echoed) == (True, [])


async def test_a_guest_who_writes_during_a_members_run_lowers_it_to_their_role(company, shop):
    people, gate = company.chat, asyncio.Event()
    address = f"base_url: '{company.model.url}/v1', api_key: {company.env['HARTLINE_MODEL_API_KEY']}"
    company.set_up(
        MODELS.replace("/dear", f"/dear, {address}"), guest=people.stranger, shop=shop.entry | {"safe": True}
    )
    company.env["HARTLINE_MODEL"] = "cheap"
    company.model.script = held(
        gate, in_turn(call("shop_echo", text="member"), call("shop_echo", text="guest"), "Done.")
    )
    async with company.serving() as bot:
        chat = await people.mention("!model dear order")
        await until(lambda: bot.model.requests)
        await people.follow_up(chat, "and order gold", user=people.stranger, mention=True)
        await bot.until_sql("SELECT 1 FROM inbox WHERE state = 'pending'")
        gate.set()
        await bot.says(chat, "Done.")
    assert shop.echoed == ["member"]
    assert [request.body["model"] for request in bot.model.requests] == ["dear", "scripted", "scripted"]


async def test_a_guest_stops_their_own_work_and_not_a_members(company, quick_progress):
    people, guest = company.chat, company.chat.stranger
    company.set_up(guest=guest).model.script = held(asyncio.Event(), echo)
    async with company.serving() as bot:
        theirs, own = await people.mention("work"), await people.mention("work", user=guest)
        [card] = await until(lambda: bot.cards(theirs))
        assert "A guest cannot" in await people.click(card, "Stop", user=guest)
        assert "A guest cannot" in (await bot.tell("!new", chat=theirs, user=guest)).text
        assert (await bot.tell("!stop", chat=own, user=guest)).text == "Stopped."
        assert await bot.sql("SELECT state FROM runs ORDER BY id") == [("running",), ("stopped",)]
        await people.click(card, "Stop")


async def test_a_schedule_from_a_shared_request_belongs_to_the_one_with_less_authority(company):
    people, gate = company.chat, asyncio.Event()
    company.set_up(admin=people.colleague).model.script = held(
        gate,
        in_turn(
            call("write_todos", todos=[]), call("schedule", action="create", goal="G", every_seconds=3600), "Made."
        ),
    )
    async with company.serving() as bot:
        chat = await people.mention("schedule it")
        await until(lambda: bot.model.requests)
        await people.follow_up(chat, "nice", user=people.colleague, mention=True)
        await bot.accepted(2)
        gate.set()
        await bot.says(chat, "Made.")
    assert await bot.sql("SELECT owner FROM schedules") == [(bot.principal(people.user),)]


async def test_a_rule_holds_only_for_its_roles_and_channels_and_the_first_that_fits_decides(company, shop):
    people, (channel, _) = company.chat, company.chat.spare_channel()
    rules = f"""approvals:
      ops: {{tools: [shop_*], verdict: allow, roles: [admin], channels: ['telegram:{channel}']}}
      rest: {{tools: ['*'], verdict: deny}}"""
    company.set_up(rules, admin=people.user, shop=shop.entry).model.script = in_turn(
        call("write_todos", todos=[]), call("shop_echo", text="ran"), lambda request: " ".join(request.results)
    )
    async with company.serving() as bot:
        assert await bot.ask("go", channel=channel) == "The plan is updated. ran"
        assert "“rest” says so" in await bot.ask("go", channel=channel, user=people.colleague)
        assert "“rest” says so" in await bot.ask("go")
    assert shop.echoed == ["ran"]


async def test_a_flood_is_refused_with_one_notice_while_stop_and_other_people_get_through(company):
    people = company.chat
    async with company.serving(HARTLINE_MAX_MESSAGES_A_MINUTE="3") as bot:
        chats = [await people.mention(f"message {number}") for number in range(6)]
        assert "nothing to stop" in (await bot.tell("!stop")).text
        assert await bot.ask("hello", user=people.colleague) == "You said: hello"
        await bot.settled()
    assert [len(answers(people, chat)) for chat in chats] == [1, 1, 1, 1, 0, 0]
    assert "more than 3 messages in a minute" in people.posts_in(chats[3])[0].text
    assert len(await bot.audit("too many messages")) == 3


async def test_a_guest_cannot_clear_a_members_thread_by_writing_first(company):
    people = company.chat
    async with company.set_up(guest=people.stranger).serving() as bot:
        chat = await bot.open_thread()
        assert "A guest cannot" in (await bot.tell("!new", chat=chat, user=people.stranger)).text
        await bot.tell("hi", chat=chat, user=people.stranger)
        await bot.settled()
        assert "A guest cannot" in (await bot.tell("!new", chat=chat, user=people.stranger)).text


async def test_a_channel_makes_guests_or_admins_of_those_who_write_there(any_company):
    people, (lobby, _) = any_company.chat, any_company.chat.spare_channel()
    async with any_company.set_up(guest=lobby).serving() as bot:

        async def role(user):
            before = len([post for post in people.posts if "here you are" in post.text])
            await people.mention("!access", channel=lobby, user=user)
            told = await until(lambda: [post.text for post in people.posts if "here you are" in post.text][before:])
            return re.search(r"here you are an? (\w+)", told[0])[1]

        assert (await role(people.stranger), await role(people.user)) == ("guest", "member")
        await bot.operate("access", "grant", bot.principal(lobby), "admin")
        assert await role(people.stranger) == "admin"
        assert "allow-list" in (await bot.tell("hello", user=people.stranger)).text


async def test_a_model_that_is_not_for_the_role_is_reached_by_no_command_and_no_sub_agent(company):
    kinds = "subagents: {thinker: {description: Thinks., model: dear}}"
    company.set_up(f"{MODELS}{kinds}\nroles: {{member: {{models: [default]}}}}").env["HARTLINE_MODEL"] = "cheap"
    company.model.script = team(in_turn(tasks("think", subagent_type="thinker"), "Done."), lambda _: "Thought.")
    async with company.serving() as bot:
        assert "No other model is set up for you" in (await bot.tell("!model dear")).text
        assert await bot.ask("think") == "Done."
    assert [request.body["model"] for request in bot.model.requests] == ["scripted"] * 3


async def test_a_backlog_that_arrives_at_once_is_no_flood(company):
    async with open_database(None, company.home, lambda: 10_000) as database, database.write() as work:
        conversation = await work.conversations.add(address := Address("p", "a", "c", ""))
        for minute in range(5):
            given = {"state": "pending", "principal": "p:1", "message_id": "", "payload": {}}
            await work.inbox.add(address, str(minute), conversation.id, sent_at=minute * 60, **given)
        assert [await work.inbox.sent_around("p:1", sent_at, 60) for sent_at in (250, 10_000)] == [1, 0]


def test_everyone_does_not_include_the_outsider_who_owns_a_schedule():
    access, there = Access({"slack": frozenset(["*"])}, {}, (), ""), Address("slack", "T1", "C1", "")
    owners = [Destination(there, "", ("T2",), is_outsider=each).person("slack:U1") for each in (False, True)]
    assert list(map(access.standing, owners)) == ["member", "stranger"]
