"""Reddit: the tables of an account's data request, and a post with its comments as the API lists them."""

import csv
import html
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from core.attachments.scripts.report import Refused

from .chat import DAMAGE, Message, moment, together
from .chunk import Chunk
from .cursor import Cursor
from .formats import MOST_BYTES
from .job import Job
from .layouts import Files
from .table import rows_of

SITE = "https://www.reddit.com"
_GONE = ("[deleted]", "[removed]")
_COLUMNS = {
    "post": {"permalink", "date", "subreddit", "title", "body"},
    "comment": {"permalink", "date", "subreddit", "parent", "body"},
    "private message": {"permalink", "thread_id", "from", "to", "subject", "body"},
    "chat message": {"created_at", "username", "message", "channel_url"},
    "statistic": {"statistic", "value"},
}
_POST = re.compile(r"/comments/(\w+)(?:/([^/]*))?")


def kind_of(header: Sequence[str]) -> str:
    """Of the rows under that header, if they are somebody's words."""
    return kind if (kind := _kind(header)) != "statistic" else ""


def _kind(header: Sequence[str]) -> str:
    names = {name.strip().lower() for name in header}
    return next((kind for kind, columns in _COLUMNS.items() if columns <= names), "")


def read(job: Job, files: Files) -> Iterator[Chunk]:
    def text(name: str) -> str:
        with files[name]() as member, tempfile.NamedTemporaryFile() as copy:
            copy.write(member.read(MOST_BYTES["table"] + 1))
            if copy.tell() > MOST_BYTES["table"]:
                raise Refused(f"its {name} is larger than the limit of {MOST_BYTES['table'] >> 20} MB")
            copy.flush()
            return job.text(Path(copy.name))

    return read_tables(job, {name: text(name) for name in files})


def read_tables(job: Job, tables: dict[str, str]) -> Iterator[Chunk]:
    job.format, job.title = "reddit", "Reddit export"
    rows: dict[str, list[dict[str, str]]] = defaultdict(list)
    for name, text in tables.items():
        for kind, row in _rows(job, name, text):
            rows[kind].append(row)
    owner = next((row["value"] for row in rows["statistic"] if row["statistic"] == "account name"), "")
    yield from _posts(job, rows["post"], rows["comment"], owner)
    talks: dict[str, list[tuple[str, Message]]] = defaultdict(list)
    for kind in ("private message", "chat message"):
        for row in rows[kind]:
            # One such table by itself was chosen for what it is.
            if len(tables) > 1 and job.withholds(kind):
                continue
            if kind == "chat message":
                message = Message(row["username"], _when(job, row["created_at"]), row["message"])
                talks[row["channel_url"]].append((row.get("channel_name") or "Reddit chat", message))
            else:
                when, address = _when(job, row.get("date", "")), _address(row["permalink"])
                message = Message(row["from"], when, row["body"], row["to"], address=address)
                talks[row["thread_id"].removeprefix("t4_") or row.get("id", "")].append((row["subject"], message))
    for talk in talks.values():
        talk.sort(key=lambda each: each[1].when)
        yield from together((message for _, message in talk), Chunk("", talk[0][0]))


def _rows(job: Job, name: str, text: str) -> Iterator[tuple[str, dict[str, str]]]:
    try:
        lines = (row for row in rows_of(text) if any(map(str.strip, row)))
        header = [each.strip().lower() for each in next(filter(_kind, lines), [])]
        if not (kind := _kind(header)) and text.strip() and name != "statistics.csv":
            job.leave_out("file", "having unknown columns", name)
        needed = max((header.index(column) for column in _COLUMNS.get(kind, ())), default=0)
        for row in lines:
            if len(row) < needed or any(row[len(header) :]):
                job.leave_out("row", "damaged")
            elif [each.strip().lower() for each in row] != header:
                yield kind, dict.fromkeys(header, "") | dict(zip(header, map(str.strip, row), strict=False))
    except csv.Error:
        raise Refused(f"a quotation mark in {name} is unmatched") from None


def _posts(
    job: Job, posts: Iterable[dict[str, str]], comments: Iterable[dict[str, str]], owner: str
) -> Iterator[Chunk]:
    """The account's comments go with their post. Of another's post, only the words in its address are known."""
    threads: dict[str, tuple[Chunk, list[Message]]] = {}
    for row in (*posts, *sorted(comments, key=lambda row: row["date"])):
        address = _address(row["permalink"])
        body = "" if row["body"] in _GONE else row["body"]
        post = _POST.search(address)
        if title := row.get("title", ""):
            target = row.get("url", "")
            is_elsewhere = target.startswith("http") and not (post and post[0] in target)
            body = "\n\n".join(filter(None, [title, target if is_elsewhere else "", body]))
        if not body:
            job.leave_out("comment", "deleted or empty")
            continue
        title = title or unquote(post[2] or "" if post else "").replace("_", " ").strip()
        shared = Chunk("", title or f"r/{row['subreddit']}", f"r/{row['subreddit']}", tags=(row["subreddit"],))
        message = Message(owner or "Reddit user", _when(job, row["date"]), body, address=address)
        threads.setdefault(post[1] if post else address, (shared, []))[1].append(message)
    for shared, messages in threads.values():
        yield from together(messages, shared)


def _when(job: Job, written: str) -> str:
    # A bare number would be a spreadsheet's count of days.
    with suppress(ValueError):
        if not written or "-" in written:
            return moment(written)
    job.remarks.append("Some dates are not as Reddit writes them, and were not used. Use the original file.")
    return ""


def _address(permalink: str) -> str:
    return SITE + permalink if permalink.startswith("/") else permalink


def read_listing(job: Job) -> Iterator[Chunk]:
    if job.path.stat().st_size > MOST_BYTES["table"]:
        raise Refused(f"it is larger than the limit of {MOST_BYTES['table'] >> 20} MB")
    threads: dict[str, tuple[Chunk, list[Message]]] = {}
    authors: dict[str, str] = {}
    with job.path.open("rb") as file:
        cursor = Cursor(file)
        listings = list(cursor.values()) if cursor.peek() == "[" else cursor.value()
        cursor.finish()
    for kind, data in _things(listings):
        try:
            if kind == "more":
                job.remarks.append("The listing does not hold all of the comments.")
                continue
            if kind not in ("t1", "t3"):
                job.leave_out("record", "neither post nor comment")
                continue
            author = "" if data.get("author") in _GONE else str(data.get("author") or "")
            authors[key := f"{kind}_{data['id']}"] = author
            target = None if data.get("is_self", True) else data.get("url")
            parts = (data.get("title"), target, data.get("selftext"), data.get("body"))
            text = html.unescape("\n\n".join(part for part in parts if part and part not in _GONE))
            to, address = authors.get(data.get("parent_id"), ""), _address(data.get("permalink") or "")
            message = Message(author, moment(data.get("created_utc")), text, to, address=address)
            title, place = html.unescape(data.get("title") or data.get("link_title") or ""), data.get("subreddit") or ""
            shared = Chunk("", title, place and f"r/{place}", tags=(str(place), str(data.get("link_flair_text") or "")))
            threads.setdefault(data.get("link_id") or key, (shared, []))[1].append(message)
        except DAMAGE:
            job.leave_out("comment", "damaged")
    job.document("reddit", next(iter(threads.values()))[0].title if len(threads) == 1 else "")
    for shared, messages in threads.values():
        yield from together(messages, shared)


def _things(node: Any) -> Iterator[tuple[str, Any]]:
    """Each comment comes before its replies."""
    match node:
        case list():
            for each in node:
                yield from _things(each)
        case {"kind": "Listing", "data": {"children": children}}:
            yield from _things(children)
        case {"kind": str(kind), "data": dict(data)}:
            yield kind, data
            yield from _things(data.get("replies"))
