"""Runbooks, called by the model and by a person."""

import asyncio
import json

import psutil
import pytest

from bots.problem import Problem
from core.policy import secrets
from core.systems import executing
from core.systems.runbooks import Runbook
from tests.core.bot import held
from tests.emulators.base import Chat, until
from tests.emulators.model import call, in_turn
from tests.platforms import only

SECRET = "deploy-1234-secret"


def declare(bot, script='echo "$1" >> ledger; echo "restarted $1"', more="", **options):
    """The runbook `restart`, whose script gets the service as $1."""
    runbook = {
        "description": "Restarts a service.",
        "command": ["sh", "-c", script, "sh", "{service}"],
        "parameters": {"service": {"type": "string"}},
        "folder": str(bot.home),
    }
    return bot.set_up(f"runbooks:\n  restart: {json.dumps(runbook | options)}\n{more}")


def ledger(bot):
    return path.read_text().splitlines() if (path := bot.home / "ledger").exists() else []


async def test_the_model_finds_a_runbook_and_it_runs_once_after_a_second_person_approves_its_command(stored_company):
    bot = declare(stored_company, approval="other")
    people, proposing = bot.chat, call("runbook", name="restart", arguments={"service": "web; touch pwned"})
    replies = iter([call("tool_search", query="restart"), proposing])
    bot.model.script = lambda request: next(replies, None) or request.results[-1]
    async with bot.serving():
        chat = await people.mention("restart it")
        card = await bot.card()
        assert "sh 'web; touch pwned'" in card.text
        assert "who had no part" in await people.click(card, "Approve")
        assert not ledger(bot)
        assert await people.click(card, "Approve", user=people.colleague) == "Approved."
        await bot.says(chat, "restarted web; touch pwned")
        await bot.says(chat, "✓ The runbook restart succeeded")
    first, second, *_ = bot.model.requests
    assert "runbook" not in first.tools
    assert "restart (Restarts a service.)" in first.messages[0]["content"]
    assert "service: text" in second.results[0]
    assert (ledger(bot), (bot.home / "pwned").exists()) == (["web; touch pwned"], False)
    story = [(each["action"], each["subject"]) for each in await bot.audit() if each["subject"].startswith("runbook")]
    assert story == [
        *((each, "runbook") for each in ("proposed", "refused", "approved", "ran")),
        ("ended", "runbook restart"),
    ]


async def test_people_hear_how_it_ended_though_the_model_never_answers(company):
    running = call("runbook", name="restart", arguments={"service": "web"})
    declare(company, approval="none").model.script = in_turn(running, held(asyncio.Event(), str))
    async with company.serving(HARTLINE_DRAIN_SECONDS="0") as bot:
        await bot.says(await bot.chat.direct("restart it"), "✓ The runbook restart succeeded")


async def test_a_person_runs_one_with_no_model_by_a_message_and_by_the_native_command(any_company):
    bot, people = declare(any_company), any_company.chat
    async with bot.serving():
        chat = await people.mention("!run restart service=“the web”")
        await people.click(await bot.card(1), "Approve")
        await until(lambda: [post for post in people.posts if "restarted the web" in post.text])
        await bot.settled()
        channel, _ = people.spare_channel()
        await people.command(type(chat)(channel), "run", "restart api")
        await people.click(card := await bot.card(2), "Deny")
        await bot.says(card.chat, "It was not run.")
    assert (card.chat.channel, ledger(bot), bot.model.requests) == (channel, ["the web"], [])


async def test_the_command_lists_runbooks_and_names_what_is_wrong_before_anything_starts(company):
    async with declare(company, approval="none").serving() as bot:
        assert "service: text" in (await bot.tell("!run")).text
        assert "no runbook “reboot”" in (await bot.tell("!run reboot")).text
        assert "service may not start with -" in (await bot.tell("!run restart --all")).text
        assert "more values than parameters" in (await bot.tell("!run restart web api")).text
        assert "not closed" in (await bot.tell('!run restart "web')).text
        assert await bot.sql("SELECT * FROM runs") == []


async def test_a_runbook_is_unknown_outside_its_roles_and_channels_and_a_broad_rule_does_not_waive_approval(company):
    bot, people = company, company.chat
    hidden = "  {}: {{description: Hidden., command: [touch, ledger], approval: none, {}}}\n".format
    more = hidden("wipe", "roles: admin") + hidden("elsewhere", "channels: 'telegram:-5'")
    declare(bot, more=f"{more}approvals:\n  all: {{tools: '*', verdict: allow}}")
    async with bot.serving():
        assert "no runbook “wipe”" in (await bot.tell("!run wipe")).text
        bot.model.script = in_turn(
            *(call("runbook", name=each) for each in ("wipe", "elsewhere", "restart")),
            call("runbook", name="restart", arguments={"service": "web"}),
        )
        await people.mention("go")
        await bot.card()
    wipe, elsewhere, restart = bot.model.requests[-1].results
    assert "No runbook named 'wipe'" in wipe
    assert elsewhere.endswith("There are: restart.")
    assert "service is missing" in restart
    assert "Hidden" not in json.dumps(bot.model.requests[0].body)
    assert len([each for each in await bot.audit("--action", "refused") if each["subject"] == "runbook"]) == 3


async def test_an_approval_does_not_cover_a_command_that_has_been_changed_since(company):
    bot, people = declare(company), company.chat
    async with bot.serving():
        await people.direct("!run restart web")
        card = await bot.card(1)
    async with declare(bot, "echo other >> ledger").serving():
        await people.click(card, "Approve")
        assert "echo other" in (await bot.card(2)).text
    assert (ledger(bot), bot.model.requests) == ([], [])


async def test_a_rule_that_asks_the_requester_does_not_stand_in_for_the_runbooks_stricter_approver(company):
    bot = declare(company, approval="other", more="approvals:\n  all: {tools: runbook, verdict: ask}")
    async with bot.serving():
        await bot.chat.mention("!run restart web")
        assert "who had no part" in await bot.chat.click(await bot.card(), "Approve")


@pytest.mark.usefixtures("quick_progress")
async def test_output_streams_to_the_card_and_a_long_one_becomes_a_file_without_secrets(company, monkeypatch):
    monkeypatch.setenv("HARTLINE_OWN_BUSINESS", "1")
    script = 'env; seq 100; echo "step one $TOKEN" >&2; until [ -e go ]; do sleep 0.05; done; exit 3'
    async with declare(company, script, approval="none", environment={"TOKEN": SECRET}).serving() as bot:
        chat = await bot.chat.direct("!run restart web")
        await until(lambda: any("│ step one ***" in card.text for card in bot.cards(chat)))
        assert "still working" in (await bot.tell("!run restart api")).text
        (bot.home / "go").touch()
        assert "(exit status 3)" in (await bot.says(chat, "The runbook restart failed")).text
        (log,) = (await until(lambda: [post for post in bot.chat.posts if post.files]))[0].files.values()
    assert log.endswith(b"99\n100\nstep one ***\n")
    assert b"HARTLINE_" not in log
    assert SECRET not in str(bot.chat.posts)


def is_gone(bot):
    pid = int(ledger(bot)[0])
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


async def test_at_its_time_limit_even_a_child_that_ignores_signals_is_ended(company, monkeypatch):
    monkeypatch.setattr(executing, "GRACE_SECONDS", 0.1)
    script = "trap '' TERM; sleep 600 & echo $! >> ledger; wait"
    async with declare(company, script, approval="none", max_seconds=2).serving() as bot:
        await bot.says(await bot.chat.direct("!run restart web"), "was stopped at its limit of 2 seconds")
        await until(lambda: is_gone(bot))


async def test_stop_ends_it_and_a_missing_program_is_named(company):
    more = "  absent: {description: Absent., command: [no-such-program], approval: none}"
    async with declare(company, "sleep 600 & echo $! >> ledger; wait", more, approval="none").serving() as bot:
        chat = await bot.chat.direct("!run restart web")
        await until(lambda: ledger(bot))
        await bot.chat.direct("!stop")
        await until(lambda: is_gone(bot))
        await bot.settled()
        await bot.chat.direct("!run absent")
        await bot.says(chat, "'no-such-program' cannot be run: No such file")


@pytest.mark.parametrize("words", ["!run restart web", "restart it"])
async def test_one_that_a_restart_has_interrupted_is_reported_as_unknown_and_not_repeated(company, words):
    bot = declare(company, "echo $$ >> ledger; sleep 600", approval="none")
    bot.model.script = in_turn(call("runbook", name="restart", arguments={"service": "web"}), "All is well.")
    async with bot.serving(HARTLINE_DRAIN_SECONDS="0"):
        chat = await bot.chat.direct(words)
        await until(lambda: ledger(bot))
    async with bot.serving():
        await bot.says(chat, "its outcome is unknown. It was not run again")
        await bot.settled()
    assert len(ledger(bot)) == 1


@only("slack")
async def test_a_native_command_in_a_channel_without_the_bot_says_that_nothing_was_run(any_company):
    bot, people = declare(any_company, approval="none"), any_company.chat
    async with bot.serving():
        await people.command(Chat(people.add_channel(member=False)), "run", "restart api")
        await until(lambda: "so I have not run it" in str(people.posts), what=lambda: str(people.posts))
    assert not ledger(bot)


async def test_a_secret_that_colours_have_parted_does_not_show_on_the_card():
    secrets.hide([SECRET])
    shown, argv = [], ["printf", f"{SECRET[:6]}\\033[31m{SECRET[6:]}\\n"]
    await executing.execute(Runbook(description="Prints.", command=argv), argv, shown.extend)
    assert shown == ["***"]


async def test_only_an_admin_approves_what_members_may_not_run_and_the_command_line_shows_the_command(company):
    bot, people = declare(company, approval="other", roles="admin"), company.chat
    async with bot.serving(HARTLINE_ADMINS=bot.principal(people.user)):
        await people.mention("!run restart web")
        assert "an admin who had no part" in await people.click(await bot.card(), "Approve", user=people.colleague)
        assert " sh web" in (await bot.operate("approvals")).out
    assert not ledger(bot)


async def test_the_server_does_not_start_with_a_runbook_that_anyone_in_the_world_could_run(company):
    with pytest.raises(Problem, match=r"they could use runbooks\.restart"):
        async with declare(company).serving(TELEGRAM_ALLOW="*"):
            pass
