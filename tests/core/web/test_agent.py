"""The web tools as a run has them, from the operator's settings to the chat."""

import re

import pytest

from bots.problem import Problem
from bots.settings import load
from tests.core.agent.scripts import sent, task_of, tasks, team, within
from tests.emulators.model import call, in_turn
from tests.emulators.web_search import KEY

TOOLS = {"web_search", "web_fetch"}


async def test_a_sub_agent_searches_and_reads_in_a_small_window_and_the_lead_shares_its_ledger(
    one_bot, model, site, searches
):
    body = "".join(f"<p>Team {number} in this made-up survey shipped {number * 3} parts.</p>" for number in range(300))
    url = site.add("/survey", f"<html><title>Made-up survey</title><article>{body}</article></html>", "text/html")
    searches.hits = [("Made-up survey", url, "Teams shipped parts.")]

    def found(pattern, request):
        return re.search(pattern, request.results[-1])[1]

    researcher = in_turn(
        call("web_search", query="parts shipped"),
        lambda request: call("web_fetch", url=found(r"> (http\S+)", request)),
        lambda request: call("web_fetch", url=url, offset=int(found(r"offset=(\d+)", request))),
        lambda request: f"Read on to: {found(r'> (Team .*)', request)}",
    )
    lead = in_turn(
        tasks("research"),
        call("web_fetch", url=site.add("/note.txt", "A note.")),
        lambda request: f"The note is source {found(r'Cite as ..S(.)', request)}.",
    )
    model.script = within(8000, team(lead, researcher))
    env = {f"HARTLINE_{name.upper()}": value for name, value in searches.settings("brave").items()}
    async with one_bot.serving(**env, HARTLINE_WEB_ALLOW="127.0.0.0/8", HARTLINE_MODEL_CONTEXT_TOKENS="8000"):
        assert await one_bot.ask("How many parts were shipped?") == "The note is source 2."
    last = [request for request in model.requests if task_of(request)][-1]
    teams = [int(number) for number in re.findall(r"> Team (\d+) in", "\n".join(last.results))]
    assert teams == list(range(len(teams)))
    assert len(teams) > 40
    assert [request.path for request in site.requests] == ["/survey", "/note.txt"]
    assert not any(KEY in sent(request) for request in model.requests)


@pytest.mark.parametrize(("web", "told"), [("on", "is refused"), ("off", "There is no tool named")])
async def test_a_local_page_is_refused_as_installed_and_the_web_can_be_turned_off(one_bot, model, site, web, told):
    model.script = in_turn(call("web_fetch", url=site.add("/", "private")), "Done.")
    async with one_bot.serving(HARTLINE_WEB=web):
        await one_bot.ask("Read it.")
    assert told in model.requests[-1].results[0]
    assert TOOLS & set(model.requests[0].tools) == (TOOLS if web == "on" else set())
    assert not site.requests


@pytest.mark.parametrize(
    ("name", "value", "told"),
    [
        ("HARTLINE_WEB_ALLOW", "wiki.test, https://docs.test/", "Entry 2 should be a host"),
        ("HARTLINE_SEARCH_PROVIDER", "bing", "'ddgs', 'searxng', 'brave', 'tavily' or 'serpapi'"),
        ("HARTLINE_SEARCH_API_KEY", KEY, "Set HARTLINE_SEARCH_PROVIDER"),
        ("HARTLINE_SEARCH_URL", "http://searx.test", "Set HARTLINE_SEARCH_PROVIDER"),
    ],
)
def test_a_bad_setting_is_named_at_start(tmp_path, name, value, told):
    with pytest.raises(Problem, match=f"{name}, in the environment, is not valid: .*{told}") as raised:
        load({"HARTLINE_HOME": str(tmp_path), name: value}, tmp_path)
    assert KEY not in str(raised.value)
