"""Check the emulator's routes, and the real adapter's traffic with it, against Discord's OpenAPI description.

    python -m tests.emulators.discord.check_spec SPECS_FOLDER

The folder holds discord/openapi.json, from the discord/discord-api-spec repository. It does not cover the gateway.
"""

import asyncio
import json
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from adapters.discord import guide
from adapters.discord.settings import Settings
from core.adapter import PlatformError
from core.archive import Wanted
from core.cards import Card
from core.history.reading import Bounds
from core.messages import Button, Conversation, File, Outgoing, Text
from tests.emulators.base import until
from tests.emulators.discord import DiscordEmulator
from tests.emulators.discord.http import PREFIX
from tests.emulators.discord.world import PRIVATE_THREAD
from tests.platforms import RecordingInbox, receiving, standing_by


async def exercise(emulator, file):
    """Have the adapter use every route, with successes and refusals."""
    inbox = RecordingInbox()
    await guide.examine(Settings(bot_token=emulator.token, api_url=emulator.env["DISCORD_API_URL"]), None)
    async with receiving(emulator, inbox) as adapter:
        chat = await emulator.mention("sum it", files={"売上.csv": b"1,2"})
        private = await emulator.direct("hello")
        await emulator.mention("no threads here", channel=emulator.voice_chat)
        commands = [await emulator.ask("sum it", channel=channel) for channel in (None, private.channel)]
        await until(lambda: all(command.response for command in commands))
        for number, message in enumerate(await inbox.received(5)):
            card = Outgoing(f"card{number}", message.conversation, Card("working", 4), 0, message.message_id)
            await adapter.signal(message.conversation, message.message_id, first=True)
            await adapter.edit(card, await adapter.send(replace(card, buttons=(Button("Stop", "stop", danger=True),))))
            await adapter.unsignal(message.conversation, message.message_id)
            await adapter.send(replace(card, key=f"file{number}", part=file))
        first = inbox.messages[0]
        assert (await adapter.place(first.conversation, emulator.user)).is_member
        assert not (await adapter.place(first.conversation, "1")).is_member
        async with standing_by(emulator, inbox) as other:
            assert (await other.place(first.conversation, emulator.user)).is_member
        await adapter.direct(emulator.colleague)
        await converse(emulator, adapter, inbox, file)
        emulator.pass_time(2 * 86_400)
        assert [chunk async for chunk in adapter.download(first.attachments[0])] == [b"1,2"]
        emulator.archive(chat)
        await read_history(emulator, adapter, chat, private)
        with suppress(PlatformError):
            await adapter.edit(Outgoing("card0", first.conversation, Card("done", 5), 0), emulator.posts_in(chat)[0].id)
        emulator.inject("post", "bad_markup")
        emulator.inject("post", "rate_limit")
        for _ in range(2):
            with suppress(PlatformError):
                await adapter.send(Outgoing("refused", first.conversation, Card("done", 5), 0))
    before = len(inbox.messages)
    await emulator.follow_up(chat, "missed", files={"a.csv": b"1"})
    await emulator.direct("missed")
    await emulator.mention("missed", channel=emulator.voice_chat)
    emulator.archive(chat)
    async with receiving(emulator, inbox):
        await inbox.received(before + 3)


async def converse(emulator, adapter, inbox, file):
    """Clicks, commands' replies, and history with each kind of message in it."""
    await emulator.click(next(post for post in emulator.posts if post.earlier), "Stop")
    await emulator.use("files", "total.csv")
    command = (await inbox.received(6))[-1]
    for number, part in enumerate((file, Text("There.", "There."), file)):
        await adapter.send(Outgoing(f"reply{number}", command.origin, part, 0, command.message_id))
    await emulator.voice(b"OggS")
    chat = await emulator.alert("Disk full", f"Ask {emulator.tag(emulator.stranger)} or <@1>")
    await emulator.forward("see this", files={"b.csv": b"2"}, channel=chat.thread)
    emulator.say(chat.thread, "restarted", user=emulator.world.add_webhook("deploys"))
    await emulator.follow_up(chat, "why?", mention=True)
    message = (await inbox.received(8))[-1]
    assert len(await adapter.earlier(message.conversation, message.message_id, 10)) == 3


async def read_history(emulator, adapter, chat, private):
    """A channel with an archived thread, and a private thread, both from a direct message."""
    parent = emulator.world.channels[chat.channel]
    apart = emulator.world.add_channel(PRIVATE_THREAD, "apart", parent=parent, owner=emulator.user)
    emulator.world.add_message(apart, emulator.user, "between us")
    for channel in (parent, apart):
        wanted = Wanted(Conversation("discord", "", private.channel), "", (emulator.user,), channel.id)
        opened = await adapter.open(wanted, Bounds())
        assert [each async for each in opened.messages]


def mismatches(spec, schema, value):
    validator = Draft202012Validator(schema | {"components": spec["components"]})
    if error := best_match(validator.iter_errors(value)):
        yield f"{error.json_path}: {error.message[:200]}"


def problems(spec, call):
    operation = spec["paths"][call.route][call.method.lower()]
    for name in call.query.keys() - {parameter["name"] for parameter in operation.get("parameters", ())}:
        yield f"unknown query parameter {name}"
    if call.body is not None:
        kind = "multipart/form-data" if call.files else "application/json"
        schema = operation["requestBody"]["content"][kind]["schema"]
        yield from (f"request {each}" for each in mismatches(spec, schema, call.body))
    responses = operation["responses"]
    if not (response := responses.get(str(call.status)) or responses.get(f"{call.status // 100}XX")):
        yield f"undocumented status {call.status}"
        return
    if "$ref" in response:
        response = spec["components"]["responses"][response["$ref"].rpartition("/")[2]]
    if "content" in response:
        schema = response["content"]["application/json"]["schema"]
        # The specification types a field's error code as a number, but Discord's reference shows it as a word.
        reply = (
            {key: value for key, value in call.reply.items() if key != "errors"} if call.status == 400 else call.reply
        )
        yield from (f"reply {each}" for each in mismatches(spec, schema, reply))


async def check(spec):
    # The specification describes a forward's snapshot, but omits the type of reference that comes with it.
    reference_types = spec["components"]["schemas"]["MessageReferenceType"]["oneOf"]
    if all(each["const"] != 1 for each in reference_types):
        reference_types.append({"const": 1})
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "total.csv")).write_bytes(b"3")
        async with DiscordEmulator() as emulator:
            await exercise(emulator, File(path.name, path, 1))
    routes = {(r.method, r.path.removeprefix(PREFIX)) for r in emulator.routes() if r.path.startswith(PREFIX)}
    unknown = {(method, route) for method, route in routes if method.lower() not in spec["paths"].get(route, {})}
    calls = [call for call in emulator.http.log if call.status and (call.method, call.route) not in unknown]
    used = {(call.method, call.route) for call in calls if call.status < 300}
    found = {f"{call.method} {call.route}: {problem}" for call in calls for problem in problems(spec, call)}
    found |= {f"{method} {route}: not in the specification" for method, route in unknown}
    found |= {f"{method} {route}: never succeeded" for method, route in routes - unknown - used}
    found |= set(emulator.violations)
    print(*sorted(found), f"{len(routes)} routes, {len(calls)} calls, {len(found)} problems", sep="\n")
    return bool(found)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (source := Path(sys.argv[1], "discord", "openapi.json")).is_file():
        sys.exit(__doc__)
    sys.exit(asyncio.run(check(json.loads(source.read_bytes()))))
