"""A thread's status line, and reactions."""

from tests.emulators.base import Chat, Sign
from tests.emulators.slack.methods import Refusal

STATUSES_PER_MINUTE = 600


class SignMethods:
    def __init__(self, slack):
        self._slack = slack
        self._showing = {}
        """By channel, ts, and "status" or the reaction's name."""

    def set_status(self, args):
        self._slack.api.count("assistant.threads.setStatus", STATUSES_PER_MINUTE, 60)
        channel = self._slack.chat.channel(args["channel_id"], outside="channel_not_found")
        if (root := channel.messages.get(args["thread_ts"])) is None or root.thread:
            raise Refusal("invalid_thread_ts")
        self.clear(channel.id, root.ts, "status")
        if args["status"]:
            self._show((channel.id, root.ts, "status"), Sign(Chat(channel.id, root.ts), "status", lasting=True))
        return {}

    def react(self, args):
        message, key = self._target(args)
        if key in self._showing:
            raise Refusal("already_reacted")
        thread = message.thread or ("" if message.channel.type == "im" else message.ts)
        self._show(key, Sign(Chat(message.channel.id, thread), "reaction", lasting=True))
        return {}

    def unreact(self, args):
        if (key := self._target(args)[1]) not in self._showing:
            raise Refusal("no_reaction")
        self.clear(*key)
        return {}

    def clear(self, *where):
        """One sign, or without a name, all that a message has."""
        for key in [key for key in self._showing if key[: len(where)] == where]:
            self._showing.pop(key).lasting = False

    def _show(self, key, sign):
        self._showing[key] = sign
        self._slack.signs.append(sign)

    def _target(self, args):
        if not (args.get("channel") and args.get("timestamp")):
            raise Refusal("no_item_specified", malformed=True)
        channel = self._slack.chat.channel(args["channel"], outside="channel_not_found")
        if (message := channel.messages.get(args["timestamp"])) is None:
            raise Refusal("message_not_found")
        return message, (channel.id, message.ts, args["name"])
