"""ChatGPT's export. A conversation is a tree, of which the branch that was last shown is read."""

import re
from collections.abc import Iterator
from typing import Any

from .chat import DAMAGE, Message, moment, together
from .chunk import Chunk
from .cursor import Broken, Cursor
from .job import Job
from .layouts import Files

_SPEAKERS = {"user": "User", "assistant": "ChatGPT"}
_SPOKEN = ("text", "multimodal_text", "code")
"""The other kinds are reasoning, browsing, the results of tools and standing instructions."""
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*",\s*"([^"]*)"[^\ue201]*\ue201')
_CITATION = re.compile(r"\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]|【\d+(:\d+)?†[^【】]*】")


def read(job: Job, files: Files) -> Iterator[Chunk]:
    job.format, job.title = "chatgpt", "ChatGPT conversations"
    for name, opener in files.items():
        with opener() as file:
            cursor = Cursor(file)
            try:
                for record in cursor.values() if cursor.peek() == "[" else [cursor.value()]:
                    yield from _conversation(job, record)
                cursor.finish()
            except Broken as error:
                if len(files) == 1:
                    raise
                job.remarks.append(f"{name} was not read to its end: {error}.")


def _conversation(job: Job, record: Any) -> list[Chunk]:
    try:
        key = record.get("conversation_id") or record.get("id")
        shared = Chunk(
            "",
            title=str(record.get("title") or "Untitled conversation"),
            date=moment(record.get("create_time"))[:10],
            address=f"https://chatgpt.com/c/{key}" if key else "",
        )
        return list(together(filter(None, map(_message, _branch(record))), shared))
    except DAMAGE:
        job.leave_out(
            "conversation", "damaged", str(record.get("title") or "")[:60] if isinstance(record, dict) else ""
        )
        return []


def _branch(record: dict[str, Any]) -> list[dict[str, Any]]:
    nodes = record["mapping"]
    key = record.get("current_node")
    if key not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [key for key in reversed(nodes) if key not in parents]
        key = max(leaves, key=lambda key: float((nodes[key].get("message") or {}).get("create_time") or 0))
    branch = {}
    while key in nodes:
        if key in branch:
            raise ValueError("a loop")
        branch[key] = nodes[key].get("message")
        key = nodes[key].get("parent")
    return [message for message in reversed(branch.values()) if message]


def _message(record: dict[str, Any]) -> Message | None:
    content, about = record.get("content") or {}, record.get("metadata") or {}
    speaker = _SPEAKERS.get(record["author"]["role"])
    is_hidden = about.get("is_visually_hidden_from_conversation") or (record.get("recipient") or "all") != "all"
    if not speaker or is_hidden or content.get("content_type", "text") not in _SPOKEN:
        return None
    parts = content.get("parts") or [content.get("text")]
    # What was said aloud comes as an object with a text, and a picture as one without.
    texts = [
        part.get("text") if isinstance(part, dict) else part for part in ([parts] if isinstance(parts, str) else parts)
    ]
    texts += [f"[File: {each['name']}]" for each in about.get("attachments") or () if each.get("name")]
    text = _CITATION.sub("", _ENTITY.sub(r"\1", "\n".join(filter(None, texts))))
    cited = [item for each in about.get("content_references") or () for item in each.get("items") or ()]
    links = [str(item["url"]) for item in cited if isinstance(item, dict) and item.get("url")]
    return Message(speaker, moment(record.get("create_time")), text, links=links)
