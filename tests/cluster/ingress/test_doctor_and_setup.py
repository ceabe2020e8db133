"""What `hartline doctor` and `hartline setup` say about delivery by HTTP."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from dotenv import dotenv_values

from bots.doctor.chats import examine
from bots.doctor.records import open_records
from bots.membership import admitted
from bots.roles import EVERY_ROLE
from bots.settings import load
from core.policy.claiming import HEARD
from tests.bots.setup.terminal import at_a_terminal
from tests.bots.setup.test_setup import said
from tests.deploy.nginx import free_port
from tests.emulators.base import until
from tests.emulators.model import call
from tests.installed import Installation
from tests.platforms import only


async def finding(fleet, check, **env):
    config = load(fleet.env | fleet.chat.env | env, fleet.home)
    [(platform, settings)] = config.platforms.items()
    async with open_records(config) as records:
        checkup = await examine(platform, settings, records)
    [found] = [each for each in checkup.findings if each.check == f"{platform.name}.{check}"]
    return f"{found.state}: {found.detail} {found.remedy}"


@only("slack")
async def test_the_doctor_makes_slacks_test_of_the_request_url(one, balancer):
    one.by_http()
    assert "Set HARTLINE_PUBLIC_URL" in await finding(one, "request_url")
    assert (await finding(one, "signing_secret", SLACK_SIGNING_SECRET="xapp-1-mistaken")).startswith("warning")
    one.env["HARTLINE_PUBLIC_URL"] = balancer.url
    assert (await finding(one, "request_url")).startswith(f"skipped: It is {balancer.url}/platforms/slack")

    await one.start("ingress")
    with admitted(one.config, EVERY_ROLE):
        assert (await finding(one, "request_url")).startswith("ok")
        changed = await finding(one, "request_url", SLACK_SIGNING_SECRET="0" * 32)
        assert changed.startswith("failure")
        assert "SLACK_SIGNING_SECRET has changed" in changed
        balancer.ports = []
        assert "HTTP 502" in await finding(one, "request_url")


@only("telegram")
async def test_the_doctor_knows_our_webhook_from_a_rivals_and_changes_nothing(one, emulator, balancer):
    one.by_http()
    assert "at the next start" in await finding(one, "webhook")
    assert not emulator.webhook.url
    await one.start("ingress")
    with admitted(one.config, EVERY_ROLE):
        assert (await finding(one, "webhook")).startswith(f"ok: Telegram delivers to {balancer.url}")
        assert "TELEGRAM_WEBHOOK is off" in await finding(one, "webhook", TELEGRAM_WEBHOOK="false")
        balancer.ports = []
        await emulator.direct("hello")
        await until(lambda: emulator.answers)
        assert (await finding(one, "webhook")).startswith("failure: Telegram cannot deliver")


@only("telegram")
@pytest.mark.parametrize(
    ("env", "words"),
    [({"HARTLINE_PUBLIC_URL": ""}, "needs HARTLINE_PUBLIC_URL"), ({"TELEGRAM_WEBHOOK": "https://a.example"}, "boolean")],
)
async def test_a_webhook_setting_that_cannot_work_is_named(one, emulator, env, words):
    one.by_http()
    [fault] = load(one.env | emulator.env | env, one.home).platform_faults
    assert "TELEGRAM_WEBHOOK" in fault
    assert words in fault


@only("slack")
async def test_setup_makes_an_app_that_delivers_by_http_and_takes_the_code_that_way(tmp_path, emulator, model):
    model.script = lambda request: call("report_number", number=int(request.texts[-1].rstrip(".").split()[-1]))
    emulator.deliver_by_http(f"http://127.0.0.1:{(port := free_port())}")
    env = {"SLACK_API_URL": emulator.env["SLACK_API_URL"], "HARTLINE_PORT": str(port)}
    newcomer = Installation(tmp_path, model.env | env | {"HARTLINE_PUBLIC_URL": "https://bot.example"})
    async with at_a_terminal(newcomer, "setup") as terminal:
        await terminal.answer("Use openai/scripted? [Y/n]")
        await terminal.answer("[none]:")
        await terminal.answer("Connect Slack? [y/N]", "y")
        await terminal.answer("not through a socket? [y/N]", "y")
        link = (await terminal.shows(r"https://api.slack.com/\S+ "))[0].strip()
        await terminal.answer("Enter skips Slack]:", emulator.bot_token)
        await terminal.answer("Enter skips Slack]:", emulator.signing_secret)
        for question in ("? [Y/n]", "with commas:", "send to the bot? [Y/n]"):
            await terminal.answer(question)
        await terminal.shows("verify the Request URL")
        await said(emulator, await emulator.direct((await terminal.shows(r"HL-\w{8}"))[0]), HEARD)

    manifest = json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0])
    settings, [command] = manifest["settings"], manifest["features"]["slash_commands"]
    urls = {settings["event_subscriptions"]["request_url"], settings["interactivity"]["request_url"], command["url"]}
    assert (urls, settings["socket_mode_enabled"]) == ({"https://bot.example/platforms/slack"}, False)
    saved = dotenv_values(newcomer.home / ".env")
    assert (saved["SLACK_SIGNING_SECRET"], "SLACK_APP_TOKEN" in saved) == (emulator.signing_secret, False)
    assert emulator.signing_secret not in terminal.text
