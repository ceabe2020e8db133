"""Knowing an export by its files' names and first bytes, in a folder or in an archive."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import IO, Literal

Files = Mapping[str, Callable[[], IO[bytes]]]
"""What opens each file of an export, by its path from the export's top."""
Service = Literal["ChatGPT", "Reddit", "Slack", "Telegram"]

PEEK_BYTES = 1 << 16
SIGNS = {
    "ChatGPT": rb'"mapping"\s*:\s*\{[\s\S]*"(?:author|children)"|"current_node"\s*:',
    "Telegram": rb'"(?:personal_information|date_unixtime|text_entities|from_id)"\s*:|"about"\s*:\s*"[^"]*Telegram',
}
SLACK_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json", "users.json", "org_users.json")
SLACK_DAY = re.compile(r"[^/]+/\d{4}-\d\d-\d\d\.json")
TELEGRAM_AS_HTML = "it is a Telegram account exported as HTML. Export it again as “Machine-readable JSON”"
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_REDDIT_TABLES = ("posts.csv", "comments.csv", "messages.csv", "messages_archive.csv", "chat_history.csv")
_TELEGRAM_FOLDERS = {
    *("chats", "contacts", "files", "photos", "profile_pictures", "round_video_messages", "stickers", "stories"),
    *("video_files", "voice_messages"),
}


@dataclass(frozen=True)
class Export:
    service: Service
    members: list[str]
    """The files to read."""
    owns: Callable[[str], bool]
    """Whether a name at its top belongs to it. Media and account data may be private, so they are never documents."""


def export_in(
    names: Collection[str], below: Callable[[], Collection[str]], peek: Callable[[str], bytes]
) -> Export | None:
    """`names` are the files at the top, and `below` gives those one folder down."""
    lists = [name for name in SLACK_LISTS if name in names]
    days = sorted(filter(SLACK_DAY.fullmatch, below())) if lists else []
    if days and (("channels.json" in lists and len(lists) > 1) or any(b'"ts"' in peek(day) for day in days[:5])):
        return Export("Slack", [*lists, *days], lambda _: True)
    parts = sorted(filter(_CONVERSATIONS.fullmatch, names))
    is_whole = "chat.html" in names or "user.json" in names
    if any(re.search(SIGNS["ChatGPT"], peek(part)) for part in parts[:5]) or (parts and "chat.html" in names):
        return Export("ChatGPT", parts, lambda name: is_whole or name in parts)
    if "result.json" in names and re.search(SIGNS["Telegram"], peek("result.json")):
        return Export("Telegram", ["result.json"], lambda name: name == "result.json" or name in _TELEGRAM_FOLDERS)
    tables = [name for name in _REDDIT_TABLES if name in names]
    if any(re.search(rb"permalink.+(subreddit|thread_id)", peek(name)[:1000].replace(b"\0", b"")) for name in tables):
        account = ["statistics.csv"] if "statistics.csv" in names else []
        return Export("Reddit", [*account, *tables], lambda name: name.endswith(".csv"))
    return None
