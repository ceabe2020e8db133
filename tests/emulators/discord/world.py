"""One Discord server and its direct conversations: what exists, and how it looks on the wire."""

import hashlib
import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntFlag
from pathlib import PurePosixPath

from tests.emulators.discord.bodies import VOICE_MESSAGE
from tests.emulators.discord.defaults import BARE_GUILD, BARE_ROLE
from tests.emulators.markup.discord import show

EPOCH = 1_420_070_400_000
TEXT, DIRECT, VOICE, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
DEFAULT, PINNED, REPLY, COMMAND, THREAD_STARTER = 0, 6, 19, 20, 21
LINK_LIFE = 24 * 3600
SNAPSHOT = ("type", "content", "embeds", "attachments", "components", "flags", "mentions", "mention_roles")
"""What a forward shows of a message. Its author is not among these."""


class Permission(IntFlag):
    ADD_REACTIONS = 1 << 6
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    ATTACH_FILES = 1 << 15
    READ_MESSAGE_HISTORY = 1 << 16
    CONNECT = 1 << 20
    CREATE_PUBLIC_THREADS = 1 << 35
    SEND_MESSAGES_IN_THREADS = 1 << 38


GRANTED = Permission(sum(Permission))


def timestamp(id):
    return datetime.fromtimestamp(((int(id) >> 22) + EPOCH) / 1000, UTC).isoformat()


@dataclass
class Upload:
    id: str
    name: str
    content: bytes
    ephemeral: bool = False

    @property
    def filename(self):
        path = PurePosixPath(self.name.replace(" ", "_"))
        return (re.sub(r"[^\w.-]", "", path.stem, flags=re.ASCII).strip("_") or self.id) + path.suffix


@dataclass
class Message:
    id: str
    channel: "Channel"
    author: str
    content: str
    files: list[Upload] = field(default_factory=list)
    type: int = DEFAULT
    reply_to: "Message | None" = None
    mentions: set[str] = field(default_factory=set)
    """Whom it notifies, as "everyone", "user:ID" and "role:ID"."""
    flags: int = 0
    edited: str | None = None
    interaction: dict | None = None
    embeds: list[dict] = field(default_factory=list)
    components: list[dict] = field(default_factory=list)
    forwarded: "Message | None" = None
    """A copy of that message as it was then."""
    extra: dict = field(default_factory=dict)
    """Further fields of its JSON, such as `sticker_items` and `poll`."""


@dataclass
class Channel:
    id: str
    type: int
    name: str = ""
    parent: "Channel | None" = None
    owner: str | None = None
    """Who opened the thread, or whom the direct conversation is with."""
    denied: Permission = field(default_factory=lambda: Permission(0))
    barred: set[str] = field(default_factory=set)
    """The people from whom it is hidden."""
    overwrites: list[tuple[str, int, Permission, Permission]] = field(default_factory=list)
    """More of them, which do not bind the bot: (id, 0 for a role or 1 for a member, allowed, denied)."""
    members: set[str] = field(default_factory=set)
    """Of a thread, besides its owner."""
    archived: bool = False
    locked: bool = False
    last_message_id: str | None = None
    messages: dict[str, Message] = field(default_factory=dict, repr=False)

    @property
    def permissions(self):
        """What the bot may do here."""
        denied = (self.parent or self).denied
        return Permission(0) if Permission.VIEW_CHANNEL in denied else GRANTED & ~denied

    @property
    def is_writable(self):
        return (Permission.SEND_MESSAGES_IN_THREADS if self.parent else Permission.SEND_MESSAGES) in self.permissions


class World:
    def __init__(self):
        self.ahead = 0
        """Seconds by which Discord's clock has been moved on."""
        self.url = ""
        self.guild, self.bot, self.role, self.application = (str(10**18 + n) for n in range(4))
        self.owner = str(10**18 + 5)
        self.names = {self.bot: "hartline", self.owner: "founder"}
        self.bots = {self.bot}
        self.webhooks = set()
        self.team_role = str(10**18 + 4)
        self.on_call = set()
        """Who has that role."""
        self.channels = {}
        self.uploads = {}
        self.message_content = True
        """Whether the Message Content intent is switched on in the Developer Portal."""
        self.interactions_url = None
        self.is_invited = True
        self.granted = GRANTED
        """What the list of servers says that the bot's roles may do."""
        self._last_id = 0
        self._signing_key = secrets.token_bytes(16)

    def now(self):
        return time.time() + self.ahead

    def new_id(self):
        self._last_id = max(self._last_id, (int(self.now() * 1000) - EPOCH) << 22) + 1
        return str(self._last_id)

    def add_user(self, name, *, bot=False):
        self.names[id := self.new_id()] = name
        if bot:
            self.bots.add(id)
        return id

    def add_webhook(self, name):
        """It writes under a name of its choice, and is no member."""
        self.webhooks.add(id := self.add_user(name, bot=True))
        return id

    def add_channel(self, type, name="", *, id=None, **fields):
        channel = Channel(id or self.new_id(), type, name, **fields)
        self.channels[channel.id] = channel
        return channel

    def add_upload(self, name, content, *, ephemeral=False):
        upload = Upload(self.new_id(), name, content, ephemeral)
        self.uploads[upload.id] = upload
        return upload

    def add_message(self, channel, author, content, files=None, *, id=None, **fields):
        uploads = [self.add_upload(name, data) for name, data in (files or {}).items()]
        fields.setdefault("mentions", set(show(content).pings))
        message = Message(id or self.new_id(), channel, author, content.strip(), uploads, **fields)
        channel.messages[message.id] = message
        channel.last_message_id = message.id
        return message

    def signature(self, upload_id, expires):
        return hashlib.sha256(self._signing_key + f"{upload_id}{expires}".encode()).hexdigest()

    def user_json(self, id):
        name = self.names[id]
        user = {"id": id, "username": name, "avatar": None, "discriminator": "0", "public_flags": 0, "flags": 0}
        return user | {"global_name": None, "primary_guild": None} | ({"bot": True} if id in self.bots else {})

    def member_json(self, id):
        roles = [self.role] if id == self.bot else [self.team_role] * (id in self.on_call)
        return {"roles": roles, "joined_at": timestamp(self.guild), "deaf": False, "mute": False, "flags": 0}

    def upload_json(self, upload, channel, voice=False):
        issued, folder = int(self.now()), "ephemeral-attachments" if upload.ephemeral else "attachments"
        expires = f"{issued + LINK_LIFE:x}"
        query = f"ex={expires}&is={issued:x}&hm={self.signature(upload.id, expires)}&"
        url = f"{self.url}/{folder}/{channel.id}/{upload.id}/{upload.filename}?{query}"
        data = {"id": upload.id, "filename": upload.filename, "size": len(upload.content), "url": url, "proxy_url": url}
        if upload.filename != upload.name:
            data["title"] = PurePosixPath(upload.name).stem
        if voice:
            data |= {"content_type": "audio/ogg", "duration_secs": 1.5, "waveform": "AAECAw=="}
        return data | ({"ephemeral": True} if upload.ephemeral else {})

    def message_json(self, message, *, content_intent=None, nested=False):
        """As history shows it: with no nonce, no guild_id and no member."""
        mentioned = {kind: [] for kind in ("everyone", "user", "role")}
        for kind, _, id in (mention.partition(":") for mention in sorted(message.mentions)):
            mentioned[kind].append(id)
        visible = self.message_content if content_intent is None else content_intent
        visible = visible or message.channel.type == DIRECT or self.bot in (message.author, *mentioned["user"])
        is_voice = bool(message.flags & VOICE_MESSAGE)
        data = {
            "id": message.id,
            "type": message.type,
            "channel_id": message.channel.id,
            "author": self.user_json(message.author),
            "content": message.content if visible else "",
            "attachments": [self.upload_json(file, message.channel, is_voice) for file in message.files if visible],
            "mentions": [self.user_json(id) for id in mentioned["user"] if id in self.names],
            "mention_roles": mentioned["role"],
            "mention_everyone": bool(mentioned["everyone"]),
            "timestamp": timestamp(message.id),
            "edited_timestamp": message.edited,
            "flags": message.flags,
            "embeds": message.embeds if visible else [],
            "components": message.components if visible else [],
            "pinned": False,
            "tts": False,
        }
        if earlier := message.reply_to:
            data["message_reference"] = {"type": 0, "channel_id": earlier.channel.id, "message_id": earlier.id}
            if not nested:
                exists = earlier.id in earlier.channel.messages
                shown = self.message_json(earlier, content_intent=content_intent, nested=True)
                data["referenced_message"] = shown if exists else None
        if original := message.forwarded:
            data["message_reference"] = {"type": 1, "channel_id": original.channel.id, "message_id": original.id}
            whole = self.message_json(original, content_intent=visible, nested=True)
            shown = {key: whole[key] for key in (*SNAPSHOT, "timestamp", "edited_timestamp")}
            data["message_snapshots"] = [{"message": shown}]
        if message.author in self.webhooks:
            data["webhook_id"] = message.author
        if message.interaction:
            data |= {"interaction_metadata": message.interaction, "webhook_id": self.application}
        return data | (message.extra if visible else {})

    def channel_json(self, channel):
        data = {"id": channel.id, "type": channel.type, "flags": 0, "last_message_id": channel.last_message_id}
        if channel.type == DIRECT:
            return data | {"recipients": [self.user_json(channel.owner)]}
        data |= {"guild_id": self.guild, "name": channel.name}
        if channel.type not in (THREAD, PRIVATE_THREAD):
            denials = [(self.role, 0, channel.denied), *((id, 1, Permission.VIEW_CHANNEL) for id in channel.barred)]
            overwrites = [{"id": id, "type": kind, "allow": "0", "deny": str(int(deny))} for id, kind, deny in denials]
            overwrites += [
                {"id": id, "type": kind, "allow": str(int(allow)), "deny": str(int(deny))}
                for id, kind, allow, deny in channel.overwrites
            ]
            voice = {"bitrate": 64000, "user_limit": 0} if channel.type == VOICE else {}
            return data | voice | {"position": 0, "parent_id": None, "permission_overwrites": overwrites}
        return data | {
            "parent_id": channel.parent.id,
            "owner_id": channel.owner,
            "message_count": len(channel.messages),
            "total_message_sent": len(channel.messages),
            "member_count": 1,
            "thread_metadata": {
                "archived": channel.archived,
                "locked": channel.locked,
                "archive_timestamp": timestamp(channel.last_message_id or channel.id),
                "auto_archive_duration": 4320,
            },
        }

    def guild_json(self):
        """Every channel is listed, even a hidden one, but only the threads that are active and visible."""
        channels = self.channels.values()
        own_role = {"id": self.role, "name": "hartline", "managed": True, "tags": {"bot_id": self.bot}}
        return {
            "id": self.guild,
            "name": "team",
            "unavailable": False,
            "owner_id": self.owner,
            "member_count": len(self.names),
            "roles": [
                {"id": self.guild, "name": "@everyone", "permissions": str(int(GRANTED)), "position": 0},
                own_role | {"permissions": str(int(GRANTED)), "position": 1},
                {"id": self.team_role, "name": "on-call", "permissions": "0", "position": 2},
            ],
            "members": [self.member_json(self.bot) | {"user": self.user_json(self.bot)}],
            "channels": [self.channel_json(c) for c in channels if c.type not in (DIRECT, THREAD, PRIVATE_THREAD)],
            "threads": [self.channel_json(c) for c in channels if c.parent and c.permissions and not c.archived],
        }

    def bare_guild_json(self):
        """The API leaves out what only the gateway lists."""
        guild = self.guild_json()
        roles = [BARE_ROLE | role for role in guild["roles"]]
        return BARE_GUILD | {name: guild[name] for name in ("id", "name", "owner_id")} | {"roles": roles}

    def own_guilds_json(self):
        guild = {"id": self.guild, "name": "team", "icon": None, "banner": None, "owner": False, "features": []}
        return [guild | {"permissions": str(int(self.granted))}] * self.is_invited

    def application_json(self):
        flags = 1 << 19 if self.message_content else 0
        return {
            "id": self.application,
            "name": "hartline",
            "description": "",
            "verify_key": "0" * 64,
            "flags": flags,
            "flags_new": str(flags),
            "owner": self.user_json(self.owner),
            "bot_public": False,
            "bot_require_code_grant": False,
            "explicit_content_filter": 0,
            "redirect_uris": [],
            "eligible_oauth2_scopes": [],
            **dict.fromkeys(["icon", "type", "team", "role_connections_verification_url"]),
            "interactions_endpoint_url": self.interactions_url,
            **{f"approximate_{what}_count": 1 for what in ("guild", "user_install", "user_authorization")},
        }
