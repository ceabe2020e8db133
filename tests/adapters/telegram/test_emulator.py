"""The emulator refuses what Telegram refuses. These tests use no SDK."""

import asyncio
import json
import sys

import aiohttp
import pytest

from tests.emulators.base import Chat, until
from tests.emulators.telegram import TelegramEmulator
from tests.emulators.telegram.check_spec import check_value


@pytest.fixture
async def telegram():
    async with TelegramEmulator() as emulator:
        yield emulator


@pytest.fixture
async def call(telegram):
    async with aiohttp.ClientSession() as session:

        async def call(method, token=None, **arguments):
            form = aiohttp.FormData()
            for name, value in arguments.items():
                if isinstance(value, bytes):
                    form.add_field(name, value, filename="a.bin")
                else:
                    form.add_field(name, str(value))
            async with session.post(f"{telegram.url}/bot{token or telegram.token}/{method}", data=form) as response:
                reply = await response.json()
                assert response.status == reply.get("error_code", 200)
                return reply

        yield call


def texts(reply):
    return [update["message"]["text"] for update in reply["result"]]


def keyboard(**fields):
    return json.dumps({"inline_keyboard": [[{"text": "Go"} | fields]]})


async def test_tokens_and_methods_are_checked(call):
    assert (await call("GETME"))["ok"]
    assert (await call("getMe", token="1:wrong"))["description"] == "Unauthorized"
    assert (await call("getMe", token="shapeless"))["description"] == "Not Found"
    assert (await call("getHistory"))["description"] == "Not Found"


@pytest.mark.parametrize(
    ("method", "arguments", "description"),
    [
        ("sendMessage", {}, "message text is empty"),
        ("sendMessage", {"text": "<b> </b>", "parse_mode": "HTML"}, "text must be non-empty"),
        ("sendMessage", {"text": "x" * 4097}, "message is too long"),
        ("sendMessage", {"text": "x" * 4096 + "\u2060"}, "message is too long"),
        ("sendMessage", {"text": "<b>xy</b>" * 4000, "parse_mode": "HTML"}, "text is too long"),
        ("sendMessage", {"text": "<h1>x</h1>", "parse_mode": "HTML"}, "can't parse entities: Unsupported start tag"),
        ("sendMessage", {"text": "x", "reply_parameters": {"message_id": 1}}, "can't parse reply parameters JSON"),
        ("sendMessage", {"text": "x", "reply_markup": keyboard(callback_data="é" * 33)}, "BUTTON_DATA_INVALID"),
        ("sendMessage", {"text": "x", "reply_markup": keyboard()}, "text buttons are unallowed"),
        ("sendRichMessage", {"rich_message": '{"html": "<table>"}'}, "can't parse rich message"),
        ("sendMessageDraft", {"text": "x", "draft_id": 1}, "TEXTDRAFT_PEER_INVALID"),
        ("sendMessageDraft", {"text": "x", "draft_id": 0}, "RANDOM_ID_INVALID"),
        ("sendChatAction", {"action": "thinking"}, "wrong parameter action"),
        ("setMessageReaction", {"reaction": '[{"type": "emoji", "emoji": "⏳"}]'}, "REACTION_INVALID"),
        ("sendDocument", {}, "there is no document in the request"),
        ("sendDocument", {"document": "a.csv"}, "wrong remote file identifier"),
        ("sendDocument", {"document": b""}, "file must be non-empty"),
        ("sendDocument", {"document": b"1", "caption": "x" * 1025}, "message caption is too long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_malformed_call_is_refused_and_recorded(telegram, call, method, arguments, description):
    reply = await call(method, chat_id=telegram.group().id, **arguments)
    assert reply["description"].startswith(f"Bad Request: {description}")
    assert (len(telegram.violations), telegram.posts) == (1, [])


@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_an_upload_over_50_mb_is_refused(telegram, call):
    reply = await call("sendDocument", chat_id=telegram.group().id, document=bytes(50 * 2**20 + 1))
    assert reply["error_code"] == 413


async def test_length_counts_code_points_after_parsing_and_only_a_hundred_entities_count(telegram, call):
    await call("sendMessage", chat_id=telegram.group().id, text="<b>🙂</b>&lt;" * 2048, parse_mode="HTML")
    [post] = telegram.posts
    assert (post.text, len(post.entities)) == ("🙂<" * 2048, 100)


async def test_a_post_needs_its_chat_topic_and_parent(telegram, call):
    forum = telegram.group(forum=True).id
    for arguments, description in [
        ({"chat_id": telegram.stranger}, "chat not found"),
        ({"chat_id": forum, "message_thread_id": 1}, "message thread not found"),
        ({"chat_id": forum, "reply_parameters": '{"message_id": 9}'}, "message to be replied not found"),
    ]:
        assert (await call("sendMessage", text="x", **arguments))["description"] == f"Bad Request: {description}"


async def test_a_post_that_replies_to_nothing_is_outside_the_chain_and_links_are_previewed(telegram, call):
    chain = await telegram.mention("hi")
    await call("sendMessage", chat_id=chain.channel, text="https://example.com/ or example.org/a")
    await call("editMessageText", chat_id=chain.channel, message_id=2, text="https://example.net/")
    [post] = telegram.posts
    assert post.chat == Chat(chain.channel)
    assert post.previews == ["https://example.com/", "example.org/a", "https://example.net/"]


async def test_only_the_bots_own_text_can_be_edited_and_only_to_something_new(telegram, call):
    chain = await telegram.mention("hi")
    own = (await call("sendMessage", chat_id=chain.channel, text="x"))["result"]["message_id"]
    for message_id, description in [(chain.thread, "can't be edited"), (own, "is not modified"), (9, "not found")]:
        reply = await call("editMessageText", chat_id=chain.channel, message_id=message_id, text="x")
        assert description in reply["description"]


@pytest.mark.parametrize(("chats", "allowed", "wait"), [(1, 5, 5), (31, 30, 1)])
async def test_a_flood_is_told_how_long_to_wait(telegram, call, monkeypatch, chats, allowed, wait):
    rooms = [telegram.group() for _ in range(chats)]
    monkeypatch.setattr("tests.emulators.base.time", Clock(0))
    replies = [await call("sendMessage", chat_id=rooms[n % chats].id, text="x") for n in range(allowed + 1)]
    assert [reply["ok"] for reply in replies] == [True] * allowed + [False]
    assert replies[-1]["parameters"]["retry_after"] == wait


async def test_edits_share_a_groups_twenty_a_minute(telegram, call, monkeypatch):
    monkeypatch.setattr("tests.emulators.base.time", clock := Clock(0))
    room = telegram.group()
    await call("sendMessage", chat_id=room.id, text="first")
    for clock.now in range(2, 42, 2):
        reply = await call("editMessageText", chat_id=room.id, message_id=1, text=clock.now)
    assert (len(telegram.posts[0].earlier), reply["description"]) == (19, "Too Many Requests: retry after 20")


@pytest.mark.parametrize(("every", "allowed"), [(0, 20), (0.5, 40)])
async def test_typing_and_drafts_share_rates_of_their_own(telegram, call, monkeypatch, every, allowed):
    monkeypatch.setattr("tests.emulators.base.time", clock := Clock(0))
    room = telegram.private()
    for _ in range(allowed):
        assert (await call("sendChatAction", chat_id=room.id, action="typing"))["ok"]
        clock.now += every
    assert (await call("sendMessageDraft", chat_id=room.id, draft_id=1, text="x"))["error_code"] == 429
    assert (await call("sendMessage", chat_id=room.id, text="x"))["ok"]


class Clock:
    def __init__(self, now):
        self.now = now

    def monotonic(self):
        return self.now


async def test_updates_repeat_until_confirmed_or_a_day_old(telegram, call):
    telegram.updates.clock = (clock := Clock(0)).monotonic
    await telegram.direct("one")
    await telegram.direct("two")
    first = await call("getUpdates", limit=1)
    assert (texts(first), texts(await call("getUpdates"))) == (["one"], ["one", "two"])
    await call("getUpdates", offset=first["result"][0]["update_id"] + 1)
    assert texts(await call("getUpdates")) == ["two"]
    clock.now = 24 * 3600
    assert texts(await call("getUpdates")) == []


async def test_allowed_updates_persist_when_omitted(telegram, call):
    await call("getUpdates", allowed_updates='["poll"]')
    await call("getUpdates")
    await telegram.direct("unheard")
    assert texts(await call("getUpdates")) == []


async def test_a_second_poller_ends_the_first(telegram, call):
    first = asyncio.create_task(call("getUpdates", timeout=20))
    await until(lambda: telegram.connections)
    second = asyncio.create_task(call("getUpdates", timeout=20))
    assert (await first)["description"].startswith("Conflict: terminated by other getUpdates request")
    await telegram.direct("hi")
    assert texts(await second) == ["hi"]


async def test_a_killed_poller_is_no_connection_and_takes_no_update(telegram, call):
    poll = "import http.client as h, sys; c = h.HTTPConnection(sys.argv[1]); c.request('GET', sys.argv[2]); input()"
    client = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", poll, telegram.url.removeprefix("http://")),
        f"/bot{telegram.token}/getUpdates?timeout=60",
        stdin=asyncio.subprocess.PIPE,
    )
    await until(lambda: telegram.connections)
    client.kill()
    await telegram.direct("just then")
    await client.wait()
    await until(lambda: not telegram.connections)
    assert texts(await call("getUpdates")) == ["just then"]


async def test_an_upload_cut_short_has_no_effect(telegram, call, caplog):
    room = telegram.group()
    _, writer = await asyncio.open_connection("127.0.0.1", int(telegram.url.rpartition(":")[2]))
    writer.write(
        f"POST /bot{telegram.token}/sendDocument?chat_id={room.id} HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="document"; filename="a"\r\n\r\nhalf'.encode()
    )
    await call("getMe")
    writer.close()
    await writer.wait_closed()
    await call("sendDocument", chat_id=room.id, document=b"whole")
    assert ([post.files for post in telegram.posts], telegram.violations) == ([{"a.bin": b"whole"}], [])
    assert not caplog.records


async def test_privacy_mode_hides_mentions_and_chatter_from_a_bot_that_is_no_admin(telegram, call):
    telegram.privacy, room = True, telegram.group()
    own = (await call("sendMessage", chat_id=room.id, text="x"))["result"]["message_id"]
    for text in ("lunch?", f"{telegram.handle} hi", "/ask@other_bot hi", f"/ask{telegram.handle} hi"):
        telegram.say(room, text)
    telegram.say(room, "a reply", reply_to=own)
    room.bot_is_admin = True
    telegram.say(room, "dinner?")
    assert texts(await call("getUpdates")) == [f"/ask{telegram.handle} hi", "a reply", "dinner?"]


def test_the_spec_check_finds_missing_unknown_and_mistyped_fields():
    fields = [{"name": name, "types": ["Integer"], "required": True} for name in ("x", "y")]
    spec = {"types": {"Point": {"name": "Point", "fields": fields}}}
    assert check_value(spec, [{"x": 1, "y": 2}], ["Array of Point"], "p") == []
    assert check_value(spec, [{"x": True, "z": 2}], ["Array of Point"], "p") == [
        "p: y is missing",
        "p.x: True is not Integer",
        "p: z is not a field of Point",
    ]
