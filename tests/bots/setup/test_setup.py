"""`hartline setup`: at a terminal up to a first answer, and without prompts."""

import asyncio
import json
import stat
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import aiohttp
import pytest
from dotenv import dotenv_values

from adapters.slack.manifest import MANIFEST
from bots import asking, settings
from bots.current import port_file
from bots.setup import dialogue
from core.policy.claiming import HEARD
from tests.bots.setup.terminal import at_a_terminal
from tests.emulators.base import until
from tests.emulators.model import KEY
from tests.installed import Installation
from tests.platforms import only


@pytest.fixture
async def newcomer(tmp_path, emulators):
    """Nothing is set but where the platforms are."""
    addresses = {name: value for each in emulators.values() for name, value in each.env.items() if "_URL" in name}
    installation = Installation(tmp_path, addresses, warm=True)
    yield installation
    await installation.close()


def tokens_of(emulator):
    return {name: value for name, value in emulator.env.items() if name.endswith("_TOKEN")}


def said(emulator, chat, words):
    return until(lambda: any(words in post.text for post in emulator.posts_in(chat)), what=lambda: emulator.posts)


async def name_the_model(terminal, model):
    await terminal.answer("Which [1]:", "6")
    await terminal.answer("address [http://localhost:8000/v1]:", model.url.removeprefix("http://"))
    await terminal.shows("starts with http://")
    await terminal.answer("address [http://localhost:8000/v1]:", f"{model.url}/v1")
    await terminal.answer("as the server knows it:", "scripted")
    await terminal.answer("Enter for none]:", "sk-mistyped-1")
    await terminal.shows("refused my key. Fix: Check the key.")
    for question in ("Try again? [Y/n]", "Which [6]:", "/v1]:", "[scripted]:"):
        await terminal.answer(question)
    await terminal.answer("keeps the last one]:", f' "{KEY}"\N{ZERO WIDTH SPACE}')
    await terminal.shows("made a tool call")


async def enter_the_tokens(terminal, emulator):
    if emulator.platform == "slack":
        link = (await terminal.shows(r"https://api.slack.com/\S+ "))[0].strip()
        assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == MANIFEST
    for token in tokens_of(emulator).values():
        await terminal.answer(f"Enter skips {emulator.platform.title()}]:", token + "x")
        await terminal.shows("does not accept the token")
        await terminal.answer("Try again? [Y/n]")
        await terminal.answer("]:", f" {token} ")
    if emulator.platform == "discord":
        await terminal.shows(rf"client_id={emulator.world.application}\S+permissions=309237746752")
        emulator.world.is_invited = True
        await terminal.answer("check again? [Y/n]")


async def admit_and_claim(terminal, emulator):
    """Gives the code, a colleague's request from before it was sent, and the admin's chat."""
    platform = emulator.platform
    if platform != "telegram":
        await terminal.answer("? [Y/n]")
    await terminal.answer("with commas:", emulator.colleague * (platform == "telegram"))
    await terminal.answer("send to the bot? [Y/n]")
    code = (await terminal.shows(r"HL-\w{8}"))[0]

    early = await emulator.mention("Is it on yet?", user=emulator.colleague)
    guess = await emulator.direct("HL-AAAAAAAA", user=emulator.stranger)
    await said(emulator, guess, "not on this bot's allow-list")
    ours = await emulator.direct(f"/start {code}" if platform == "telegram" else code.lower())
    await said(emulator, ours, HEARD)
    await terminal.answer(f"({emulator.user}). Make them an admin? [Y/n]")
    return code, early, ours


async def test_a_newcomer_is_led_to_a_first_answer_on_each_platform(newcomer, emulators, model):
    slack, discord, _ = emulators.values()
    discord.world.is_invited = False
    slack.users[slack.stranger] = replace(slack.users[slack.stranger], is_guest=True)
    claims = {}
    async with at_a_terminal(newcomer, "setup") as terminal:
        await name_the_model(terminal, model)
        await terminal.answer("docker or none [none]:")
        for platform, emulator in emulators.items():
            await terminal.answer(f"Connect {platform.title()}? [y/N]", "y")
            await enter_the_tokens(terminal, emulator)
            claims[emulator] = await admit_and_claim(terminal, emulator)
        await terminal.answer("one run [5]:", "two")
        await terminal.answer("one run [5]:", "$2.50")
        await terminal.answer("one person [25]:")
        await terminal.answer("everything [500]:")
        if (await terminal.shows(r"at boot\? \[y/N\]|Next"))[0] != "Next":
            await terminal.answer("", "n")
        await terminal.shows("hartline serve")
        assert await terminal.end() == 0

    tokens = [token for emulator in emulators.values() for token in tokens_of(emulator).values()]
    assert not [secret for secret in (KEY, "sk-mistyped-1", *tokens) if secret in terminal.text]
    assert stat.S_IMODE((newcomer.home / ".env").stat().st_mode) == 0o600
    config = settings.load({"HARTLINE_HOME": str(newcomer.home)}, newcomer.folder)
    assert config.admins == tuple(f"{platform}:{emulator.user}" for platform, emulator in emulators.items())
    assert config.settings.run_budget.dollars == 2.5

    for emulator in claims:
        await emulator.direct("Hello")
    newcomer.env["HARTLINE_API_TOKEN"] = token = "a-token-that-is-long-enough"
    await (await newcomer.start("serve")).logs("Ready")
    for emulator, (code, early, ours) in claims.items():
        await said(emulator, ours, "You said: Hello")
        await said(emulator, early, "You said: Is it on yet?")
        assert not [request for request in model.requests if code in str(request.body).upper()]

    address = f"http://127.0.0.1:{port_file(config).read_text()}"
    async with aiohttp.ClientSession(address, headers={"Authorization": f"Bearer {token}"}) as api:
        edited = await api.patch("/api/models/scripted", json={"context_tokens": 64_000})
        added = await api.post("/api/models", json={"name": "other", "model": "openai/other", "is_default": True})
        assert (edited.status, added.status, (await added.json())["is_default"]) == (200, 201, True)


async def test_beside_a_server_that_server_takes_the_code_and_ctrl_c_keeps_what_is_finished(newcomer, emulators, model):
    emulator = emulators["telegram"]
    newcomer.home.mkdir()
    lines = [f"{name}={value}\n" for name, value in (model.env | tokens_of(emulator)).items()]
    (dotenv := newcomer.folder / ".env").write_text("".join(["# Ours\n", *lines]))
    server = await newcomer.start("serve")
    await server.logs("Connected")
    async with at_a_terminal(newcomer, "setup") as terminal:
        for question in (
            *("Use openai/scripted? [Y/n]", "[none]:", "Slack? [y/N]", "Discord? [y/N]", "Check Telegram? [Y/n]"),
            *("keeps the last one]:", "with commas:", "send to the bot? [Y/n]"),
        ):
            await terminal.answer(question)
        code = (await terminal.shows(r"HL-\w{8}"))[0]
        await said(emulator, await emulator.mention(code, user=emulator.colleague), "not on this bot's allow-list")
        ours = await emulator.direct(code)
        await terminal.answer(f"({emulator.user}). Make them an admin? [Y/n]")
        await terminal.answer("one run [5]:", "1")
        await terminal.shows(r"one person \[25\]:")
        assert await terminal.interrupt() == 130

    assert dotenv.read_text().startswith("".join(["# Ours\n", *lines]))
    assert not (newcomer.home / "config.yaml").exists()
    await said(emulator, await emulator.direct(code, user=emulator.stranger), "not on this bot's allow-list")
    await server.logs("Settings changed")
    await emulator.direct("!access")
    await said(emulator, ours, "you are an admin")
    assert "Another program" not in server.log


async def test_without_prompts_it_saves_what_it_is_given_and_a_second_run_changes_only_what_is_asked(
    unasked, home, tmp_path, model, emulators
):
    slack, discord, telegram = emulators.values()
    given = {name: value for each in (model, slack, discord) for name, value in each.env.items() if "ALLOW" not in name}
    (home / "config.yaml").write_text("# Agreed with finance\nbudgets:\n  person: {dollars_a_day: 3}\n")
    first = await unasked(
        "--team", "--admin", f"slack:{slack.user}", "--sandbox", "none", "--total-budget", "2k", **given
    )

    assert first.status == 0, first.error
    saved = dotenv_values(home / ".env")
    assert saved == given | {
        "HARTLINE_SANDBOX": "none",
        "HARTLINE_ADMINS": f"slack:{slack.user}",
        "SLACK_ALLOW": f"{slack.team}-members",
        "DISCORD_ALLOW": discord.world.guild,
    }
    budgets = settings.load({"HARTLINE_HOME": str(home)}, tmp_path).settings.budget
    assert (budgets("person").dollars_a_day, budgets("installation").dollars_a_month) == (3, 2000)
    assert (yaml := (home / "config.yaml").read_text()).startswith("# Agreed with finance\n")

    (tmp_path / ".env").write_text("SLACK_ALLOW=C0OLD\n")
    discord.world.message_content = False
    second = await unasked(
        "--allow", "slack:C0NEW", "--admin", "discord:" + discord.user, HARTLINE_ADMINS="slack:U0ENV"
    )

    assert (second.status, "Message Content Intent is off" in second.out.partition("Still to be mended")[2]) == (
        1,
        True,
    )
    assert "HARTLINE_ADMINS is also set in the environment" in second.out
    assert dotenv_values(tmp_path / ".env") == {"SLACK_ALLOW": "C0OLD,C0NEW"}
    assert dotenv_values(home / ".env") == saved | {"HARTLINE_ADMINS": f"slack:U0ENV,discord:{discord.user}"}
    assert (home / "config.yaml").read_text() == yaml
    assert not telegram.exchanges


@only("slack")
async def test_without_prompts_a_missing_or_refused_value_ends_it_and_is_not_saved(
    unasked, command, home, model, emulator
):
    async def refusal(*flags, **env):
        outcome = await unasked("--sandbox", "none", *flags, **env)
        assert outcome.status == 1
        return outcome.error

    assert "add --yes" in command("setup").error
    assert "Give --model" in await refusal()
    assert "like slack:U012" in await refusal("--admin", "@ann")
    assert "refused my key" in await refusal(**model.env | {"HARTLINE_MODEL_API_KEY": "sk-wrong-1"})
    assert not (home / ".env").exists()
    assert "HARTLINE_SANDBOX is not valid" in await refusal("--sandbox", "jail", **model.env)
    assert "should be a number" in await refusal("--run-budget", "lots")
    assert "--admin telegram:42 is for Telegram, which has no token" in await refusal("--admin", "telegram:42")
    assert "SLACK_APP_TOKEN is not set" in await refusal(**emulator.env | {"SLACK_APP_TOKEN": ""})
    assert "SLACK" not in (home / ".env").read_text()
    assert "Give --admin slack:ID" in await refusal(**emulator.env)

    calls = len(model.requests)
    assert "refused my key" in await refusal("--model-base-url", f"{model.url}/v1/")
    assert len(model.requests) == calls, "the saved key must not follow to another address"


@only("slack")
async def test_enter_on_a_second_run_does_not_admit_the_team_that_was_declined(
    command, home, model, emulator, monkeypatch
):
    given = model.env | emulator.env | {"SLACK_ALLOW": "", "HARTLINE_ADMINS": f"slack:{emulator.user}"}
    (home / ".env").write_text(before := "".join(f"{name}={value}\n" for name, value in given.items()))
    asked = []
    monkeypatch.setattr(asking, "can_ask", lambda: True)
    monkeypatch.setattr(asking, "line", lambda question: asked.append(question) or "")
    monkeypatch.setattr(dialogue, "getpass", lambda _: "")

    outcome = await asyncio.to_thread(command, "setup", HARTLINE_HOME=str(home), HARTLINE_SANDBOX="none")

    assert outcome.status == 0
    assert [question for question in asked if "every full member" in question]
    assert (home / ".env").read_text() == f"{before}HARTLINE_SANDBOX=none\n"


async def test_in_compose_the_next_commands_are_those_to_type_outside_the_container(unasked, model):
    said = (await unasked("--sandbox", "none", STARTED_BY="compose", **model.env)).out
    assert ("Start it: docker compose up -d" in said, "exec hartline hartline doctor" in said) == (True, True)
