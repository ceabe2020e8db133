"""The routes for messages and threads."""

from tests.emulators.base import Chat, Post
from tests.emulators.discord.bodies import (
    EPHEMERAL,
    SUPPRESS_EMBEDS,
    SUPPRESS_NOTIFICATIONS,
    buttons_of,
    checked,
    checked_files,
    embeddable,
)
from tests.emulators.discord.http import Refusal, invalid, missing_permissions
from tests.emulators.discord.world import (
    DEFAULT,
    DIRECT,
    FORUM,
    REPLY,
    TEXT,
    THREAD,
    THREAD_STARTER,
    Permission,
    timestamp,
)
from tests.emulators.markup.discord import show

NONCE_LIFE = 180


def chat_of(channel):
    return Chat(channel.parent.id, channel.id) if channel.parent else Chat(channel.id)


class Channels:
    def __init__(self, emulator):
        self._emulator, self._world, self._gateway = emulator, emulator.world, emulator.gateway
        self._nonces = {}
        self.buttons = {}
        """The custom id of each button that there has been, by (message id, label)."""

    def routes(self, http):
        messages = "/channels/{channel_id}/messages"
        return [
            http.route("GET", "/channels/{channel_id}", lambda call: self._world.channel_json(self.channel(call))),
            http.route("GET", messages, self._history, fault=lambda call: "history"),
            http.route("POST", messages, self._post, rate=(5, 5), fault=lambda c: "upload" if c.files else "post"),
            http.route("GET", messages + "/{message_id}", self._get),
            http.route("PATCH", messages + "/{message_id}", self._edit, rate=(5, 5), fault=lambda call: "edit"),
            http.route(
                "POST", messages + "/{message_id}/threads", self._start, rate=(50, 300), fault=lambda call: "thread"
            ),
            http.route("DELETE", messages + "/{message_id}", self._delete, fault=lambda call: "delete"),
        ]

    def publish(self, message, **extra):
        """Make a new message known. Writing in an archived thread wakes it."""
        if message.channel.archived:
            message.channel.archived = False
            self._gateway.announce_thread("THREAD_UPDATE", message.channel)
        if message.author == self._world.bot and message.type != THREAD_STARTER:
            self.display(message)
        self._gateway.announce("MESSAGE_CREATE", message, **extra)
        return message

    def display(self, message):
        """Show a message of the bot's, or what it has become."""
        if post := next((post for post in self._emulator.posts if post.id == message.id), None):
            post.earlier.append(post.text)
        else:
            post = Post(message.id, chat_of(message.channel), private=bool(message.flags & EPHEMERAL))
            self._emulator.posts.append(post)
        post.text, post.files = show(message.content).text, {file.name: file.content for file in message.files}
        post.pings.extend(message.mentions - {*post.pings})
        post.previews.extend(url for url in embeddable(message) if url not in post.previews)
        post.buttons = [button["label"] for button in buttons_of(message)]
        self.buttons |= {(message.id, button["label"]): button["custom_id"] for button in buttons_of(message)}

    def rewrite(self, message, body, files=None):
        """Edit a message of the bot's. What the body leaves out stays, but for the ban on mentions."""
        kept = {name: getattr(message, name) for name in ("content", "components", "embeds")}
        kept["flags"] = message.flags & SUPPRESS_EMBEDS
        fields = checked(kept | body, SUPPRESS_EMBEDS, files or message.files)
        fields["flags"] |= message.flags & EPHEMERAL
        vars(message).update(fields, edited=timestamp(self._world.new_id()))
        message.files += [self._world.add_upload(name, content) for name, content in (files or {}).items()]
        self.display(message)
        if not message.flags & EPHEMERAL:
            self._gateway.announce("MESSAGE_UPDATE", message)
        return self._world.message_json(message)

    def remove(self, channel, ids):
        for message in [channel.messages.pop(id) for id in ids]:
            self._emulator.reactions.forget(message)
            for file in message.files:
                del self._world.uploads[file.id]
        self._emulator.posts[:] = [post for post in self._emulator.posts if post.id not in ids]
        self._gateway.announce_deletion(channel, ids)

    def open_thread(self, parent, id, name, owner):
        thread = self._world.add_channel(THREAD, name, id=id, parent=parent, owner=owner)
        self._gateway.announce_thread("THREAD_CREATE", thread, newly_created=True)
        if root := parent.messages.get(id):
            self.publish(self._world.add_message(thread, owner, "", type=THREAD_STARTER, reply_to=root))
        return thread

    def channel(self, call):
        if not (channel := self._world.channels.get(call.path["channel_id"])):
            raise Refusal(404, 10003, "Unknown Channel")
        if not channel.permissions:
            raise Refusal(403, 50001, "Missing Access")
        return channel

    def message(self, call):
        if not (message := self.channel(call).messages.get(call.path["message_id"])):
            raise Refusal(404, 10008, "Unknown Message")
        return message

    def _get(self, call):
        if Permission.READ_MESSAGE_HISTORY not in self.channel(call).permissions:
            raise Refusal(403, 50001, "Missing Access")
        return self._world.message_json(self.message(call))

    def _history(self, call):
        channel = self.channel(call)
        if not all(value.isdigit() for value in call.query.values()):
            raise invalid("query", "Value is not a number.")
        if not 1 <= (limit := int(call.query.get("limit", 50))) <= 100:
            raise invalid("limit", "Must be between 1 and 100.")
        if Permission.READ_MESSAGE_HISTORY not in channel.permissions:
            return []
        messages = list(channel.messages.values())
        if "after" in call.query:
            page = [message for message in messages if int(message.id) > int(call.query["after"])][:limit]
        else:
            page = [message for message in messages if int(message.id) < int(call.query.get("before", 2**63))][-limit:]
        return [self._world.message_json(message) for message in reversed(page)]

    def _post(self, call):
        world, channel, body = self._world, self.channel(call), call.body or {}
        files, nonce = checked_files(call), body.get("nonce")
        fields = checked(body, SUPPRESS_EMBEDS | SUPPRESS_NOTIFICATIONS, files)
        if len(str(nonce)) > 25:
            raise invalid("nonce", "Must be 25 or fewer in length.")
        if channel.type == FORUM:
            raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
        if not channel.is_writable or (files and Permission.ATTACH_FILES not in channel.permissions):
            raise missing_permissions()
        if channel.locked:
            raise Refusal(403, 160005, "Thread is locked")
        reply_to = self._replied_to(channel, body.get("message_reference"))
        if reply_to and (body.get("allowed_mentions") or {"replied_user": True}).get("replied_user"):
            fields["mentions"].add(f"user:{reply_to.author}")

        message, expires = self._nonces.get(nonce, (None, 0))
        echo = {"nonce": nonce} if nonce else {}
        if not (nonce and body.get("enforce_nonce") and world.now() < expires):
            fields |= {"type": REPLY if reply_to else DEFAULT, "reply_to": reply_to}
            message = world.add_message(channel, world.bot, files=files, **fields)
            self._nonces[nonce] = self.publish(message, **echo), world.now() + NONCE_LIFE
        elif message.id not in message.channel.messages:
            raise Refusal(404, 10008, "Unknown Message")
        return world.message_json(message) | echo

    def _replied_to(self, channel, reference):
        if not reference:
            return None
        if Permission.READ_MESSAGE_HISTORY not in channel.permissions:
            raise Refusal(403, 160002, "Cannot reply without permission to read message history")
        id = str(reference.get("message_id"))
        if str(reference.get("channel_id") or channel.id) != channel.id:
            raise invalid("message_reference", "Cannot reply to a message in a different channel")
        if id not in channel.messages and reference.get("fail_if_not_exists", True):
            raise invalid("message_reference", "Unknown message")
        return channel.messages.get(id)

    def _edit(self, call):
        message, body = self.message(call), call.body or {}
        if message.author != self._world.bot:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        if message.channel.archived:
            raise Refusal(400, 50083, "Thread is archived")
        is_old = (int(self._world.new_id()) - int(message.id)) >> 22 > 3_600_000
        if is_old and (wait := self._emulator.over_rate(f"old edits {message.channel.id}", 3, 5)):
            text = "Maximum number of edits to messages older than 1 hour reached."
            raise Refusal(429, 30046, text, **{"retry_after": wait, "global": False})
        return self.rewrite(message, body)

    def _delete(self, call):
        """It works in an archived thread too."""
        if (message := self.message(call)).author != self._world.bot:
            raise missing_permissions()
        self.remove(message.channel, [message.id])
        return 204, None

    def _start(self, call):
        channel, body = self.channel(call), call.body or {}
        if not 1 <= len(name := body.get("name", "").strip()) <= 100:
            raise invalid("name", "Must be between 1 and 100 in length.")
        if body.get("auto_archive_duration") not in (None, 60, 1440, 4320, 10080):
            raise invalid("auto_archive_duration", "Not one of the choices.")
        if channel.type != TEXT:
            raise Refusal(400, 50003 if channel.type == DIRECT else 50024, "Cannot execute action on this channel type")
        if Permission.CREATE_PUBLIC_THREADS not in channel.permissions:
            raise missing_permissions()
        if (root := self.message(call)).id in self._world.channels:
            raise Refusal(400, 160004, "A thread has already been created for this message")
        return 201, self._world.channel_json(self.open_thread(channel, root.id, name, self._world.bot))
