"""Rich messages, which clients send for a text with a list or a table. The SDK leaves them as JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from telegram import ExternalReplyInfo, Message, User

from core.messages import Attachment

Node = Mapping[str, Any]

_FIELDS = ("summary", "blocks", "items", "cells", "text", "alternative_text", "expression", "caption", "credit")
_MEDIA = {"photo": ".jpg", "video": ".mp4", "animation": ".mp4", "audio": ".mp3", "voice_note": ".ogg"}


def tree_of(message: Message | ExternalReplyInfo) -> object:
    return message.api_kwargs.get("rich_message")


def words(tree: object, *, without: User | None = None) -> str:
    return "".join(_words(tree, without)).strip()


def starts_with_command(tree: object) -> bool:
    first = next((node for node in _nodes(tree) if node.get("type") == "bot_command"), None)
    return first is not None and words(tree).startswith(words(first))


def mentions(tree: object, bot: User) -> list[bool]:
    return [_is_bot(node, bot) for node in _nodes(tree) if node.get("type") in ("mention", "text_mention")]


def files(tree: object, number: str) -> Iterator[Attachment]:
    for count, block in enumerate((node for node in _nodes(tree) if node.get("type") in _MEDIA), 1):
        kind = block["type"]
        media = max(block[kind], key=lambda size: size["width"] * size["height"]) if kind == "photo" else block[kind]
        name = f"{kind}{number}{f'-{count}' * (count > 1)}{_MEDIA[kind]}"
        yield Attachment(media.get("file_name") or name, media["file_id"], media.get("file_size"))


def _is_bot(node: Node, bot: User) -> bool:
    if node.get("type") == "mention":
        return f"@{node['username'].removeprefix('@')}".lower() == bot.name.lower()
    return node.get("type") == "text_mention" and node["user"]["id"] == bot.id


def _nodes(node: object) -> Iterator[Node]:
    if isinstance(node, list):
        for item in node:
            yield from _nodes(item)
    elif isinstance(node, Mapping):
        yield node
        yield from _nodes([node.get(name) for name in _FIELDS])


def _words(node: object, without: User | None, between: str = "") -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield between if index else ""
            yield from _words(item, without, " | " if between else "")
    elif isinstance(node, Mapping) and not (without and _is_bot(node, without)):
        if node.get("has_checkbox"):
            yield "[x] " if node.get("is_checked") else "[ ] "
        elif label := node.get("label"):
            yield f"{label} "
        for index, name in enumerate(name for name in _FIELDS if name in node):
            yield "\n" if index else ""
            yield from _words(node[name], without, "\n" if name in ("blocks", "items", "cells") else "")
        if url := node.get("url"):
            yield f" ({url})"
