"""What Discord checks in the body of a message, and what people then see of it."""

import json
import re

from tests.emulators.discord.http import Refusal, invalid
from tests.emulators.markup.discord import show

MAX_FILE = 10 * 2**20
SUPPRESS_EMBEDS, EPHEMERAL, LOADING, SUPPRESS_NOTIFICATIONS = 1 << 2, 1 << 6, 1 << 7, 1 << 12
VOICE_MESSAGE, HAS_SNAPSHOT, COMPONENTS_V2 = 1 << 13, 1 << 14, 1 << 15
ROW, BUTTON = 1, 2


def checked(body, flags, files=None):
    """Returns the fields of the Message that the body asks for. `flags` are those that may be set."""
    content = body.get("content") or ""
    if not isinstance(content, str) or len(content) > 2000:
        raise invalid("content", "Must be 2000 or fewer in length.")
    if (body.get("flags") or 0) & ~flags:
        raise invalid("flags", "These flags cannot be set.")
    fields = {
        "content": content.strip(),
        "mentions": _notified(content, body.get("allowed_mentions")),
        "components": _components(body.get("components") or []),
        "embeds": body.get("embeds") or [],
        "flags": body.get("flags") or 0,
    }
    if not (fields["content"] or fields["components"] or fields["embeds"] or files):
        raise Refusal(400, 50006, "Cannot send an empty message")
    return fields


def _notified(content, allowed):
    pings = set(show(content).pings)
    if allowed is None:
        return pings
    parse = set(allowed.get("parse") or ())
    if parse - {"everyone", "users", "roles"} or any(allowed.get(kind) for kind in parse):
        raise invalid("allowed_mentions", "Not a valid combination.")
    named = {f"{kind}:{id}" for kind in ("user", "role") for id in allowed.get(f"{kind}s") or ()}
    kinds = {kind.removesuffix("s") for kind in parse}
    return {ping for ping in pings if ping in named or ping.partition(":")[0] in kinds}


def _components(rows):
    """Rows of buttons are all that the emulator takes from the bot. Discord numbers each component."""
    if len(rows) > 5 or any(row.get("type") != ROW or not 1 <= len(row.get("components") or ()) <= 5 for row in rows):
        raise invalid("components", "Must be at most 5 action rows, each of 1 to 5 components.")
    buttons = [button for row in rows for button in row["components"]]
    for button in buttons:
        if button.get("type") != BUTTON or button.get("style") not in (1, 2, 3, 4):
            raise invalid("components", "Not a button that sends an interaction.")
        if not 1 <= len(button.get("label") or "") <= 80 or not 1 <= len(button.get("custom_id") or "") <= 100:
            raise invalid("components", "A label must be 1 to 80 in length, and a custom id 1 to 100.")
    if len({button["custom_id"] for button in buttons}) < len(buttons):
        raise invalid("components", "Component custom id cannot be duplicated")
    ids = iter(range(1, 31))
    return [row | {"id": next(ids), "components": [b | {"id": next(ids)} for b in row["components"]]} for row in rows]


def checked_files(call):
    """The uploaded files, as name: bytes."""
    files = call.files or {}
    described = {f"files[{file['id']}]": file for file in (call.body or {}).get("attachments") or ()}
    if len(files) > 10:
        raise invalid("attachments", "Must be 10 or fewer in length.")
    if described.keys() - files.keys():
        raise invalid("attachments", "Attachment data not found")
    if any(len(content) > MAX_FILE for _, content in files.values()):
        raise Refusal(413, 40005, "Request entity too large")
    return {described.get(field, {}).get("filename") or name: _stored(data) for field, (name, data) in files.items()}


def _stored(content):
    """Discord takes the EXIF data out of a JPEG."""
    if not content.startswith(b"\xff\xd8\xff\xe1"):
        return content
    return content[:2] + content[4 + int.from_bytes(content[4:6]) :]


def buttons_of(message):
    return [button for row in message.components for button in row["components"]]


def embeddable(message):
    """Each address outside code and angle brackets, and each in an embed, unless the flag suppresses them all."""
    if message.flags & SUPPRESS_EMBEDS:
        return []
    links = [entity.url for entity in show(message.content).entities if entity.url]
    bare = [url for url in links if message.content.count(url) > message.content.count(f"<{url}")]
    return bare + re.findall(r'https?://[^\s"]+', json.dumps(message.embeds))
