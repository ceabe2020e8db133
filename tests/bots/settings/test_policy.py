"""The sections of roles, approvals and budgets, and the mixes that the server refuses."""

import asyncio
import json
import re
from pathlib import Path

import pytest

from bots.live import Live
from bots.problem import Problem
from bots.serve import serve_until
from bots.settings import check_dangers, load
from tests.platforms import only

DOCS = Path(__file__).parents[3] / "docs"
TELEGRAM = {"TELEGRAM_BOT_TOKEN": "1:made-up", "TELEGRAM_ALLOW": "*"}
SLACK = {"SLACK_BOT_TOKEN": "xoxb-made-up", "SLACK_APP_TOKEN": "xapp-made-up", "SLACK_ALLOW": "*"}
GUESTS = TELEGRAM | {"TELEGRAM_ALLOW": "", "TELEGRAM_GUESTS": "*"}
NO_CAP = "budgets: {installation: {dollars_a_month: none}}"


def loaded(home, text="", *, has_server=False, **env):
    (home / "config.yaml").write_text(text)
    (home / "extensions_config.json").write_text(
        json.dumps({"mcpServers": {"db": {"command": "x"}} if has_server else {}})
    )
    return load({"HARTLINE_HOME": str(home), **env}, home)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("roles: {gest: {tools: []}}", "line 1, is no role.*Did you mean `guest`"),
        ("roles:\n  guest:\n    tools:", r"line 3, is empty.*\[\] for none"),
        ("approvals: {a: {tools: [bash], verdict: allow, chanels: ['slack:C1']}}", "Did you mean `channels`"),
        ("approvals: {a: {tools: [bash], verdict: allow, channels: ['#ops']}}", "not like `slack:C012`"),
        ("approvals: {a: {tools: [bash], verdict: allow, approver: other}}", "needs the verdict ask"),
        ("approvals: {a: {tools: [bash]}}", "verdict.* is missing"),
        ("approvals:\n  - tools: [bash]", "is a list. Write each entry under its name"),
        ("budgets: {persons: {dollars_a_day: 1}}", "Did you mean `person`"),
        ("budgets: {person: {dollars: 1}}", "is not a setting.*dollars_a_day"),
        ("budgets:\n  run:\n    dollars: 2,50", "line 3, is not valid: it should be a number such as"),
        ("budgets: {run: {dollars: 0}}", "greater than 0"),
        ("budgets: {run: 5}", "is a single value"),
        ("moderation_model: a\nmoderation_judge: openai/b", "Keep one of them"),
    ],
)
def test_a_mistake_that_could_allow_too_much_stops_the_start(tmp_path, text, told):
    with pytest.raises(Problem, match=told):
        loaded(tmp_path, text)


def test_a_name_that_matches_nothing_is_warned_of(tmp_path):
    text = "roles: {guest: {commands: [stauts], models: [fast]}}\napprovals: {a: {tools: [bsah], verdict: deny}}"
    warnings = " ".join(loaded(tmp_path, text).warnings)
    assert all(
        words in warnings for words in ("Did you mean `status`", "`fast`, which matches none", "Did you mean `bash`")
    )


def test_amounts_read_as_people_write_them_and_what_is_left_out_keeps_its_default(tmp_path):
    text = """budgets:
      run: {tokens: 1.5M}
      person:
        dollars_a_month: $1,200
      person:slack:U012: {dollars_a_day: none}"""
    settings = loaded(tmp_path, text).settings
    assert dict(settings.run_budget) == {"dollars": 5, "tokens": 1_500_000}
    budgets = [settings.budget(f"person:slack:{user}") for user in ("U012", "U034")]
    assert [(each.dollars_a_day, each.dollars_a_month) for each in budgets] == [(None, 1200), (25, 1200)]


@pytest.mark.parametrize(
    ("text", "env", "has_server", "told"),
    [
        ("", TELEGRAM, True, r"TELEGRAM_ALLOW=\* admits anyone.*the MCP server db.*open_tools"),
        ("roles: {guest: {tools: [db_query]}}", GUESTS, True, r"TELEGRAM_GUESTS=\*.*the MCP server db"),
        (
            "approvals: {a: {tools: [db_query], verdict: ask}, b: {tools: [db_*], verdict: deny}}",
            TELEGRAM,
            True,
            "server db",
        ),
        ("web_allow: [wiki.test]", GUESTS, False, "private hosts.*open_network"),
        (NO_CAP, TELEGRAM, False, "spend without end.*open_budget"),
        ("", TELEGRAM, False, None),
        ("", GUESTS, True, None),
        (NO_CAP, SLACK, True, None),
        ("approvals: {a: {tools: [db_*], verdict: deny}}", TELEGRAM, True, None),
        ("accept_risks: [open_tools]", TELEGRAM, True, None),
    ],
)
def test_a_dangerous_mix_is_named_and_its_parts_alone_are_fine(tmp_path, text, env, has_server, told):
    config = loaded(tmp_path, text, has_server=has_server, **env)
    assert config.platforms
    if told:
        with pytest.raises(Problem, match=told):
            check_dangers(config)
    else:
        check_dangers(config)


@only("telegram")
async def test_the_server_refuses_to_start_so_and_an_edit_cannot_get_there(tmp_path, emulator):
    live = Live(loaded(tmp_path, **TELEGRAM))
    (tmp_path / "config.yaml").write_text(NO_CAP)
    assert live.current().settings.budget("installation").dollars_a_month == 500
    with pytest.raises(Problem, match="dangerous together"):
        await serve_until(loaded(tmp_path, NO_CAP, **emulator.env | {"TELEGRAM_ALLOW": "*"}), asyncio.Event())
    assert not emulator.connections


@pytest.mark.parametrize("page", ["access", "approvals", "budgets", "retention"])
def test_the_manuals_examples_load_without_a_warning(tmp_path, page):
    [example] = re.findall(r"```yaml\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    assert loaded(tmp_path, example).warnings == []
