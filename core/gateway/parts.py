"""Parts as the outbox stores them."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import assert_never

from core.adapter import Adapter
from core.cards import Card, Check, Subtask, Todo
from core.markdown import literal
from core.messages import Button, Conversation, Document, File, Part, Preview, Text
from core.policy import secrets
from core.wording import clip, one_line
from storage.blobs import Blobs
from storage.records import Address, Deliverable, Json, OutboxRow, PartKind

Stored = tuple[PartKind, Json]

STOP = "stop"
LABEL_CHARACTERS = 40
"""Phones cut longer labels short, so such choices are also listed in the question."""
NOTICE_CHARACTERS = 8000


def address(conversation: Conversation) -> Address:
    return Address(conversation.platform, conversation.account, conversation.channel, conversation.thread)


def answer(adapter: Adapter, blobs: Blobs, markdown: str) -> list[Stored]:
    """This blocks for a long text, and for a table that becomes a file."""
    stored: list[Stored] = []
    for part in adapter.render(markdown):
        if isinstance(part, Document):
            stored.append(document(blobs, part.name, part.content))
        else:
            stored.append(("text", asdict(part)))
    return stored


def document(blobs: Blobs, name: str, content: bytes) -> Stored:
    """This blocks."""
    return "file", {"name": name, **asdict(blobs.put(io.BytesIO(content), len(content)))}


def question(adapter: Adapter, blobs: Blobs, markdown: str, choices: Sequence[str]) -> list[Stored]:
    """As an answer, whose last text has the buttons."""
    labels = list(choices)
    if any(len(choice) > LABEL_CHARACTERS for choice in choices):
        markdown += "\n" + "".join(f"\n{number}. {literal(choice)}" for number, choice in enumerate(labels, 1))
        labels = [one_line(f"{number}. {choice}", LABEL_CHARACTERS) for number, choice in enumerate(labels, 1)]
    stored = answer(adapter, blobs, markdown)
    last = max(index for index, (kind, _) in enumerate(stored) if kind == "text")
    whole = markdown if len(stored) == 1 else ""
    stored[last] = "question", {**stored[last][1], "choices": choices, "labels": labels, "markdown": whole}
    return stored


def notice(adapter: Adapter, markdown: str) -> list[Stored]:
    """A few words of our own."""
    rendered = adapter.render(clip(secrets.scrubbed(markdown), NOTICE_CHARACTERS))
    return [("text", asdict(part)) for part in rendered if isinstance(part, Text)]


def warnings(adapter: Adapter, problems: Sequence[str]) -> list[Stored]:
    return notice(adapter, "\n\n".join(literal(f"⚠️ {problem}") for problem in problems)) if problems else []


def files(deliverables: Iterable[Deliverable]) -> list[Stored]:
    return [
        ("file", {"name": PurePosixPath(file.path).name, "path": file.path, **asdict(file.blob)})
        for file in deliverables
    ]


def card(payload: Json) -> Card:
    plan = tuple(Todo(**todo) for todo in payload.get("plan", ()))
    subtasks = tuple(Subtask(**subtask) for subtask in payload.get("subtasks", ()))
    checks = tuple(Check(**check) for check in payload.get("checks", ()))
    lines = {name: tuple(payload.get(name, ())) for name in ("steps", "output")}
    return Card(**{**payload, **lines, "plan": plan, "subtasks": subtasks, "checks": checks})


def load(adapter: Adapter, row: OutboxRow, blobs: Blobs) -> Part:
    match row.kind:
        case "text" | "panel" | "headline" if "body" not in row.payload:
            return next(part for part in adapter.render(row.payload["markdown"]) if isinstance(part, Text))
        case "text" | "question" | "answered" | "panel" | "headline" | "queued":
            return Text(row.payload["body"], row.payload["plain"], row.payload.get("rich", ""))
        case "file":
            return File(row.payload["name"], blobs.path(row.payload["digest"]), row.payload["size"])
        case "card":
            return card(row.payload)
        case "preview" | "discarded":
            return Preview(**row.payload)
        case "fetch":
            raise ValueError("A fetch is carried out, not sent.")
        case _:
            assert_never(row.kind)


def buttons(row: OutboxRow) -> tuple[Button, ...]:
    """Each names its row by the key, which cannot be guessed, so a click from elsewhere reaches nothing."""
    if row.kind == "question":
        return tuple(Button(label, f"{row.key}:{index}") for index, label in enumerate(row.payload["labels"]))
    if row.kind == "panel":
        decides, is_optional = "approval" in row.payload, row.payload.get("is_optional", False)
        return tuple(
            Button(label, f"{row.key}:{action}", decides=decides, is_optional=is_optional)
            for label, action in row.payload["buttons"]
        )
    if row.kind == "card" and row.payload["status"] == "working":
        return (Button("Stop", f"{row.key}:{STOP}", danger=True),)
    return ()
