"""`make test-cluster`: `hartline setup` at a terminal, for a Slack app that delivers by HTTP."""

import json
from urllib.parse import parse_qs, urlsplit

from dotenv import dotenv_values

from core.policy.claiming import HEARD
from tests.bots.setup.terminal import at_a_terminal
from tests.bots.setup.test_setup import said
from tests.deploy.nginx import free_port
from tests.emulators.model import call
from tests.installed import Installation
from tests.platforms import only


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
