import asyncio
import socket
from contextlib import asynccontextmanager, suppress

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from adapters.discord import connection
from adapters.discord.settings import ID, Settings
from core.adapter import Misconfigured, RetryAfter
from tests.adapters.steps import answer, download, texts
from tests.emulators.base import until
from tests.platforms import new_adapter, receiving


@asynccontextmanager
async def one_receive(adapter, inbox):
    task = asyncio.create_task(adapter.receive(inbox))
    yield task
    if task.cancel():
        with suppress(asyncio.CancelledError):
            await task


async def test_with_only_the_api_set_the_gateway_is_the_one_that_it_names(emulator, inbox):
    async with one_receive(new_adapter(emulator, gateway_url=None), inbox):
        await until(lambda: inbox.names)
        assert (inbox.names, emulator.connections) == (["hartline"], 1)


def test_a_token_for_another_api_goes_to_discords_gateway_only_on_request():
    own, elsewhere = "wss://gateway.discord.gg", {"bot_token": "t", "api_url": "http://127.0.0.1:1/api/v10"}
    assert Settings(bot_token="t").gateway(own) == own
    assert Settings(**elsewhere).gateway(own) is None
    assert Settings(**elsewhere, gateway_url=own).gateway(own) == own


@pytest.mark.parametrize(
    ("field", "value"), [("bot_token", "Bot s3cret"), ("api_url", "http://127.0.0.1:1"), ("gateway_url", "127.0.0.1")]
)
def test_a_bad_setting_is_explained_and_not_shown(field, value):
    with pytest.raises(ValidationError, match="must") as raised:
        Settings(**{"bot_token": "t", field: value})
    assert value not in str(raised.value)


def test_only_ids_can_be_allowed():
    assert [bool(ID.fullmatch(id)) for id in ("123456789012345678", "analyst", "1234")] == [True, False, False]


async def test_a_broken_connection_is_resumed_without_a_new_identify(emulator, adapter, inbox):
    await emulator.disconnect()
    await emulator.direct("a first direct message, which history could not find")
    await inbox.received(1)
    assert (emulator.gateway.identifies, emulator.gateway.resumes) == (1, 1)


async def test_a_silent_socket_is_reported_and_replaced_and_a_quiet_one_is_not(emulator, inbox, monkeypatch):
    emulator.gateway.heartbeat_seconds = 0.6
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 1.0)
    async with receiving(emulator, inbox):
        await until(lambda: emulator.gateway.heartbeats >= 3)
        assert not inbox.losses
        await emulator.go_silent()
        await emulator.direct("a first direct message, which history could not find")
        await inbox.received(1)
        await until(lambda: len(inbox.names) == 2)
        assert (len(inbox.losses), emulator.gateway.open_sockets, emulator.gateway.identifies) == (1, 1, 1)


async def test_twenty_forced_reconnects_leave_one_socket_and_each_message_once(emulator, adapter, inbox):
    channel = emulator.new_channel()
    for number in range(20):
        await (emulator.expire_sessions() if number % 5 == 4 else emulator.disconnect())
        await emulator.mention(str(number), channel=channel)
        await until(lambda expected=number + 2: len(inbox.names) == expected)
    await inbox.received(20)
    assert texts(inbox.offered) == [str(number) for number in range(20)]
    assert (len(inbox.losses), emulator.gateway.open_sockets) == (20, 1)


async def test_everything_goes_through_the_proxy_that_the_environment_names(emulator, inbox, monkeypatch):
    # A web server takes a proxy's requests as its own, and nothing listens at the addresses that they name.
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        emulator.world.url = unreachable = f"http://127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("http_proxy", emulator.url)
        monkeypatch.setenv("no_proxy", "")
        gateway = emulator.gateway.url.replace(emulator.url.removeprefix("http"), unreachable.removeprefix("http"))
        adapter = new_adapter(emulator, api_url=f"{unreachable}/api/v10", gateway_url=gateway)
        async with one_receive(adapter, inbox):
            await until(lambda: inbox.names)
            await emulator.direct("go", files={"a.csv": b"1"})
            [message] = await inbox.received(1)
            await adapter.send(answer(message))
            assert (await download(adapter, message.attachments[0]), texts(emulator.posts)) == (b"1", ["Done."])


def test_discord_itself_is_reached_through_https_proxy_unless_no_proxy_names_it(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "")
    assert Settings(bot_token="t").proxy() == "http://127.0.0.1:3128"
    monkeypatch.setenv("no_proxy", "discord.com")
    assert Settings(bot_token="t").proxy() is None


async def test_identifies_are_spaced_as_discord_asks(emulator, inbox, monkeypatch):
    emulator.gateway.identify_every = 0.3
    monkeypatch.setattr(connection, "IDENTIFY_EVERY", 0.6)
    async with receiving(emulator, inbox):
        await emulator.expire_sessions()
        await until(lambda: emulator.gateway.identifies == 2)
    assert not emulator.rate_limited


async def test_without_the_content_intent_mentions_work_and_the_log_says_what_to_switch_on(emulator, inbox):
    emulator.world.message_content = False
    with capture_logs() as logs:
        async with receiving(emulator, inbox):
            chat = await emulator.mention("one")
            await emulator.follow_up(chat, "hidden")
            await emulator.mention("two", channel=chat.thread)
            await inbox.received(2)
    assert (texts(inbox.offered), emulator.gateway.identifies) == (["one", "two"], 2)
    assert any("Message Content Intent" in entry["event"] for entry in logs)


async def test_the_days_last_identifies_are_not_spent_and_answers_still_go_out(emulator, inbox):
    async with receiving(emulator, inbox):
        await emulator.mention("go")
        [message] = await inbox.received(1)
    emulator.gateway.identifies_left = 3
    with capture_logs() as logs:
        async with one_receive(adapter := new_adapter(emulator), inbox):
            [warning] = await until(lambda: [entry for entry in logs if "daily limit" in entry["event"]])
            await adapter.send(answer(message))
    assert (warning["waiting_seconds"], emulator.gateway.identifies_left) == (3600, 3)


async def test_a_token_that_is_reset_stops_the_adapter_and_keeps_the_work(emulator, inbox):
    async with one_receive(adapter := new_adapter(emulator), inbox) as task:
        await until(lambda: inbox.names)
        await emulator.mention("go")
        [message] = await inbox.received(1)
        emulator.token = "another"
        with pytest.raises(RetryAfter, match="DISCORD_BOT_TOKEN"):
            await adapter.send(answer(message))
        await emulator.disconnect()
        with pytest.raises(Misconfigured, match="DISCORD_BOT_TOKEN"):
            await task


async def test_while_discord_is_unreachable_sends_can_be_retried(emulator, adapter, inbox):
    await emulator.direct("go")
    [message] = await inbox.received(1)
    await emulator.go_down()
    with pytest.raises(RetryAfter):
        await adapter.send(answer(message))
    with pytest.raises(OSError, match="Could not reach Discord"):
        await new_adapter(emulator).receive(inbox)


@pytest.mark.parametrize("kind", ["forbidden", "hang_before"])
async def test_a_known_gateway_is_used_when_its_lookup_fails(emulator, inbox, monkeypatch, kind):
    monkeypatch.setattr(connection, "LOOKUP_SECONDS", 0.2)
    emulator.inject("gateway", kind, times=1000)
    async with receiving(emulator, inbox):
        await emulator.mention("go")
        assert texts(await inbox.received(1)) == ["go"]


async def test_a_failed_lookup_never_sends_the_token_to_discords_own_gateway(emulator, inbox):
    emulator.inject("gateway", "forbidden")
    with pytest.raises(ConnectionError, match="DISCORD_GATEWAY_URL"):
        await new_adapter(emulator, gateway_url=None).receive(inbox)
