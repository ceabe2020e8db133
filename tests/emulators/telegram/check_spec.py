"""Check the emulator against the Bot API's published description.

    python -m tests.emulators.telegram.check_spec SPECS_FOLDER

The folder holds telegram/api.json, from github.com/PaulSonOfLars/telegram-bot-api-spec.
"""

import asyncio
import json
import sys
from pathlib import Path

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, ReplyParameters

from tests.emulators.base import until
from tests.emulators.telegram import TelegramEmulator
from tests.emulators.telegram.api import METHODS
from tests.emulators.telegram.chats import BOT
from tests.emulators.telegram.gestures import ACTIONS, REACTIONS
from tests.emulators.telegram.wire import Upload, refused, too_many

SCALARS = {"Integer": int, "String": str, "Boolean": bool, "Float": float, "InputFile": Upload}


def check_value(spec, value, kinds, where):
    """The ways in which `value` is not one of the types named in `kinds`."""
    return min((_check_kind(spec, value, kind, where) for kind in kinds), key=len)


def _check_kind(spec, value, kind, where):
    if kind.startswith("Array of ") and isinstance(value, list):
        return [fault for item in value for fault in _check_kind(spec, item, kind.removeprefix("Array of "), where)]
    if subtypes := spec["types"].get(kind, {}).get("subtypes"):
        return check_value(spec, value, subtypes, where)
    if kind in spec["types"] and isinstance(value, dict):
        return check_fields(spec, value, spec["types"][kind], where)
    return [] if type(value) is SCALARS.get(kind) else [f"{where}: {value!r} is not {kind}"]


def check_fields(spec, value, definition, where):
    fields = {field["name"]: field for field in definition.get("fields", [])}
    faults = [f"{where}: {name} is missing" for name in fields if fields[name]["required"] and name not in value]
    for name, item in value.items():
        if name in fields:
            faults += check_value(spec, item, fields[name]["types"], f"{where}.{name}")
        else:
            faults.append(f"{where}: {name} is not a field of {definition['name']}")
    return faults


def check_methods(spec):
    for method, arguments in METHODS.items():
        if method not in spec["methods"]:
            yield f"{method} is not a method"
            continue
        fields = {field["name"]: field for field in spec["methods"][method].get("fields", [])}
        yield from (f"{method} lacks {name}" for name in fields if fields[name]["required"] and name not in arguments)
        for name, kind in arguments.items():
            if name not in fields or kind not in fields[name]["types"]:
                yield f"{method} takes no {name} of type {kind}"
    for values, definition, name in (
        (ACTIONS, spec["methods"]["sendChatAction"], "action"),
        (REACTIONS, spec["types"]["ReactionTypeEmoji"], "emoji"),
    ):
        [described] = [field["description"] for field in definition["fields"] if field["name"] == name]
        yield from (f"{value} is no {name}" for value in values if value not in described)


async def exercise(emulator):
    """Make every kind of update, and every call, the latter through the SDK as it comes."""
    chain = await emulator.mention("/help", files={"a.csv": b"1", "b.csv": b"2"})
    topic = await emulator.in_topic("in a topic")
    private = await emulator.direct("private")
    await emulator.edit_last(f"for {emulator.tag(emulator.colleague)}")
    await emulator.alert("Disk full", "on db-1")
    await emulator.quote("quoted", "see this")
    await emulator.forward("forwarded", files={"a.csv": b"1"})
    await emulator.voice(b"1")
    await emulator.command(topic, "files", "a.csv")
    await emulator.paste(emulator.private(), "x" * 5000)
    await emulator.album(emulator.private(), [b"1", b"2"], "two", between=lambda: asyncio.sleep(0))
    emulator._send_message("before the move", chat_id=(group := emulator.group(basic=True)).id)
    room = emulator.upgrade(group)
    emulator.reply_across(room, "after it", emulator.posts[0])
    emulator.say(room, "anonymous", as_chat=room.info)
    emulator.say(room, "Hartline", entities=[{"type": "text_mention", "offset": 0, "length": 8, "user": BOT}])
    emulator.say(room, "a photo", photo=[emulator.store(b"1") | {"width": 1, "height": 1}])
    async with Bot(emulator.token, f"{emulator.url}/bot", f"{emulator.url}/file/bot") as bot:
        await bot.set_webhook(f"{emulator.url}/nowhere", max_connections=1, secret_token="secret")
        await until(lambda: emulator.answers)
        await bot.get_webhook_info()
        await bot.delete_webhook(drop_pending_updates=False)
        reply = ReplyParameters(int(chain.thread), allow_sending_without_reply=True)
        unlinked = LinkPreviewOptions(is_disabled=True)
        sent = await bot.send_message(
            chain.channel, "<b>1</b>", "HTML", disable_notification=True, reply_parameters=reply
        )
        keyboard = InlineKeyboardMarkup.from_button(InlineKeyboardButton("Stop", callback_data="1", style="danger"))
        await sent.edit_text("<i>2</i>", "HTML", link_preview_options=unlinked, reply_markup=keyboard)
        await bot.answer_callback_query(emulator.press(emulator.posts[-1], "Stop"), "Stopping")
        emulator.delete(post := emulator.posts[-1])
        emulator.press(post, "Stop")
        table = {"chat_id": private.channel, "rich_message": {"html": "<p>a</p><table><tr><td>1</td></tr></table>"}}
        rich = await bot.do_api_request("sendRichMessage", table | {"reply_markup": keyboard})
        await bot.do_api_request("editmessagetext", table | {"message_id": rich["message_id"]})
        await bot.get_chat(topic.channel)
        await bot.get_chat_member(topic.channel, int(emulator.user))
        await bot.set_my_commands([("help", "What I can do")])
        await bot.send_chat_action(topic.channel, "typing", int(topic.thread))
        await bot.set_message_reaction(chain.channel, int(chain.thread), "👀")
        await bot.send_message_draft(int(private.channel), 1, "<b>So</b> far", parse_mode="HTML")
        sent = await bot.send_document(
            topic.channel, b"1", "caption", filename="a.csv", message_thread_id=int(topic.thread)
        )
        await (await sent.document.get_file()).download_as_bytearray()
        await emulator.follow_up(chain, "a reply")
        await emulator.follow_up(topic, "more")
        await bot.get_updates(offset=0, limit=100, timeout=1, allowed_updates=["message"])


async def main(folder):
    spec = json.loads((Path(folder) / "telegram" / "api.json").read_text())
    if not (faults := list(check_methods(spec))):
        async with TelegramEmulator() as emulator:
            await exercise(emulator)
        called = {method for method, _, _ in emulator.exchanges}
        faults += emulator.violations + [f"{method} was never called" for method in METHODS.keys() - called]
        for method, arguments, result in emulator.exchanges:
            faults += check_fields(spec, arguments, spec["methods"][method], method)
            faults += check_value(spec, result, spec["methods"][method]["returns"], f"{method}'s result")
        for error in (too_many(1), refused("moved", migrate_to_chat_id=-1)):
            faults += check_value(spec, error.body["parameters"], ["ResponseParameters"], str(error))
        updates = len(emulator.updates.pending)
        print(f"Checked {len(called)} methods, {len(emulator.exchanges)} calls and {updates} updates.")
    print("\n".join(faults) or f"All agree with {spec['version']}.")
    return bool(faults)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(sys.argv[1])))
