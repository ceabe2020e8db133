"""A part, as the arguments that make Slack show it."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from adapters.slack.inert import could_unfurl, inert_markdown, inert_mrkdwn, inert_text
from adapters.slack.render import SECTION_ROOM, escape
from core.cards import Card
from core.messages import REPEAT_MARK, Button, Outgoing, Preview, Text

Json = dict[str, Any]


def content(message: Outgoing, part: Text | Card | Preview, *, editing: bool = False) -> Json:
    """Where there are blocks, `text` is only what a notification shows."""
    match part:
        case Preview():
            markdown = inert_markdown(part.markdown).strip() or "…"
            return {"text": "…", "blocks": [literal(markdown)]} if message.plain else {"markdown_text": markdown}
        case Card():
            text = escape(inert_text(part.headline))
            blocks = [literal(inert_text(message.marked("\n".join([part.headline, *part.lines]))))]
        case Text():
            text = message.marked(escape(part.plain) if message.plain else part.body)
            blocks = _blocks(message, part, text, editing)
    if message.buttons:
        blocks.append(_actions(message.buttons))
    # An edit with no list of blocks might keep the old ones.
    return {"text": text, "blocks": blocks} if blocks or editing else {"text": text}


def metadata(message: Outgoing) -> Json:
    return {"event_type": "hartline_part", "event_payload": {"key": message.key}}


def has_links(text: Text) -> bool:
    return any(map(could_unfurl, (text.body, text.plain, text.rich)))


def without_links(text: Text) -> Text:
    return replace(text, body=inert_mrkdwn(text.body), plain=inert_text(text.plain), rich="")


def _blocks(message: Outgoing, part: Text, text: str, editing: bool) -> list[Json]:
    if part.rich and not message.plain:
        return [*json.loads(part.rich), *([literal(REPEAT_MARK)] if message.repeat else [])]
    # Buttons need the text in a block, and an edit has no other way to turn mrkdwn off.
    if not (message.buttons or (editing and message.plain)):
        return []
    if message.plain or len(text.encode()) > SECTION_ROOM:
        return [literal(message.marked(part.plain))]
    return [{"type": "section", "expand": True, "text": {"type": "mrkdwn", "text": text, "verbatim": True}}]


def literal(text: str) -> Json:
    """Slack reads no markup in rich text."""
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [section]}


def _actions(buttons: Sequence[Button]) -> Json:
    elements = [
        {
            "type": "button",
            "action_id": f"button{index}",
            "text": {"type": "plain_text", "text": button.label, "emoji": False},
            "value": button.action,
        }
        | ({"style": "danger"} if button.danger else {})
        for index, button in enumerate(buttons)
    ]
    return {"type": "actions", "elements": elements}
