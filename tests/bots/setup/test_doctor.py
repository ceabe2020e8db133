"""`hartline doctor` against the emulators: a healthy installation, planted faults, and a running server."""

import asyncio
import json
import socket
import sqlite3
import sys
from contextlib import closing, suppress

import aiohttp
import pytest
from filelock import FileLock

from bots import settings
from bots.current import Setup
from bots.doctor import limits
from bots.home import make_home, server_lock
from bots.wiring import open_gateway, running
from storage.database import database_at
from tests.emulators.base import until
from tests.emulators.discord.world import Permission
from tests.emulators.model import KEY, Failure
from tests.installed import Installation
from tests.platforms import new_adapter


@pytest.fixture
def doctor(command, home, model):
    """Gives the exit status, and the findings that are not fine as {check: "state: details"}."""
    usual = model.env | {"HARTLINE_HOME": str(home), "HARTLINE_PORT": "0", "HARTLINE_SANDBOX": "none"}

    async def run(*flags, **env):
        outcome = await asyncio.to_thread(command, "doctor", "--json", *flags, **usual | env)
        report, found = json.loads(outcome.out), {}
        assert report["ok"] == (outcome.status == 0)
        assert not [
            value
            for name, value in (usual | env).items()
            if name.endswith(("TOKEN", "KEY")) and value and value in outcome.out
        ]
        for each in report["findings"]:
            if each["state"] in ("warning", "failure"):
                assert each["remedy"]
                found[each["check"]] = found.get(each["check"], "") + "{state}: {detail} {remedy}\n".format(**each)
        return outcome.status, found

    return run


def env_of(emulators):
    return {name: value for emulator in emulators.values() for name, value in emulator.env.items()}


async def rival(telegram):
    async with aiohttp.ClientSession() as http:
        while True:
            with suppress(aiohttp.ClientError):
                await http.get(f"{telegram.url}/bot{telegram.token}/getUpdates?timeout=20")
            await asyncio.sleep(0.1)


def assert_named(found, expected):
    assert found.keys() == expected.keys()
    for check, (state, *phrases) in expected.items():
        assert found[check].startswith(state), found[check]
        assert all(phrase in found[check] for phrase in phrases), found[check]


async def test_a_healthy_installation_passes_and_is_left_as_it_was(tmp_path, home, model, emulators, bubblewrap):
    telegram = emulators["telegram"]
    clock = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
    (home / "extensions_config.json").write_text(json.dumps({"mcpServers": {"clock": clock}}))
    env = model.env | env_of(emulators) | bubblewrap | {"HARTLINE_ADMINS": f"telegram:{telegram.user}"}
    await telegram.direct("Sent while nobody was listening")

    hartline = Installation(tmp_path, env | {"HARTLINE_SANDBOX_DISK_MB": "100"}, warm=True)
    run = await hartline.run("doctor")
    await hartline.close()

    assert (await run.end(), run.log) == (0, ""), run.out
    for words in ("made a tool call", "ran in a bubblewrap sandbox", "clock offers 2 tools", "No other program is"):
        assert words in run.out
    assert run.out.count("Signed in as") == 3
    assert [path.name for path in home.iterdir()] == ["extensions_config.json"]
    assert (len(telegram.updates.pending), telegram.updates.allowed) == (1, [])
    assert emulators["discord"].gateway.identifies_left == 1000


async def test_each_planted_fault_is_named_with_its_remedy(doctor, home, model, emulators, monkeypatch):
    slack, discord, telegram = emulators.values()
    model.script = lambda _: "I have no tools."
    slack.scopes -= {"files:write"}
    discord.world.message_content, discord.world.interactions_url = False, "https://example.com/interactions"
    discord.world.granted &= ~Permission.ATTACH_FILES
    telegram.privacy = True
    (home / "hartline.db").write_bytes(b"Not a database. " * 100)
    (home / "extensions_config.json").write_text('{"mcpServers": {"tickets": {"command": "no-such-program"}}}')
    (home / ".env").write_text(f"HARTLINE_MODEL_API_KEY={KEY}\nHARTLINE_MAX_TURN=5\n")
    (home / ".env").chmod(0o644)
    monkeypatch.setenv("PATH", str(home))
    planted = {
        "SLACK_APP_TOKEN": "xapp-1-revoked",
        "TELEGRAM_ALLOW": "*",
        "HARTLINE_SANDBOX": "bubblewrap",
        "HARTLINE_SANDBOX_DISK_MB": str(10**9),
        "HARTLINE_API_TOKEN": "short-1234",
    }

    with socket.create_server(("127.0.0.1", 0)) as taken:
        async with running(rival(telegram)):
            status, found = await doctor(**env_of(emulators) | planted, HARTLINE_PORT=str(taken.getsockname()[1]))

    assert status == 1
    assert_named(
        found,
        {
            "settings": ("warning", "Did you mean HARTLINE_MAX_TURNS?"),
            "model": ("failure", "did not make the tool call"),
            "slack.scopes": ("failure", "lacks files:write", "reinstall"),
            "slack.app_token": ("failure", "invalid_auth", "connections:write"),
            "discord.intents": ("failure", "Message Content Intent is off"),
            "discord.interactions": ("failure", "Interactions Endpoint URL"),
            "discord.permissions": ("failure", "lacks Attach Files", "permissions=309237746752"),
            "telegram.privacy": ("warning", "/setprivacy"),
            "telegram.pollers": ("failure", "Another program is polling"),
            "sandbox": ("failure", "apt install bubblewrap"),
            "database": ("failure", "not a database"),
            "disk": ("warning", "HARTLINE_SANDBOX_DISK_MB"),
            "port": ("failure", "is held by", "HARTLINE_PORT"),
            "mcp": ("failure", "tickets is unavailable", "no-such-program"),
            "risks.dangers": ("failure", "could use the MCP server tickets"),
            "risks.everyone": ("warning", "TELEGRAM_ALLOW=*"),
            "risks.admin": ("warning", "HARTLINE_ADMINS"),
            "risks.files": ("warning", "chmod 600"),
            "risks.api_token": ("warning", "shorter"),
        },
    )


async def test_refused_keys_and_unreachable_servers_are_told_apart(doctor, home, model, emulators, closed_port):
    slack, discord, telegram = emulators.values()
    usual, nowhere = env_of(emulators) | {"HARTLINE_ADMINS": f"slack:{slack.user}"}, f"http://127.0.0.1:{closed_port}"
    tokens = {
        "SLACK_BOT_TOKEN": "xoxb-1-revoked",
        "DISCORD_BOT_TOKEN": "a.revoked.1",
        "TELEGRAM_BOT_TOKEN": "1:revoked1",
    }
    _, found = await doctor(**usual | tokens, HARTLINE_MODEL_API_KEY="sk-revoked-1")
    refused = {f"{name}.bot_token": ("failure", "does not accept the token", "_BOT_TOKEN") for name in emulators}
    assert_named(found, refused | {"model": ("failure", "refused my key", "Check HARTLINE_MODEL_API_KEY")})

    _, found = await doctor(HARTLINE_MODEL_API_KEY=f"{KEY}\N{ZERO WIDTH SPACE}")
    assert "may be invisible. Check HARTLINE_MODEL_API_KEY" in found["model"]
    assert "usually ends in /v1" in (await doctor(HARTLINE_MODEL_BASE_URL=model.url))[1]["model"]

    addresses = {
        "SLACK_API_URL": f"{nowhere}/api/",
        "DISCORD_API_URL": f"{nowhere}/api/v10",
        "TELEGRAM_API_URL": nowhere,
    }
    _, found = await doctor(**usual | addresses, HARTLINE_MODEL_BASE_URL=nowhere)
    lost = {f"{name}.bot_token": ("failure", "could not be reached", "_API_URL") for name in emulators}
    assert_named(found, lost | {"model": ("failure", "could not be reached", "HARTLINE_MODEL_BASE_URL")})

    telegram.webhook.url, discord.world.is_invited = f"https://hooks.example/{telegram.token}", False
    model.script = lambda _: Failure(400, "Unsupported parameter: banana")
    (home / "file").touch()
    _, found = await doctor(**usual, HARTLINE_HOME=str(home / "file" / "data"))
    assert_named(
        found,
        {
            "model": ("failure", "Unsupported parameter: banana"),
            "discord.permissions": ("failure", "in no server", f"client_id={discord.world.application}"),
            "telegram.webhook": ("failure", "go to hooks.example", "deleteWebhook"),
            "disk": ("failure", "not a folder", "HARTLINE_HOME"),
        },
    )


async def test_settings_that_do_not_load_and_the_starter_model_are_findings(doctor, home, model):
    (home / "config.yaml").write_text("max_turns: many\n")
    status, found = await doctor()
    assert status == 1
    assert_named(found, {"settings": ("failure", "config.yaml, line 1")})

    (home / "config.yaml").unlink()
    unset = dict.fromkeys(model.env, "") | {"HARTLINE_HOST": "0.0.0.0", "HARTLINE_STARTER_MODEL": "some/model"}
    status, found = await doctor(**unset)
    assert status == 0
    assert_named(
        found,
        {
            "model": ("warning", "downloaded at the first start"),
            "platforms": ("warning", "hartline setup"),
            "risks.http": ("warning", "HARTLINE_PUBLIC_URL"),
        },
    )
    status, found = await doctor("--strict", **unset, HARTLINE_PUBLIC_URL="https://bot.example.com")
    assert (status, "risks.http" in found) == (1, False)


async def test_a_check_that_hangs_or_breaks_is_a_finding():
    async def broken():
        raise KeyError("id")

    [late], [lost] = await limits.limited("a", asyncio.Event().wait(), 0.01), await limits.limited("b", broken())
    assert (late.state, late.detail) == ("failure", "There was no answer within 0.01 seconds.")
    assert (lost.state, "KeyError" in lost.detail) == ("failure", True)


async def test_our_own_server_is_no_rival_and_is_not_disturbed(doctor, home, emulators, database_url):
    telegram = emulators["telegram"]
    env = telegram.env | {"TELEGRAM_ALLOW": "", "HARTLINE_HOME": str(home), "HARTLINE_DATABASE_URL": database_url}
    make_home(config := settings.load(env, home))
    server_lock(config).with_suffix(".port").write_text("2026")
    with FileLock(server_lock(config)):
        async with open_gateway(Setup(config)) as gateway, running(gateway.intake(new_adapter(telegram)).listen()):
            async with gateway.database.write() as work:
                await work.grants.set(f"telegram:{telegram.user}", "admin", "terminal:local")
            poll = await until(lambda: telegram.updates.poll)
            assert await doctor(**env) == (0, {})
            assert telegram.updates.poll is poll

            async with running(rival(telegram)):
                await until(lambda: telegram.updates.poll not in (poll, None))
                other = telegram.updates.poll
                await until(lambda: telegram.updates.poll not in (other, None))
            _, found = await doctor(**env)
    assert_named(found, {"telegram.pollers": ("failure", "Another program")})


@pytest.mark.unmigrated
async def test_a_database_is_never_migrated(doctor, home, database_url):
    database = database_at(database_url, home)
    assert (await database.condition()).schema is None
    assert "database" not in (await doctor(HARTLINE_DATABASE_URL=database_url))[1]
    assert (await database.condition()).schema is None
    await database.close()


async def test_a_database_of_a_newer_release_is_named(doctor, home):
    with closing(sqlite3.connect(home / "hartline.db")) as database, database:
        database.execute("CREATE TABLE alembic_version AS SELECT '9999' AS version_num")
    assert "newer Hartline" in (await doctor())[1]["database"]
