"""What people do on Telegram, and which of it the bot is told."""

import asyncio
import secrets
import time

from tests.emulators.base import Chat, until
from tests.emulators.telegram.api import BotApi
from tests.emulators.telegram.chats import (
    ANALYST,
    ANONYMOUS_ADMIN,
    BOT,
    CHANNEL_BOT,
    COLLEAGUE,
    OTHER_BOT,
    STRANGER,
    Room,
    find_entities,
    origin_of,
    person,
    utf16_length,
)
from tests.emulators.telegram.updates import is_open

_PICKED = "\x01"
"""Surrounds the id of someone who was picked from the list of members."""


class TelegramEmulator(BotApi):
    platform = "telegram"
    user, colleague, stranger, other_bot = (str(user["id"]) for user in (ANALYST, COLLEAGUE, STRANGER, OTHER_BOT))
    handle = f"@{BOT['username']}"

    def __init__(self, *, privacy=False):
        super().__init__(privacy=privacy)
        self.bot_to_bot = False
        """Bots get each other's messages only where their owners have opted in."""
        self._latest = None
        self._last_said = None

    @property
    def env(self):
        way_in = {"TELEGRAM_WEBHOOK": "true", "HARTLINE_PUBLIC_URL": self.public_url} if self.public_url else {}
        return way_in | {
            "TELEGRAM_BOT_TOKEN": self.token,
            "TELEGRAM_API_URL": self.url,
            "TELEGRAM_ALLOW": f"{self.user},{self.colleague}",
        }

    @property
    def connections(self):
        polls = (self.updates.poll, *self.updates.silenced)
        return bool(self.public_url and self.webhook.url) + sum(poll is not None and is_open(poll) for poll in polls)

    async def mention(self, text, *, files=None, user=None, channel=None):
        self._latest = room = self.rooms[int(channel)] if channel else self.group()
        return self._write(room, f"{self.handle} {text}", files, user=user)

    async def in_topic(self, text, *, files=None, user=None, channel=None):
        """Mention the bot in a new topic, of a new forum unless `channel` names one."""
        room = self.rooms[int(channel)] if channel else self.group(forum=True)
        return self._write(room, f"{self.handle} {text}", files, user=user, topic=self.topic(room, user=user))

    async def direct(self, text, *, files=None, user=None):
        return self._write(self.private(user), text, files, user=user)

    async def follow_up(self, chat, text, *, files=None, user=None, mention=False):
        room, thread = self.rooms[int(chat.channel)], int(chat.thread or 0)
        text = f"{self.handle} {text}" if mention else text
        if room.private or thread in room.topics:
            return self._write(room, text, files, user=user, topic=thread)
        answers = [int(post.id) for post in self.posts_in(chat)]
        return self._write(room, text, files, user=user, reply_to=answers[-1] if answers else thread)

    async def discussion(self, text, *, files=None, user=None):
        room = self.group(forum=True)
        return self._write(room, text, files, user=user, topic=self.topic(room))

    async def alert(self, title, detail):
        """Alert bots write plain messages here, which reach only a bot whose owner has opted in."""
        self.bot_to_bot = True
        return await self.discussion(f"{title}\n{detail}", user=self.other_bot)

    async def quote(self, quoted, text):
        room = self.group()
        return self._write(room, f"{self.handle} {text}", None, reply_to=self.say(room, quoted, user=self.colleague))

    async def forward(self, text, *, files=None, room=None):
        origin = origin_of({"from": COLLEAGUE, "date": int(time.time()) - 3600})
        return self._write(room or self.private(), text, files, forward_origin=origin)

    async def photo(self, content, caption=""):
        room = self.private()
        return room.chat_of(self.say(room, caption, photo=self._sizes(content)))

    async def voice(self, content):
        room = self.private()
        return room.chat_of(self.say(room, voice=self.store(content) | {"duration": 3, "mime_type": "audio/ogg"}))

    async def album(self, room, photos, caption, *, captioned=0, between=None, **options):
        """Send photos as one album, with the caption on the part of that index. `between` is awaited in each gap."""
        options["media_group_id"] = str(secrets.randbits(56))
        parts = [
            {"text": caption if index == captioned else "", "photo": self._sizes(content)} | options
            for index, content in enumerate(photos)
        ]
        return await self._in_parts(room, parts, between or (lambda: asyncio.sleep(1)))

    async def paste(self, room, text, *, between=None, **options):
        """Send a text as a client does one that is too long for a message."""
        parts = [{"text": text[start : start + 4096]} | options for start in range(0, len(text), 4096)]
        return await self._in_parts(room, parts, between or (lambda: asyncio.sleep(0.1)))

    async def edit_last(self, text):
        room, message_id = self._last_said
        old = room.messages[message_id]
        if self.handle in old.get("text", old.get("caption", "")):
            text = f"{self.handle} {text}"
        kept = {name: old[name] for name in old.keys() - {"text", "entities", "caption", "caption_entities"}}
        room.messages[message_id] = kept | _words(text, kept) | {"edit_date": int(time.time())}
        self._deliver(room, "edited_message", room.messages[message_id])

    async def command(self, chat, name, argument="", *, user=None):
        """In a group with several bots, the menu adds the bot's name."""
        handle = "" if self.rooms[int(chat.channel)].private else self.handle
        return await self.follow_up(chat, f"/{name}{handle} {argument}", user=user)

    async def click(self, post, label, *, user=None):
        query = self.press(post, label, user=user)
        await until(lambda: self.queries[query] is not None, what=lambda: f"an answer to the click on {label}")
        return self.queries[query]

    def press(self, post, label, *, user=None):
        """Click without waiting, and return the query's id."""
        room, query = self.rooms[int(post.chat.channel)], str(secrets.randbits(62))
        message = room.messages[int(post.id)]
        if not room.has(int(post.id)):
            message = {"chat": room.info, "message_id": int(post.id), "date": 0}
        self.queries[query] = None
        self.updates.add(
            "callback_query",
            {"id": query, "from": person(user or self.user), "chat_instance": str(room.id), "message": message}
            | {"data": post.callbacks[label]},
        )
        return query

    def tag(self, user):
        """Someone with no username is mentioned by name, which `say` marks as a client would."""
        who = person(user)
        return f"@{who['username']}" if "username" in who else f"{_PICKED}{who['id']}{_PICKED}"

    def name_of(self, user):
        return person(user)["first_name"]

    async def chatter(self, text, *, user=None):
        self.say(self._latest or self.group(), text, user=user)

    async def redeliver(self):
        self.updates.unconfirm(self.updates.newest)

    async def disconnect(self):
        for poll in (self.updates.poll, *self.updates.silenced):
            if poll is not None and is_open(poll):
                poll.transport.abort()

    async def go_silent(self):
        await until(lambda: self.connections)
        self.updates.silence()

    def delete(self, post):
        self.rooms[int(post.chat.channel)].deleted.add(int(post.id))
        self.posts.remove(post)

    async def answer_post(self, post, text, *, user=None):
        room = self.rooms[int(post.chat.channel)]
        self.say(room, text, user=user, reply_to=int(post.id), topic=room.topic_of(int(post.id)))

    def posts_under(self, post):
        room = self.rooms[int(post.chat.channel)]

        def is_under(message_id):
            parent = room.parents.get(message_id)
            return parent is not None and (parent == int(post.id) or is_under(parent))

        return [each for each in self.posts if each.chat.channel == post.chat.channel and is_under(int(each.id))]

    def direct_chat(self, user=None):
        return Chat(str(self.private(user).id))

    def spare_channel(self):
        return (channel := str(self.group().id)), channel

    def remove_person(self, channel, user):
        self.rooms[int(channel)].left.add(int(user))

    def remove_bot(self, channel):
        self.remove_person(channel, BOT["id"])

    def group(self, *, forum=False, basic=False):
        """A new group with the bot in it. Most are supergroups; a basic one numbers no reply threads."""
        number = len(self.rooms) + 1
        info = {"id": -4_000_000_000 - number, "type": "group", "title": f"Team {number}"}
        if not basic:
            info |= {"id": -1_002_000_000_000 - number, "type": "supergroup"} | ({"is_forum": True} if forum else {})
        return self.rooms.setdefault(info["id"], Room(info))

    def private(self, user=None):
        who = person(user or self.user)
        return self.rooms.setdefault(
            who["id"], Room({"id": who["id"], "type": "private", "first_name": who["first_name"]})
        )

    def topic(self, room, *, user=None):
        """Create a topic, and return its id."""
        return self.say(room, user=user, forum_topic_created={"name": "Reports", "icon_color": 0x6FB9F0})

    def upgrade(self, room):
        """Turn a basic group into a supergroup, and return that."""
        supergroup = self.group()
        self.say(room, migrate_to_chat_id=supergroup.id)
        room.migrated_to = supergroup.id
        self.say(supergroup, as_chat=supergroup.info, migrate_from_chat_id=room.id)
        return supergroup

    def reply_across(self, room, text, post):
        """Reply in a supergroup to a post of the group that it was. Telegram names neither that chat nor the id."""
        original = self.rooms[int(post.chat.channel)].messages[int(post.id)]
        quote = {"text": original["text"][:1024], "position": 0}
        return room.chat_of(self.say(room, text, external_reply={"origin": origin_of(original)}, quote=quote))

    def say(self, room, text="", *, user=None, reply_to=None, topic=None, entities=(), as_chat=None, **content):
        """Send any one message, and return its id. `content` holds further fields of a Message, such as `photo`."""
        content |= _words(text, content, entities)
        sender = BOT if user == str(BOT["id"]) else person(user or self.user)
        if as_chat:
            sender, content["sender_chat"] = ANONYMOUS_ADMIN if as_chat == room.info else CHANNEL_BOT, as_chat
        message = room.append(sender, content, reply_to=reply_to, topic=topic)
        self._last_said = room, message["message_id"]
        self._deliver(room, "message", message)
        return message["message_id"]

    def _deliver(self, room, kind, message):
        sender = message["from"]
        hidden = sender == BOT or (sender["is_bot"] and "sender_chat" not in message and not self.bot_to_bot)
        if not hidden and (room.private or room.bot_is_admin or not self.privacy or self._passes_privacy(message)):
            self.updates.add(kind, message)

    def _write(self, room, text, files, **options):
        """Several files make an album, of which only the last part has the text."""
        parts = [{"document": self.document(name, content)} for name, content in (files or {}).items()] or [{}]
        assert len(parts) <= 10, "An album holds at most ten files"
        if len(parts) > 1:
            options["media_group_id"] = str(secrets.randbits(56))
        parts[-1]["text"] = text
        first, *rest = (self.say(room, **part, **options) for part in parts)
        room.first_parts |= dict.fromkeys(rest, first)
        return room.chat_of(first)

    async def _in_parts(self, room, parts, between):
        first = self.say(room, **parts[0])
        for part in parts[1:]:
            await between()
            room.first_parts[self.say(room, **part)] = first
        return room.chat_of(first)

    def _sizes(self, content):
        """Telegram offers a thumbnail too."""
        return [
            self.store(b"thumbnail") | {"width": 90, "height": 60},
            self.store(content) | {"width": 1280, "height": 853},
        ]

    def _passes_privacy(self, message):
        """Only what is documented: service messages, replies to the bot, and commands that are meant for it."""
        if message.keys() & {"forum_topic_created", "migrate_to_chat_id", "migrate_from_chat_id", "new_chat_members"}:
            return True
        if message.get("reply_to_message", {}).get("from") == BOT:
            return True
        first_word = (message.get("text") or message.get("caption") or "-").split()[0].lower()
        return first_word.startswith("/") and first_word.endswith(self.handle.lower())


def _words(typed, content, entities=()):
    """The fields for what was typed, with what Telegram marks in it."""
    text, entities = "", list(entities)
    for index, piece in enumerate(typed.strip().split(_PICKED)):
        if index % 2:
            who, start = person(piece), utf16_length(text)
            piece = who["first_name"]
            entities.append({"type": "text_mention", "offset": start, "length": utf16_length(piece), "user": who})
        text += piece
    captioned = content.keys() & {"document", "photo", "audio", "voice", "video"}
    assert len(text) <= (1024 if captioned else 4096), "Telegram would not let a person send so much at once"
    marked = sorted([*find_entities(text), *entities], key=lambda entity: entity["offset"])
    fields = {"caption": text, "caption_entities": marked} if captioned else {"text": text, "entities": marked}
    return {name: value for name, value in fields.items() if value}
