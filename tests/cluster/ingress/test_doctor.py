"""What `hartline doctor` says about delivery by HTTP."""

import pytest

from bots.doctor.chats import examine
from bots.doctor.records import open_records
from bots.membership import admitted
from bots.roles import EVERY_ROLE
from bots.settings import load
from tests.emulators.base import until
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
    [
        ({"HARTLINE_PUBLIC_URL": ""}, "needs HARTLINE_PUBLIC_URL"),
        ({"TELEGRAM_WEBHOOK": "maybe"}, "boolean"),
    ],
)
async def test_a_webhook_setting_that_cannot_work_is_named(one, emulator, env, words):
    one.by_http()
    [fault] = load(one.env | emulator.env | env, one.home).platform_faults
    assert "TELEGRAM_WEBHOOK" in fault
    assert words in fault
