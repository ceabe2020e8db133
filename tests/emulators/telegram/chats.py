"""Telegram's people, chats and messages, in the shapes that the Bot API gives them."""

import re
import time
from dataclasses import dataclass, field

from tests.emulators.base import Chat

BOT = {"id": 7_000_000_001, "is_bot": True, "first_name": "Hartline", "username": "Hartline_test_bot"}
ANONYMOUS_ADMIN = {"id": 1087968824, "is_bot": True, "first_name": "Group", "username": "GroupAnonymousBot"}
CHANNEL_BOT = {"id": 136817688, "is_bot": True, "first_name": "Channel", "username": "Channel_Bot"}
ANALYST = {"id": 5_000_000_001, "is_bot": False, "first_name": "Analyst", "username": "the_analyst"}
COLLEAGUE = {"id": 5_000_000_002, "is_bot": False, "first_name": "Colleague"}
STRANGER = {"id": 5_000_000_003, "is_bot": False, "first_name": "Stranger"}
OTHER_BOT = {"id": 7_000_000_002, "is_bot": True, "first_name": "Other", "username": "other_bot"}


def person(user_id):
    """Any id is somebody's, so that a test can have a crowd."""
    known = {user["id"]: user for user in (ANALYST, COLLEAGUE, STRANGER, OTHER_BOT)}
    return known.get(int(user_id)) or {"id": int(user_id), "is_bot": False, "first_name": f"Member {user_id}"}


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


def find_entities(text):
    """The mentions and commands that Telegram marks in what a person types."""
    pattern = r"(?P<bot_command>(?<![\w/<>])/\w{1,64}(?:@\w{3,32})?(?![\w/<>]))|(?P<mention>(?<!\w)@\w{4,32}\b)"
    return [
        {"type": match.lastgroup, "offset": utf16_length(text[: match.start()]), "length": utf16_length(match[0])}
        for match in re.finditer(pattern, text, re.ASCII)
    ]


def origin_of(message):
    return {"type": "user", "date": message["date"], "sender_user": message["from"]}


@dataclass
class Room:
    """One chat and its history."""

    info: dict
    messages: dict = field(default_factory=dict)
    parents: dict = field(default_factory=dict)
    deleted: set = field(default_factory=set)
    topics: set = field(default_factory=set)
    closed_topics: set = field(default_factory=set)
    bot_is_admin: bool = False
    left: set = field(default_factory=set)
    """Everybody else is in it."""
    migrated_to: int | None = None
    reactions: bool = True
    first_parts: dict = field(default_factory=dict)
    """For each later part of an album or a split paste, the first. To a person they are one message."""

    @property
    def id(self):
        return self.info["id"]

    @property
    def private(self):
        return self.info["type"] == "private"

    def has(self, message_id):
        return message_id in self.messages and message_id not in self.deleted

    def root(self, message_id):
        while message_id in self.parents:
            message_id = self.parents[message_id]
        return message_id

    def append(self, sender, content, *, reply_to=None, topic=None):
        message_id = len(self.messages) + 1
        message = {"message_id": message_id, "from": sender, "chat": self.info, "date": int(time.time()), **content}
        if "forum_topic_created" in content:
            self.topics.add(topic := message_id)
        elif topic and not self.private:
            reply_to = reply_to or topic
        if reply_to:
            self.parents[message_id] = reply_to
            if self.has(reply_to):
                parent = self.messages[reply_to]
                message["reply_to_message"] = {key: parent[key] for key in parent if key != "reply_to_message"}
        if topic:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        elif reply_to and self.info["type"] == "supergroup":
            message["message_thread_id"] = self.root(reply_to)
        self.messages[message_id] = message
        return message

    def topic_of(self, message_id):
        message = self.messages[message_id]
        return message["message_thread_id"] if message.get("is_topic_message") else None

    def chat_of(self, message_id):
        """The topic, private chat or reply chain that a message is in. The bot's own loose posts start no chain."""
        if topic := self.topic_of(message_id):
            return Chat(str(self.id), str(topic))
        root = self.root(message_id)
        root = self.first_parts.get(root, root)
        return Chat(str(self.id), "" if self.private or self.messages[root]["from"] == BOT else str(root))
