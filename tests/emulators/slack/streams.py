"""Messages that are shown as they are written."""

from copy import deepcopy

from tests.emulators.slack.display import MARKDOWN_CHARACTERS, markdown_look
from tests.emulators.slack.methods import Refusal
from tests.emulators.slack.workspace import BOT

STREAM_SECONDS = 300
"""Undocumented, and widely reported."""


class StreamMethods:
    def __init__(self, slack):
        self._slack = slack
        self._open = {}
        """Each streaming message and its Markdown, by its ts."""

    async def start(self, args):
        slack, channel = self._slack, self._slack.chat.channel(args["channel"])
        if channel.archived:
            raise Refusal("is_archived")
        if not args.get("thread_ts"):
            raise Refusal("invalid_arguments")
        if channel.type != "im":
            self._check_recipient(args)
        look = markdown_look(markdown := args.get("markdown_text", ""))
        message = await slack.post_as_bot(channel, look, thread=slack.chat.root(channel, args))
        message.post.streaming = True
        self._open[message.ts] = message, markdown
        slack.streamed.append(deepcopy(message.post))
        return {"channel": channel.id, "ts": message.ts}

    def append(self, args):
        message = self._streaming(args)
        markdown = self._open[message.ts][1] + args["markdown_text"]
        if len(markdown) > MARKDOWN_CHARACTERS:
            raise Refusal("msg_blocks_too_long", malformed=True)
        message.show(markdown_look(markdown), unfurling=True)
        self._open[message.ts] = message, markdown
        self._slack.streamed.append(deepcopy(message.post))
        return {"channel": message.channel.id, "ts": message.ts}

    def stop(self, args):
        self._end(message := self._streaming(args))
        return {"channel": message.channel.id, "ts": message.ts, "message": message.json()}

    def expire(self, seconds=STREAM_SECONDS):
        for message, _ in list(self._open.values()):
            if self._slack.now() - float(message.ts) >= seconds:
                self._end(message)

    def _end(self, message):
        message.post.streaming = False
        del self._open[message.ts]

    def _streaming(self, args):
        self.expire()
        if (message := self._slack.chat.channel(args["channel"]).messages.get(args["ts"])) is None:
            raise Refusal("message_not_found")
        if message.user.id != BOT:
            raise Refusal("message_not_owned_by_app")
        if message.ts not in self._open:
            raise Refusal("message_not_in_streaming_state")
        return message

    def _check_recipient(self, args):
        for name in ("recipient_user_id", "recipient_team_id"):
            if not args.get(name):
                raise Refusal(f"missing_{name}", malformed=True)
        user = self._slack.users.get(args["recipient_user_id"])
        if user is None or user.team != args["recipient_team_id"]:
            raise Refusal("user_not_found")
