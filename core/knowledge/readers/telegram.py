"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from .chat import DAMAGE, Message, by_day, moment
from .chunk import Chunk
from .cursor import Cursor
from .job import Job
from .layouts import Files

_PUBLIC = ("public_supergroup", "public_channel")
"""Any other type, known or not, counts as private."""


class _Chat:
    def __init__(self) -> None:
        self.about: dict[str, Any] = {}
        self.messages: dict[str, list[Message]] = defaultdict(list)
        """By a forum's topic."""
        self.damaged = 0
        self._seen: dict[str, tuple[str, str]] = {}
        """Each message's author and topic."""

    def take(self, key: str, cursor: Cursor) -> None:
        if key != "messages" or cursor.peek() != "[":
            self.about[key] = cursor.value()
            return
        for record in cursor.values():
            try:
                self._add(record)
            except DAMAGE:
                self.damaged += 1

    def _add(self, record: dict[str, Any]) -> None:
        if record.get("type") == "service":
            if record.get("action") == "topic_created":
                self._seen[str(record["id"])] = ("", str(record.get("title") or ""))
            return
        # A deleted account has no name.
        author = str(record.get("from") or record.get("author") or record.get("from_id") or "")
        answered = None if record.get("reply_to_peer_id") else record.get("reply_to_message_id")
        to, topic = self._seen.get(str(answered), ("", ""))
        self._seen[str(record.get("id", ""))] = (author, topic)
        parts = record.get("text") or record.get("text_entities") or []
        entities = [
            each if isinstance(each, dict) else {"text": each}
            for each in (parts if isinstance(parts, list) else [parts])
        ]
        lines = ["".join(str(each.get("text") or "") for each in entities), *_extras(record)]
        text = "\n".join(filter(None, lines))
        if text and "forwarded_from" in record:
            text = f"[Forwarded from {record['forwarded_from'] or 'a hidden account'}] {text}"
        links = [str(each["href"]) for each in entities if each.get("href")]
        tags = [each["text"].lstrip("#") for each in entities if each.get("type") == "hashtag"]
        self.messages[topic].append(Message(author, _when(record), text, to, links or (), tags or ()))

    def chunks(self, job: Job) -> Iterator[Chunk]:
        for _ in range(self.damaged):
            job.leave_out("message", "damaged")
        for topic, messages in self.messages.items():
            yield from by_day(messages, Chunk("", self.title, topic))

    @property
    def title(self) -> str:
        unnamed = "Saved messages" if self.about.get("type") == "saved_messages" else "Telegram chat"
        return str(self.about.get("name") or unnamed)


def read(job: Job, files: Files) -> Iterator[Chunk]:
    job.format, job.title = "telegram", "Telegram export"
    (opener,) = files.values()
    only = _Chat()
    with opener() as file:
        cursor = Cursor(file)
        for key in cursor.keys():  # noqa: SIM118 - it is no dict
            if key not in ("chats", "left_chats"):
                only.take(key, cursor)
                continue
            for chat in _chats(cursor):
                if chat.messages and (chat.about.get("type") in _PUBLIC or not job.withholds("chat")):
                    yield from chat.chunks(job)
        cursor.finish()
    if only.messages or only.damaged:
        job.title = only.title
        yield from only.chunks(job)


def _chats(cursor: Cursor) -> Iterator[_Chat]:
    for key in cursor.keys():  # noqa: SIM118
        if key != "list":
            cursor.value()
            continue
        for _ in cursor.elements():
            chat = _Chat()
            for inner in cursor.keys():  # noqa: SIM118
                chat.take(inner, cursor)
            yield chat


def _when(record: dict[str, Any]) -> str:
    """Older exports have only the time on the computer that made them."""
    if not record.get("date_unixtime") and record.get("date"):
        return f"{datetime.fromisoformat(record['date']):%Y-%m-%d %H:%M}"
    return moment(record.get("date_unixtime"))


def _extras(record: dict[str, Any]) -> Iterator[str]:
    if record.get("file_name") and record.get("media_type") not in ("sticker", "animation"):
        yield f"[File: {record['file_name']}]"
    if poll := record.get("poll"):
        answers = "; ".join(f"{each.get('text')} ({each.get('voters', 0)})" for each in poll.get("answers") or ())
        yield f"[Poll: {poll.get('question')} {answers}]"
