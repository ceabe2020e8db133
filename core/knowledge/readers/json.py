"""A JSON file: part of an export if it has that shape, and otherwise its values as lines of text."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from core.attachments.scripts.report import Refused

from . import chatgpt, reddit, slack, telegram
from .chunk import Chunk
from .cursor import Broken, Cursor
from .formats import MOST_BYTES
from .job import Job
from .layouts import PEEK_BYTES, SIGNS, Files
from .packing import pack, plain
from .text import paragraphs


def read(job: Job) -> Iterator[Chunk]:
    files: Files = {job.name: lambda: job.path.open("rb")}
    with job.path.open("rb") as file:
        start = file.read(PEEK_BYTES)
        file.seek(0)
        try:
            kind = _kind(Cursor(file))
        except Broken:
            # As text, a damaged export would give away its private parts.
            if any(re.search(sign, start.replace(b"\0", b"")) for sign in SIGNS.values()):
                raise
            kind = ""
    match kind:
        case "chatgpt":
            return chatgpt.read(job, files)
        case "telegram":
            return telegram.read(job, files)
        case "slack":
            return slack.read_day(job)
        case "reddit":
            return reddit.read_listing(job)
    if job.path.stat().st_size > MOST_BYTES["markdown"]:
        raise Refused(f"it is no known export, and other JSON is limited to {MOST_BYTES['markdown'] >> 20} MB")
    text = job.text()
    with suppress(ValueError, RecursionError):
        lines = lines_of(text)
        return pack(map(plain, lines), job.document("json"))
    job.remarks.append("It is not valid JSON, so it was read as plain text.")
    return pack(paragraphs(text), job.document("text"))


def lines_of(text: str) -> list[str]:
    """Raises ValueError or RecursionError. Numbers stay as they are written."""
    return list(_lines(json.loads(text, parse_float=str, parse_int=str, parse_constant=str), ""))


def _kind(cursor: Cursor) -> str:
    if cursor.peek() == "[":
        for index, element in enumerate(cursor.values()):
            if (kind := _record_kind(element)) or index > 10:
                return kind
        return ""
    record: dict[str, Any] = {}
    for key in cursor.keys():  # noqa: SIM118 - it is no dict
        if key in ("chats", "left_chats") and cursor.peek() == "{":
            for inner in cursor.keys():  # noqa: SIM118
                if inner == "list":
                    return "telegram"
                cursor.value()
        elif key == "personal_information" and "Telegram" in str(record.get("about")):
            return "telegram"
        elif key == "messages" and cursor.peek() == "[":
            for message in cursor.values():
                if isinstance(message, dict) and {"id", "type", "date", "text"} <= message.keys():
                    return "telegram"
        else:
            record[key] = cursor.value()
    return kind if (kind := _record_kind(record)) != "slack" else ""


def _record_kind(record: Any) -> str:
    match record:
        case {"mapping": dict(nodes)} if any(isinstance(node, dict) and "message" in node for node in nodes.values()):
            return "chatgpt"
        case {"kind": "Listing", "data": {"children": list()}}:
            return "reddit"
        case {"type": "message", "ts": _}:
            return "slack"
    return ""


def _lines(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lines(inner, f"{path}.{key}"[-200:] if path else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _lines(inner, path)
            if isinstance(inner, dict):
                yield "\n"
    elif value is not None:
        yield f"{path}{path and ': '}{json.dumps(value) if isinstance(value, bool) else value}\n"
