"""Slack's export: lists of people and channels, and a folder for each channel with a file for each day."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from core.attachments.scripts.report import Refused

from .bounds import label
from .chat import DAMAGE, Message, by_day, moment, together
from .chunk import Chunk
from .cursor import Broken, Cursor
from .job import Job
from .layouts import SLACK_DAY, Files

_PRIVATE = {"groups.json": "private channel", "dms.json": "direct conversation", "mpims.json": "group conversation"}
_NOISE = re.compile(
    r"(channel|group)_(join|leave|archive|unarchive|name)|bot_(add|remove|enable|disable)|(un)?pinned_item|tombstone"
    r"|message_(deleted|changed)|reminder_add|joiner_notification\w*"
)
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def read(job: Job, files: Files) -> Iterator[Chunk]:
    job.format, job.title = "slack", "Slack export"

    def listed(name: str) -> list[dict[str, Any]]:
        try:
            return [each for each in _load(files, name) if isinstance(each, dict)] if name in files else []
        except Broken as error:
            raise Refused(f"in {name}, {error}") from None

    names = {str(each.get("id")): _person(each) for each in listed("org_users.json") + listed("users.json")}
    channels = {}
    # Private lists come last, so that they win if a name is in two.
    for source in ("channels.json", *_PRIVATE):
        for each in listed(source):
            private = _PRIVATE.get(source) or ("private channel" if each.get("is_private") else "")
            name = unicodedata.normalize("NFC", str(each.get("name") or each.get("id")))
            title = f"#{name}"
            if source in ("dms.json", "mpims.json"):
                people = ", ".join(names.get(member, member) for member in each.get("members") or ())
                title = f"Direct messages: {people}"
            elif not private or job.include_private:
                names[str(each.get("id"))] = name
            channels[name] = channels[str(each.get("id"))] = (title, private)
    for folder, days in groupby(filter(SLACK_DAY.fullmatch, files), lambda name: name.partition("/")[0]):
        title, private = channels.get(folder, (f"#{folder}", "unlisted channel"))
        if not (private and job.withholds(private)):
            yield from _channel(job, _records(job, files, days), names, Chunk("", title))


def read_day(job: Job) -> Iterator[Chunk]:
    job.remarks.append("This is one day of a Slack channel. Add the whole export to get all names and whole threads.")
    records = _load({job.name: lambda: job.path.open("rb")}, job.name)
    return _channel(job, records, {}, job.document("slack"))


def _load(files: Files, name: str) -> list[Any]:
    with files[name]() as file:
        cursor = Cursor(file)
        records = list(cursor.values())
        cursor.finish()
        return records


def _records(job: Job, files: Files, days: Iterable[str]) -> Iterator[Any]:
    for day in days:
        try:
            yield from _load(files, day)
        except Broken:
            job.leave_out("file", "damaged", day)


def _channel(job: Job, records: Iterable[Any], names: dict[str, str], shared: Chunk) -> Iterator[Chunk]:
    """A reply is filed under its own day, so a whole channel is gathered first."""
    threads: dict[float, dict[float, Message]] = defaultdict(dict)
    for record in records:
        try:
            if not _NOISE.fullmatch(record.get("subtype") or "") and (message := _message(record, names)).text.strip():
                threads[float(record.get("thread_ts") or record["ts"])][float(record["ts"])] = message
        except DAMAGE:
            job.leave_out("message", "damaged")
    loose: list[Message] = []
    for start, thread in sorted(threads.items()):
        if list(thread) == [start]:
            loose.append(thread[start])
            continue
        yield from by_day(loose, shared)
        loose = []
        opener = thread[start].author if start in thread else ""
        messages = [replace(message, to=opener) for _, message in sorted(thread.items())]
        yield from together(messages, replace(shared, heading=f"Thread: {label(messages[0].text, 80)}"))
    yield from by_day(loose, shared)


def _person(record: Mapping[str, Any]) -> str:
    profile = record.get("profile") or {}
    known = (each.get(key) for key in ("real_name", "display_name", "name", "id") for each in (record, profile))
    return str(next(filter(None, known), ""))


def _message(record: dict[str, Any], names: dict[str, str]) -> Message:
    user = record.get("user") or ""
    # People of another workspace are in no list.
    if user and not names.get(user) and (name := _person(record.get("user_profile") or {})):
        names[user] = name
    author = names.get(user) or record.get("username") or (record.get("bot_profile") or {}).get("name") or user
    parts = [record.get("text") or "".join(_words(record.get("blocks")))]
    for each in record.get("attachments") or ():
        # A link's preview is nobody's words, and a shared message may come from a private channel.
        if not (each.get("from_url") or each.get("original_url")):
            said = [each.get(key) for key in ("pretext", "title", "text")]
            said += [f"{field.get('title', '')}: {field.get('value', '')}" for field in each.get("fields") or ()]
            parts += said if any(said) else ["".join(_words(each.get("blocks"))) or each.get("fallback")]
    parts += [
        f"[File: {name}]" for each in record.get("files") or () if (name := each.get("title") or each.get("name"))
    ]
    text = _MARKUP.sub(partial(_shown, names), "\n".join(filter(None, parts)))
    # Slack escapes these three and no others.
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return Message(str(author), moment(record["ts"]), text)


def _words(node: Any) -> Iterator[str]:
    """Of a message that has only blocks."""
    match node:
        case list():
            for each in node:
                yield from _words(each)
        case {"type": "user", "user_id": str(user)}:
            yield f"<@{user}>"
        case {"type": "link", "url": str(url)}:
            yield f"<{url}|{node.get('text', '')}>"
        case {"text": str(text)}:
            yield text if node.get("type") == "text" else f"{text}\n"
        case dict():
            yield from _words([node.get(key) for key in ("text", "fields", "elements")])
            yield "\n" * (node.get("type") == "rich_text_section")


def _shown(names: Mapping[str, str], found: re.Match[str]) -> str:
    target, words = found[1], found[2] or ""
    if target[0] in "@#":
        return target[0] + (names.get(target[1:]) or words or target[1:])
    if target[0] == "!":
        return words or f"@{target[1:]}"
    if ":" not in target:
        return found[0]
    if target.startswith(("mailto:", "tel:")):
        return words or target.partition(":")[2]
    return f"{words} ({target})" if words and words not in target else target
