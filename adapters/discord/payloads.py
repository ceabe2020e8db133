"""What a message of the bot's looks like on the wire, whichever route carries it."""

import re
from json import dumps
from typing import Any, assert_never

import aiohttp
import discord
from discord.http import Route

from adapters.discord.render import escape, messages
from adapters.discord.rest import Code, Refused, Rest
from core.adapter import Reformat
from core.cards import Card
from core.messages import REPEAT_MARK, Button, File, Outgoing, Preview, Text

ROW = 5
EPHEMERAL = discord.MessageFlags(ephemeral=True).value


def quiet(text: str, *, private: bool = False) -> dict[str, Any]:
    """Text that notifies nobody and gets no preview. An edit must say both again."""
    flags = discord.MessageFlags(suppress_embeds=True, ephemeral=private).value
    return {"content": text, "allowed_mentions": {"parse": []}, "flags": flags}


def content(message: Outgoing) -> str:
    match part := message.part:
        case File():
            return REPEAT_MARK if message.repeat else ""
        case Card() | Preview():
            text = messages(part.markdown)[0]
        case Text():
            text = part
        case _:
            assert_never(part)
    return message.marked(escape(text.plain) if message.plain else text.body)


async def submit(rest: Rest, route: Route, message: Outgoing, *, private: bool = False, **fields: object) -> int:
    """Post the message or edit one into it, as the route says, and return its id."""
    payload = quiet(content(message), private=private) | {"components": _rows(message.buttons)}
    payload |= {name: value for name, value in fields.items() if value is not None}
    if not isinstance(message.part, File):
        try:
            return int((await rest.call(route, json=payload))["id"])
        except Refused as refusal:
            if refusal.code == Code.INVALID_FORM:
                raise Reformat(str(refusal)) from refusal
            raise
    # The name goes into a header, and Discord does not undo percent-encoding there.
    name = re.sub(r'[\x00-\x1f\x7f"\\]', "_", message.part.name)
    form = aiohttp.FormData(quote_fields=False)
    form.add_field("payload_json", dumps(payload | {"attachments": [{"id": "0", "filename": name}]}))
    with message.part.path.open("rb") as file:
        form.add_field("files[0]", file, filename=name)
        return int((await rest.call(route, data=form))["id"])


def _rows(buttons: tuple[Button, ...]) -> list[dict[str, object]]:
    """A button carries its whole meaning in its id, so a click needs nothing that a restart would lose."""
    shown = [
        {
            "type": discord.ComponentType.button.value,
            "style": (discord.ButtonStyle.danger if button.danger else discord.ButtonStyle.secondary).value,
            "label": button.label,
            "custom_id": button.action,
        }
        for button in buttons
    ]
    row = discord.ComponentType.action_row.value
    return [{"type": row, "components": shown[start : start + ROW]} for start in range(0, len(shown), ROW)]
