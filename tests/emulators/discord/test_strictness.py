"""The emulator refuses what Discord refuses. These speak to it directly, with no SDK between."""

import aiohttp
import pytest

from tests.emulators.discord import DiscordEmulator, Permission
from tests.emulators.discord.gateway import DIRECT_MESSAGES, GUILD_MESSAGES, GUILDS, MESSAGE_CONTENT

EVERYTHING = GUILDS | GUILD_MESSAGES | DIRECT_MESSAGES | MESSAGE_CONTENT


class Wire:
    def __init__(self, emulator, session):
        self.emulator, self.session = emulator, session
        self.messages = f"/channels/{(channel := emulator.new_channel())}/messages"
        self.channel = channel

    async def call(self, method, path, json=None, **options):
        headers = {"Authorization": f"Bot {self.emulator.env['DISCORD_BOT_TOKEN']}", "User-Agent": "DiscordBot (test)"}
        url = self.emulator.env["DISCORD_API_URL"] + path
        async with self.session.request(method, url, json=json, headers=headers, **options) as self.response:
            return await self.response.json() if self.response.status != 204 else {}

    async def post(self, **body):
        return await self.call("POST", self.messages, {"content": "hi"} | body)

    async def connect(self, op=2, **data):
        socket = await self.session.ws_connect(f"{self.emulator.gateway.url}?v=10&encoding=json")
        assert (await socket.receive_json())["op"] == 10
        await socket.send_json({"op": op, "d": {"token": self.emulator.token, "intents": EVERYTHING} | data})
        return socket


async def events(socket):
    """Everything sent so far: a heartbeat's acknowledgement marks the end."""
    await socket.send_json({"op": 1, "d": None})
    frames = []
    while (frame := await socket.receive_json())["op"] != 11:
        frames.append(frame)
    return frames


def row(ids, label="Go"):
    return {"type": 1, "components": [{"type": 2, "style": 1, "label": label, "custom_id": id} for id in ids]}


@pytest.fixture
async def emulator():
    async with DiscordEmulator() as emulator:
        yield emulator


@pytest.fixture
async def wire(emulator):
    async with aiohttp.ClientSession() as session:
        yield Wire(emulator, session)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"content": "x" * 2001}, 50035),
        ({"content": " \n"}, 50006),
        ({"nonce": "n" * 26}, 50035),
        ({"flags": 64}, 50035),
        ({"allowed_mentions": {"parse": ["users"], "users": ["1"]}}, 50035),
        ({"message_reference": {"message_id": "1"}}, 50035),
        ({"attachments": [{"id": "0"}]}, 50035),
        ({"components": [row("abcdef")]}, 50035),
        ({"components": [row(id) for id in "abcdef"]}, 50035),
        ({"components": [row("a"), row("a")]}, 50035),
        ({"components": [row(["a" * 101])]}, 50035),
        ({"components": [row("a", label="x" * 81)]}, 50035),
    ],
)
async def test_a_malformed_message_is_refused_and_recorded(emulator, wire, body, code):
    assert (await wire.post(**body))["code"] == code
    assert (emulator.posts, len(emulator.violations)) == ([], 1)


async def test_length_is_counted_in_code_points(wire):
    assert (await wire.post(content="🙂" * 2000))["content"] == "🙂" * 2000


async def test_eleven_files_are_too_many(wire):
    form = aiohttp.FormData()
    for number in range(11):
        form.add_field(f"files[{number}]", b"1", filename=f"{number}.txt")
    assert (await wire.call("POST", wire.messages, data=form))["code"] == 50035


async def test_a_wrong_token_is_unauthorized(emulator, wire):
    emulator.token = "another"
    await wire.post()
    assert wire.response.status == 401


async def test_mentions_ping_unless_forbidden_and_an_edit_must_forbid_them_again(emulator, wire):
    await wire.post(content="@everyone")
    quiet = await wire.post(content="@everyone", allowed_mentions={"parse": []})
    assert [post.pings for post in emulator.posts] == [["everyone"], []]
    await wire.call("PATCH", f"{wire.messages}/{quiet['id']}", {"content": "@everyone!"})
    assert emulator.posts[1].pings == ["everyone"]


async def test_a_bare_address_is_previewed_unless_the_flag_is_set_and_an_edit_can_clear_it(emulator, wire):
    text = "https://a.example/1 <https://b.example> `https://c.example` [d](https://d.example) [e](<https://e.example>)"
    await wire.post(content=text)
    path = f"{wire.messages}/{(await wire.post(content=text, flags=4))['id']}"
    await wire.call("PATCH", path, {"content": "https://f.example"})
    assert [post.previews for post in emulator.posts] == [["https://a.example/1", "https://d.example"], []]
    await wire.call("PATCH", path, {"flags": 0})
    assert emulator.posts[1].previews == ["https://f.example"]


async def test_an_edit_keeps_the_buttons_unless_it_names_others(emulator, wire):
    path = f"{wire.messages}/{(await wire.post(components=[row('a')]))['id']}"
    await wire.call("PATCH", path, {"content": "new"})
    assert emulator.posts[0].buttons == ["Go"]
    await wire.call("PATCH", path, {"components": []})
    assert emulator.posts[0].buttons == []


async def test_adding_and_removing_reactions_share_one_rate(emulator, wire):
    path = f"{wire.messages}/{(await wire.post())['id']}/reactions/👀/@me"
    await wire.call("PUT", path)
    await wire.call("DELETE", path)
    assert (wire.response.status, [sign.lasting for sign in emulator.signs]) == (429, [True])


async def test_a_token_works_after_the_response_and_for_fifteen_minutes(emulator, wire):
    application = emulator.world.application
    await wire.call("PUT", f"/applications/{application}/commands", [{"name": "help", "description": "d"}])
    command = await emulator.use("help", channel=wire.channel)

    async def fill_in():
        path = f"/webhooks/{application}/{command.token}/messages/@original"
        return (await wire.call("PATCH", path, {"content": "ok"})).get("code")

    assert await fill_in() == 10015
    await wire.call("POST", f"/interactions/{command.id}/{command.token}/callback", {"type": 5, "data": {"flags": 64}})
    assert (command.thinking, await fill_in(), command.thinking, command.private) == (True, None, False, True)
    assert await wire.call("GET", wire.messages) == []
    emulator.pass_time(901)
    assert await fill_in() == 50027


async def test_the_sixth_post_in_five_seconds_is_rate_limited(emulator, wire):
    for remaining in "43210":
        await wire.post()
        assert wire.response.headers["X-RateLimit-Remaining"] == remaining
    refusal = await wire.post()
    assert (wire.response.status, refusal["global"], len(emulator.posts)) == (429, False, 5)
    assert 0 < refusal["retry_after"] <= 5.01


async def test_a_nonce_holds_only_if_enforced_only_for_minutes_and_is_not_in_history(emulator, wire):
    first = await wire.post(nonce="n", enforce_nonce=True)
    assert (await wire.post(nonce="n", enforce_nonce=True))["id"] == first["id"]
    emulator.pass_time(600)
    await wire.post(nonce="n", enforce_nonce=True)
    await wire.post(nonce="n")
    assert first["nonce"] == "n"
    assert ["nonce" in message for message in await wire.call("GET", wire.messages)] == [False] * 3


async def test_permissions_are_enforced(emulator, wire):
    root = await wire.post()
    emulator.deny(wire.channel, Permission.READ_MESSAGE_HISTORY | Permission.CREATE_PUBLIC_THREADS)
    assert await wire.call("GET", wire.messages) == []
    assert (await wire.post(message_reference={"message_id": root["id"]}))["code"] == 160002
    assert (await wire.call("POST", f"{wire.messages}/{root['id']}/threads", {"name": "t"}))["code"] == 50013
    emulator.deny(wire.channel, Permission.SEND_MESSAGES)
    assert (await wire.post())["code"] == 50013
    emulator.deny(wire.channel, Permission.VIEW_CHANNEL)
    assert (await wire.post())["code"] == 50001


async def test_a_message_has_one_thread_which_shares_its_id(emulator, wire):
    root = (await wire.post())["id"]
    start = f"{wire.messages}/{root}/threads"
    assert (await wire.call("POST", f"/channels/{root}/messages", {"content": "early"}))["code"] == 10003
    assert (await wire.call("POST", start, {"name": "t" * 101}))["code"] == 50035
    assert (await wire.call("POST", start, {"name": "t"}))["id"] == root
    assert (await wire.call("POST", start, {"name": "t"}))["code"] == 160004


async def test_a_command_is_acknowledged_once_and_within_three_seconds(emulator, wire):
    goal = {"type": 3, "name": "goal", "description": "d"}
    commands = f"/applications/{emulator.world.application}/commands"
    assert (await wire.call("PUT", commands, [{"name": "Ask", "description": "d"}]))["code"] == 50035
    await wire.call("PUT", commands, [{"name": "ask", "description": "d", "options": [goal]}])

    async def acknowledge(command):
        reply = {"type": 4, "data": {"content": "ok"}}
        return (await wire.call("POST", f"/interactions/{command.id}/{command.token}/callback", reply)).get("code")

    prompt, late = await emulator.ask("one"), await emulator.ask("two")
    assert [await acknowledge(prompt), await acknowledge(prompt)] == [None, 40060]
    emulator.pass_time(3.1)
    assert await acknowledge(late) == 10062


async def test_a_file_link_must_be_signed_and_expires(emulator, wire):
    await emulator.mention("", files={"a.csv": b"1"}, channel=wire.channel)
    url = (await wire.call("GET", wire.messages))[0]["attachments"][0]["url"]
    statuses = [(await wire.session.get(address)).status for address in (url, url.partition("?")[0])]
    emulator.pass_time(2 * 86_400)
    assert [*statuses, (await wire.session.get(url)).status] == [200, 404, 404]


@pytest.mark.parametrize(
    ("data", "code"), [({"token": "wrong"}, 4004), ({"intents": None}, 4013), ({}, 4014), ({"op": 3}, 4003)]
)
async def test_a_bad_identify_closes_the_socket(emulator, wire, data, code):
    emulator.world.message_content = False
    assert (await (await wire.connect(**data)).receive()).data == code


async def test_passing_the_daily_identify_limit_resets_the_token(emulator, wire):
    emulator.gateway.identifies_left = 0
    assert (await (await wire.connect()).receive()).data == 4004
    await wire.post()
    assert wire.response.status == 401


async def test_intents_decide_what_a_session_sees(emulator, wire):
    await events(socket := await wire.connect(intents=GUILD_MESSAGES))
    await emulator.direct("unsubscribed")
    await emulator.chatter("hidden")
    await emulator.mention("shown")
    assert [frame["d"]["content"][-5:] for frame in await events(socket)] == ["", "shown"]


async def test_only_a_resumed_session_is_told_what_it_missed(emulator, wire):
    ready, server = await events(await wire.connect())
    resume = {"op": 6, "session_id": ready["d"]["session_id"], "seq": server["s"]}
    await emulator.disconnect()
    await emulator.mention("missed")
    assert [frame["t"] for frame in await events(await wire.connect())] == ["READY", "GUILD_CREATE"]
    resumed = await wire.connect(**resume)
    assert [frame["t"] for frame in await events(resumed)] == ["MESSAGE_CREATE", "RESUMED"]
    await resumed.close(code=1000)
    assert [(frame["op"], frame["d"]) for frame in await events(await wire.connect(**resume))] == [(9, False)]
