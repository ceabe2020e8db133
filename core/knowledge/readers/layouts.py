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
    "Reddit": rb'"kind"\s*:\s*"Listing"',
    "ChatGPT": rb'"mapping"\s*:\s*\{[\s\S]{0,2000}"(?:author|children)"|"current_node"\s*:',
    "Telegram": rb'"(?:personal_information|date_unixtime|text_entities|from_id)"\s*:'
    rb'|"about"\s*:\s*"[^"]{0,500}Telegram',
}
SLACK_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json", "users.json", "org_users.json")
SLACK_DAY = re.compile(r"[^/]+/\d{4}-\d\d-\d\d\.json")
TELEGRAM_AS_HTML = "it is a Telegram account exported as HTML. Export it again as “Machine-readable JSON”"
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_REDDIT_TABLE = re.compile(r"(posts|comments|messages|messages_archive|chat_history)(_\d+)?\.csv")
_TELEGRAM_FOLDERS = {
    *("chats", "contacts", "files", "photos", "profile_pictures", "round_video_messages", "stickers", "stories"),
    *("video_files", "voice_messages"),
}
_TELEGRAM_PAGES = re.compile(r"export_results\.html|messages\d*\.html|lists|css|js|images")


@dataclass(frozen=True)
class Export:
    service: Service
    members: list[str]
    """The files to read."""
    owns: Callable[[str], bool]
    """Whether a name at its top belongs to it. Media and account data may be private, so they are never documents."""
    main: Collection[str] = ()
    """The files that show no more by themselves than they do as part of it."""
    private: Collection[str] = ()
    """The files that can be read by themselves, but hold only private messages."""


def is_of_telegram(name: str) -> bool:
    """Whether Telegram writes that name at the top of an export, in either format."""
    return name == "result.json" or name in _TELEGRAM_FOLDERS or bool(_TELEGRAM_PAGES.fullmatch(name))


def export_in(
    names: Collection[str], folders: Collection[str], below: Callable[[], Collection[str]], peek: Callable[[str], bytes]
) -> Export | None:
    """`names` and `folders` are those at the top, and `below` gives the files one folder down."""

    def shows(sign: bytes, name: str) -> bool:
        # Without its zeros, UTF-16 reads as ASCII.
        return bool(re.search(sign, peek(name).replace(b"\0", b"")))

    lists = [name for name in SLACK_LISTS if name in names]
    days = sorted(filter(SLACK_DAY.fullmatch, below())) if lists else []
    if days and (("channels.json" in lists and len(lists) > 1) or any(shows(b'"ts"', day) for day in days[:5])):
        # An organisation's export has a whole export for each of its workspaces in that folder.
        is_channel = any(day.startswith("teams/") for day in days)
        return Export("Slack", [*lists, *days], lambda name: name != "teams" or is_channel)
    parts = sorted(filter(_CONVERSATIONS.fullmatch, names))
    is_whole = any(name in names for name in ("chat.html", "user.json", "export_manifest.json"))
    if any(shows(SIGNS["ChatGPT"], part) for part in parts[:5]) or (parts and "chat.html" in names):
        return Export("ChatGPT", parts, lambda name: is_whole or name in parts, parts)
    # An export that failed leaves that file empty, beside the media of private chats.
    if "result.json" in names and (
        shows(SIGNS["Telegram"], "result.json") or (not peek("result.json") and _TELEGRAM_FOLDERS & set(folders))
    ):
        return Export("Telegram", ["result.json"], is_of_telegram, ["result.json"])
    tables = sorted(filter(_REDDIT_TABLE.fullmatch, names))
    if any(shows(rb"(?is)\A.{0,500}permalink.{1,100}(subreddit|thread_id)", name) for name in tables):
        account = ["statistics.csv"] if "statistics.csv" in names else []
        members = [*account, *tables]
        main = [name for name in tables if name.startswith(("posts", "comments")) or len(members) == 1]
        private = [name for name in tables if name not in main]
        return Export("Reddit", members, lambda name: name.endswith(".csv"), main, private)
    return None
