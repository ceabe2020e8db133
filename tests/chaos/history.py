"""All that happened in a trial, as the outside saw it. The oracle judges from this alone."""

import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from adapters.markdown.overflow import ANSWER_FILE
from core.messages import REPEAT_MARK

NOTE = re.compile(r"note(\d+)x\d")
"""Each message has its own word, which names its thread. Whatever answers it has that word too."""
LONG_LINES = 70


@dataclass
class Event:
    at: float
    name: str
    platform: str = ""
    """Empty for what strikes a server, or the model."""
    channel: str = ""
    until: float = float("inf")


@dataclass
class Note:
    word: str
    kind: str
    at: float
    content: bytes = b""
    """Of its file."""
    choice: str = ""
    """The button that answers it."""
    clicks: list[float] = field(default_factory=list)
    is_asked: bool = False
    """The model has it."""
    is_stopped: bool = False
    """The bot has said so."""
    is_displaced: bool = False
    """The platform delivered it out of turn."""


@dataclass
class Thread:
    number: int
    platform: str
    chat: object = None
    notes: list[Note] = field(default_factory=list)


class History:
    def __init__(self, platforms):
        self.platforms = platforms
        self.threads = []
        self.notes = {}
        self.answered = set()
        """The notes that the model has written an answer to."""
        self.events = []
        self.effects = defaultdict(list)
        """When each side effect took place."""
        self.complaints = []
        """(rule, words) for what was wrong at first sight."""
        self.counts = Counter()
        self.chats = {}
        """What each (platform, Chat) shows, as of the last `look`."""
        self.seen = {}
        """When each post was first seen, by its `id()`. The post is kept, so that no other gets that id."""
        self.changed_at = 0.0
        self._began, self._size = time.monotonic(), 0

    @property
    def now(self):
        return time.monotonic() - self._began

    def fault(self, name, platform="", channel="", *, lasting=False):
        """Record one that has landed."""
        self.counts[f"landed: {platform} {name}".replace("  ", " ")] += 1
        self.events.append(event := Event(self.now, name, platform, channel or ""))
        if not lasting:
            event.until = event.at
        return event

    def look(self):
        chats, size = defaultdict(list), self.counts["messages"]
        for name, platform in self.platforms.items():
            for post in platform.posts:
                chats[name, post.chat].append(post)
                self.seen.setdefault(id(post), (self.now, post))
                size += 1 + (not post.text.startswith("⏳"))
        if size != self._size:
            self._size, self.changed_at = size, self.now
        self.chats = chats

    def seen_at(self, post):
        return self.seen[id(post)][0]

    def posts(self, thread):
        return self.chats.get((thread.platform, thread.chat), [])

    def headlines(self, thread, note):
        """The results of the schedule that this note made, which go to the top of its channel."""
        posts = self.platforms[thread.platform].posts
        return [post for post in posts if post.chat.channel == thread.chat.channel and is_headline(post, note.word)]

    def timeline(self, thread=None):
        """One thread among the faults that could touch it, or else every fault."""
        lines = [
            (event.at, f"FAULT {event.platform} {event.name}")
            for event in self.events
            if not thread or (event.platform in ("", thread.platform) and event.channel in ("", thread.chat.channel))
        ]
        if thread:
            for note in thread.notes:
                lines.append((note.at, f"sent  {note.word} {note.kind}{', out of turn' * note.is_displaced}"))
                lines += [(at, f"click {note.choice}") for at in note.clicks]
                lines += [(at, f"effect {key}") for key in self.effects if note.word in key for at in self.effects[key]]
                lines += [(self.seen_at(post), f"top   {_shown(post)}") for post in self.headlines(thread, note)]
            lines += [(self.seen_at(post), f"post  {_shown(post)}") for post in self.posts(thread)]
            end = max(at for at, words in lines if not words.startswith("FAULT")) + 30
            lines = [(at, words) for at, words in lines if thread.notes[0].at - 30 <= at <= end]
        return "\n".join(f"{at:8.1f}  {words}" for at, words in sorted(lines, key=lambda line: line[0]))


def is_headline(post, word=""):
    return bool(re.match(rf"{word or NOTE.pattern} report\nSchedule \d+, ", post.text))


def words_of(post):
    """An answer that is too long for a chat comes whole in a file, after its opening."""
    if post.text.replace(REPEAT_MARK, "").strip().endswith(f"The whole answer is in {ANSWER_FILE}."):
        return ""
    return post.files[ANSWER_FILE].decode() if ANSWER_FILE in post.files else post.text


def _shown(post):
    text = post.text if len(post.text) < 200 else f"{post.text[:90]} … {post.text[-90:]}"
    return f"{text!r} {' '.join(post.files)}{' (still streaming)' * post.streaming}"
