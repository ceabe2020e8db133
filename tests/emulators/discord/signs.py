"""The routes for typing and reactions."""

from tests.emulators.base import Chat, Sign
from tests.emulators.discord.channels import chat_of
from tests.emulators.discord.http import Refusal, missing_permissions
from tests.emulators.discord.world import DIRECT, Permission


class Signs:
    def __init__(self, emulator):
        self._emulator, self._channels = emulator, emulator.channels
        self._reactions = {}

    def routes(self, http):
        reaction = "/channels/{channel_id}/messages/{message_id}/reactions/{emoji_name}/@me"
        shared = {"rate": (1, 0.25), "bucket": "reactions", "fault": lambda _: "signal"}
        return [
            http.route("POST", "/channels/{channel_id}/typing", self._type, rate=(5, 5), fault=lambda _: "signal"),
            http.route("PUT", reaction, self._react, **shared),
            http.route("DELETE", reaction, self._unreact, **shared),
        ]

    def forget(self, message):
        for (id, _), sign in self._reactions.items():
            sign.lasting = sign.lasting and id != message.id

    def _type(self, call):
        channel = self._channels.channel(call)
        if not channel.is_writable:
            raise missing_permissions()
        self._emulator.signs.append(Sign(chat_of(channel), "typing"))
        return 204, None

    def _react(self, call):
        message, emoji = self._target(call)
        if Permission.ADD_REACTIONS | Permission.READ_MESSAGE_HISTORY not in message.channel.permissions:
            raise missing_permissions()
        if (message.id, emoji) not in self._reactions:
            # A sign on a message at the top of a channel belongs to the thread that the answer will be in.
            chat = chat_of(message.channel)
            chat = chat if message.channel.type == DIRECT else Chat(chat.channel, chat.thread or message.id)
            self._reactions[message.id, emoji] = sign = Sign(chat, "reaction", lasting=True)
            self._emulator.signs.append(sign)
        return 204, None

    def _unreact(self, call):
        message, emoji = self._target(call)
        if sign := self._reactions.pop((message.id, emoji), None):
            sign.lasting = False
        return 204, None

    def _target(self, call):
        message, emoji = self._channels.message(call), call.path["emoji_name"]
        if emoji.isascii():
            raise Refusal(400, 10014, "Unknown Emoji")
        if message.channel.archived:
            raise Refusal(400, 50083, "Thread is archived")
        return message, emoji
