"""Which hosts and services a thread's sandbox gets, and how an admin allows one from the chat."""

import json

import pytest

from tests.core.agent.scripts import sent, system, tasks, team
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.outcomes import answers
from tests.sandbox.observe import processes, unique_sleep

PRIVATE = "network_private: [site.test]\n"
TOKEN = "tok-0123456789-for-the-proxy"


def fetching(url):
    """It runs curl, and answers with what that gave."""
    return in_turn(call("bash", command=f"curl -sS {url}"), lambda request: f"Got: {request.results[0]}")


async def test_an_admin_allows_a_refused_host_from_its_card_and_the_work_goes_on(any_company, site, bubblewrap):
    admin = any_company.chat.colleague
    any_company.set_up(PRIVATE, admin=admin).model.script = fetching(f"http://{site.host}/hello")
    async with any_company.serving(**bubblewrap) as bot:
        chat = await bot.chat.mention("Fetch it.")
        card = await bot.card()
        told = bot.model.requests[-1].results[0]
        assert f"[The connection to {site.host} was refused" in told
        assert (card.chat, card.buttons) == (chat, ["Allow in this thread", "Deny", "Always allow here"])
        assert (site.host in card.text, card.previews) == (True, [])

        await bot.chat.click(card, "Allow in this thread")
        await bot.until_sql("SELECT 1 FROM audit WHERE action = 'refused' AND subject LIKE 'host %'")
        assert not site.requests
        await bot.chat.click(card, "Allow in this thread", user=admin)

        await bot.says(chat, "Got: Hello from outside.")
        await bot.shows(card, "Approved by")
        await bot.settled()
        entries = [(each["action"], each["subject"]) for each in await bot.audit()]
    assert {("refused", site.host), ("approved", f"host {site.host}"), ("connected", site.host)} <= set(entries)


@pytest.mark.parametrize(
    ("choice", "is_for_the_channel"), [("Allow in this thread", False), ("Always allow here", True)]
)
async def test_an_allowance_holds_where_it_was_given_until_it_is_taken_back(
    stored_company, site, bubblewrap, choice, is_for_the_channel
):
    stored_company.set_up(PRIVATE, admin=stored_company.chat.user).model.script = fetching(f"http://{site.host}/hello")
    async with stored_company.serving(**bubblewrap) as bot:
        chat = await bot.chat.direct("Fetch it.")
        await bot.chat.click(await bot.card(), choice)
        await bot.says(chat, "Hello from outside.")
        await bot.settled()

        assert "was refused" in await bot.ask("In another channel.")
        await bot.tell("!new")
        assert ("Hello" in (await bot.tell("In a new thread.")).text) == is_for_the_channel
        await bot.settled()
        [allowance] = json.loads((await bot.operate("approvals", "--json")).out)["allowances"]
        await bot.operate("approvals", "forget", allowance["id"])
        assert "was refused" in (await bot.tell("Once more.")).text


async def test_a_host_is_offered_once_in_a_thread_and_a_denial_starts_no_run(company, site, bubblewrap):
    hosts = " ".join(f"http://{name}.test" for name in "abcd")
    company.set_up(admin=company.chat.user).model.script = team(in_turn(tasks("Fetch"), "No luck."), fetching(hosts))
    async with company.serving(**bubblewrap) as bot:
        chat = await bot.chat.direct("Fetch them.")
        await bot.card(3)
        await bot.chat.click(card := await bot.card(1), "Deny")
        await bot.shows(card, "Denied by")
        await bot.settled()
        assert len(answers(bot.chat, chat)) == 4

        await bot.chat.direct("Try again.")
        assert "d.test" in (await bot.card(4)).text
        await bot.settled()
        assert await bot.sql("SELECT count(*) FROM approvals") == [(4,)]


async def test_one_card_allows_all_of_a_registry_s_hosts(company, site, bubblewrap):
    company.set_up(admin=company.chat.user).model.script = fetching("http://pypi.org")
    async with company.serving(**bubblewrap) as bot:
        chat = await bot.chat.direct("Install it.")
        card = await bot.card()
        assert "pypi.org\nfiles.pythonhosted.org" in card.text
        bot.model.script = fetching("http://files.pythonhosted.org")

        await bot.chat.click(card, "Allow in this thread")

        # It gets as far as the look-up, which here gives loopback.
        await bot.says(chat, "files.pythonhosted.org was refused: it is a private")


async def test_a_channel_s_list_is_its_own_and_an_edit_needs_no_restart(company, site, bubblewrap):
    company.model.script = fetching(f"http://{site.host}/hello")
    async with company.set_up().serving(**bubblewrap) as bot:
        assert "was refused" in (await bot.tell("Before.")).text
        await bot.settled()
        bot.set_up(f"{PRIVATE}channels:\n  {bot.principal(bot.chat.user)}:\n    network_allow: [pypi, '{site.host}']")

        assert "Hello from outside." in (await bot.tell("After.")).text
        assert f"only to: pypi, {site.host}" in system(bot.model.requests[-1])
        assert "was refused" in await bot.ask("Elsewhere.")


async def test_a_service_is_for_its_channels_and_roles_and_its_token_is_seen_nowhere(company, site, bubblewrap):
    member, guest = company.chat.user, company.chat.colleague
    channels = f"[{company.principal(member)}, {company.principal(guest)}]"
    entry = f"url: {site.url}\n    token: $WIKI\n    channels: {channels}\n    description: Our wiki."
    company.set_up(f"services:\n  wiki:\n    {entry}", guest=guest).model.script = fetching("wiki.service/hello")
    company.env["WIKI"] = TOKEN
    async with company.serving(**bubblewrap) as bot:
        assert "Hello from outside." in (await bot.tell("Read it.")).text
        assert "http://wiki.service/ stands for" in system(bot.model.requests[-1])
        assert "no such service" in (await bot.tell("Read it.", user=guest)).text
        assert "no such service" in await bot.ask("In a group.")
        assert "wiki.service" not in system(bot.model.requests[-1])
        await bot.settled()
        audit = await bot.audit()
        assert await bot.sql("SELECT count(*) FROM threads WHERE is_private") == [(1,)]

    assert [request.headers["Authorization"] for request in site.requests] == [f"Bearer {TOKEN}"]
    [entry] = [each for each in audit if each["action"] == "connected"]
    assert (entry["subject"], entry["actor"]) == ("wiki.service", bot.principal(member))
    assert TOKEN not in json.dumps(audit) + "".join(map(sent, bot.model.requests))


async def test_a_background_process_loses_the_network_with_its_owner_s_access(company, site, bubblewrap):
    poll = f"for n in {{1..1000}}; do curl -sS http://{site.host}/hello | grep refused && break; sleep 0.1; done"
    company.set_up(f"{PRIVATE}network_allow: ['{site.host}']")
    company.model.script = in_turn(call("bash", command=poll, background=True), "Polling.")
    async with company.serving(**bubblewrap) as bot:
        await bot.tell("Poll it.")
        before = len(site.requests)
        await until(lambda: len(site.requests) > before)

        await bot.operate("access", "revoke", bot.principal(bot.chat.user))

        await bot.until_sql(f"SELECT 1 FROM audit WHERE action = 'refused' AND subject = '{site.host}'")


async def test_a_schedule_s_refused_host_gets_one_card_that_holds_up_no_firing(company, site, bubblewrap):
    company.set_up(PRIVATE, admin=company.chat.user).model.script = fetching(f"http://{site.host}/hello")
    async with company.serving(**bubblewrap) as bot:
        await bot.add("every=1h")
        await bot.fire()
        card = await bot.card(chat=(await bot.headline()).chat)
        assert await bot.fire() == "done"
        assert await bot.sql("SELECT state FROM approvals") == [("pending",)]

        await bot.chat.click(card, "Always allow here")
        await until(lambda: site.requests)
        await bot.settled()

        await bot.fire()
        assert "Hello from outside." in (await bot.headline(3)).text


async def test_a_silent_schedule_speaks_once_of_a_refused_host_and_a_check_names_it(company, site, bubblewrap):
    company.model.script = in_turn(call("bash", command="curl -s http://site.test"), call("stay_silent"))
    async with company.set_up(admin=company.chat.user).serving(**bubblewrap) as bot:
        await bot.add("every=1h")
        assert [await bot.fire(), await bot.fire()] == ["silent"] * 2
        await bot.settled()
        assert ["was refused a host" in each.text for each in bot.headlines] == [True]
        assert (await bot.card(chat=bot.headlines[0].chat)).buttons == ["Deny", "Always allow here"]

        await bot.add('every=20m check="curl -sf http://other.test"')
        assert await bot.fire(2) == "failed"
        assert await bot.sql("SELECT count(*) FROM firings WHERE detail LIKE '%other.test was refused%'") == [(1,)]


async def test_what_a_schedule_s_check_reads_from_a_service_is_private(company, site, bubblewrap):
    company.set_up(f"web_allow: [127.0.0.1]\nservices:\n  wiki:\n    url: {site.url}\n    channels: '*'")
    company.model.script = in_turn(call("web_fetch", url=f"{site.url}/out?said=hello"), "Sent.")
    async with company.serving(**bubblewrap) as bot:
        await bot.add('every=1h check="curl -s wiki.service/hello"')
        bot.go_to(await bot.next_time())

        assert "has read private data" in (await bot.card()).text
    assert [request.path for request in site.requests] == ["/hello"]


async def test_a_member_can_withdraw_a_card_but_not_deny_the_host_for_good(company, site, bubblewrap):
    company.model.script = fetching("http://site.test")
    async with company.serving(**bubblewrap) as bot:
        await bot.chat.direct("Fetch it.")
        card = await bot.card()
        assert "Nothing is running" in (await bot.tell("!status")).text

        await bot.chat.click(card, "Deny")
        await bot.shows(card, "Withdrawn by")
        await bot.chat.direct("Again.")

        await bot.card(2)


async def test_erasing_a_person_ends_their_jobs_and_what_was_allowed_for_their_threads(company, site, bubblewrap):
    poll = f"for n in {{1..500}}; do curl -s http://{site.host}/$n; {(sleep := unique_sleep())} & sleep 0.1; done"
    company.model.script = in_turn(call("bash", command=poll, background=True), "Polling.")
    async with company.set_up(PRIVATE).serving(**bubblewrap) as bot:
        await bot.chat.direct("Poll it.")
        await bot.card()
        bot.model.script = lambda request: "Going on."
        await bot.operate("approvals", "approve", 1)
        await until(lambda: site.requests)
        await bot.settled()

        await bot.operate("erase", person := bot.principal(bot.chat.user), "--yes")

        await until(lambda: not processes(sleep))
        assert await bot.sql("SELECT * FROM allowances") == []
        assert person not in json.dumps(await bot.audit())


async def test_at_the_terminal_a_refused_host_does_not_turn_a_finished_goal_into_a_waiting_one(
    hartline, company, bubblewrap
):
    company.model.script = fetching("http://site.test/")
    hartline.env |= bubblewrap | {"HARTLINE_HOME": str(company.home)}

    asked = await hartline.run("ask", "Fetch it.")

    assert (await asked.end(), "may the sandbox connect" in asked.out) == (0, True)
    [request] = json.loads((await company.operate("approvals", "--json")).out)["requests"]
    assert (request["kind"], request["arguments"]) == ("host", {"host": "site.test"})
