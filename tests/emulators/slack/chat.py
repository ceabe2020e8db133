"""The methods that write and read messages."""

import base64
import re

from tests.emulators.slack.display import look_of
from tests.emulators.slack.methods import FAMILIES, Refusal, decoded, flag, unfurls
from tests.emulators.slack.workspace import BOT, TEAM

POST_CHARACTERS, UPDATE_CHARACTERS = 40_000, 4_000
BURST, BURST_SECONDS = 5, 4
"""Posting is about one a second in each channel, and short bursts are allowed."""
POSTS_PER_MINUTE = 400


class ChatMethods:
    def __init__(self, slack):
        self._slack = slack

    def channel(self, channel_id, outside="not_in_channel"):
        channel = self._slack.channels.get(channel_id)
        if channel is None or (not channel.member and channel.type != "public_channel"):
            raise Refusal("channel_not_found")
        if not channel.member:
            raise Refusal(outside)
        return channel

    def root(self, channel, args):
        """Slack forgives a `thread_ts` that is no root, and posts where the client did not mean to."""
        if not (ts := args.get("thread_ts")):
            return ""
        parent = channel.messages.get(ts)
        if ts not in channel.deleted and (parent is None or parent.thread):
            self._slack.violations.append(f"thread_ts {ts!r} is not a thread's root")
        return (parent.thread or ts) if parent else ""

    async def post(self, args):
        slack, named = self._slack, args["channel"]
        channel = self.channel(slack.direct_chat(named).channel if named in slack.users else named)
        if channel.archived:
            raise Refusal("is_archived")
        mrkdwn = flag(args, "mrkdwn", default=True)
        look, metadata = look_of(args, mrkdwn=mrkdwn), _metadata(args)
        slack.api.count(f"chat.postMessage {channel.id}", BURST, BURST_SECONDS)
        slack.api.count("chat.postMessage", POSTS_PER_MINUTE, 60)
        if len(look.source) > POST_CHARACTERS:
            slack.violations.append(f"a text of {len(look.source)} characters was truncated")
        message = await slack.post_as_bot(
            channel, look, thread=self.root(channel, args), unfurling=unfurls(args), metadata=metadata
        )
        return {"channel": channel.id, "ts": message.ts, "message": message.json(metadata=True)}

    async def update(self, args):
        message = self._own(args, "cant_update_message")
        self._slack.streams.expire()
        if message.post.streaming:
            raise Refusal("streaming_state_conflict", malformed=True)
        # The unit is undocumented, so this takes the largest.
        if len(args.get("text", "").encode()) > UPDATE_CHARACTERS:
            raise Refusal("msg_too_long")
        look, metadata = look_of(args), _metadata(args)
        if message.is_rich_text and look.blocks and all(block["type"] != "rich_text" for block in look.blocks):
            raise Refusal("block_mismatch")
        before = message.json(event=True)
        message.post.earlier.append(message.post.text)
        message.show(look, unfurling=True)
        message.metadata = metadata or message.metadata
        await self._slack.announce_change(message, before)
        return {"channel": message.channel.id, "ts": message.ts, "text": look.source}

    async def delete(self, args):
        await self._slack.remove(message := self._own(args, "cant_delete_message"))
        return {"channel": message.channel.id, "ts": message.ts}

    def _own(self, args, otherwise):
        channel = self.channel(args["channel"], outside="channel_not_found")
        if (message := channel.messages.get(args["ts"])) is None:
            raise Refusal("message_not_found")
        if message.user.id != BOT:
            raise Refusal(otherwise)
        return message

    def info(self, args):
        channel = self._slack.channels.get(args["channel"])
        if channel is None or not (channel.member or channel.type == "public_channel"):
            raise Refusal("channel_not_found")
        self._slack.api.need(f"{FAMILIES[channel.type]}:read")
        return {"channel": channel.json()}

    def members(self, args):
        channel = self._slack.channels[self.info(args)["channel"]["id"]]
        page, cursor = self._page([id for id in self._slack.users if id not in channel.absent], str, args, 100)
        return {"members": page, "response_metadata": {"next_cursor": cursor}}

    def history(self, args):
        channel = self.channel(args["channel"])
        self._slack.api.need(f"{FAMILIES[channel.type]}:history")
        top = [m for m in channel.messages.values() if not m.thread or m.subtype == "thread_broadcast"]
        return self._messages(self._after(top, args)[::-1], args, default_limit=100)

    def replies(self, args):
        channel = self.channel(args["channel"], outside="channel_not_found")
        self._slack.api.need(f"{FAMILIES[channel.type]}:history")
        if (root := channel.messages.get(args["ts"])) is None:
            raise Refusal("thread_not_found")
        return self._messages([root, *self._after(channel.replies(root.ts), args)], args, default_limit=1000)

    def conversations(self, args):
        types = args.get("types", "public_channel").split(",")
        if not set(types) <= set(FAMILIES):
            raise Refusal("invalid_types")
        if int(args.get("limit", 0)) > 999:
            raise Refusal("invalid_limit")
        self._slack.api.need(*(f"{FAMILIES[kind]}:read" for kind in types))
        channels = [
            channel
            for channel in self._slack.channels.values()
            if channel.member and channel.type in types and not (channel.archived and flag(args, "exclude_archived"))
        ]
        page, cursor = self._page(channels, lambda channel: channel.id, args, default_limit=100)
        return {"channels": [channel.json() for channel in page], "response_metadata": {"next_cursor": cursor}}

    def people(self, args):
        """Those of other organisations are not listed."""
        ours = [id for id, user in self._slack.users.items() if user.team == TEAM and not user.is_webhook]
        page, cursor = self._page(ours, str, args, default_limit=1000)
        described = [self._slack.api.handlers["users.info"]({"user": id})["user"] for id in page]
        return {"members": described, "cache_ts": 0, "response_metadata": {"next_cursor": cursor}}

    def _after(self, messages, args):
        if not re.fullmatch(r"\d+(\.\d{1,6})?", oldest := str(args.get("oldest", 0))):
            raise Refusal("invalid_ts_oldest")
        if not re.fullmatch(r"\d+(\.\d{1,6})?", latest := str(args.get("latest", 2**32))):
            raise Refusal("invalid_ts_latest")
        return [message for message in messages if float(oldest) < float(message.ts) < float(latest)]

    def _messages(self, messages, args, default_limit):
        page, cursor = self._page(messages, lambda message: message.ts, args, default_limit)
        listed = [message.json(metadata=flag(args, "include_all_metadata")) for message in page]
        more = {"response_metadata": {"next_cursor": cursor}} if cursor else {}
        return {"messages": listed, "has_more": bool(cursor), **more}

    def _page(self, items, name, args, default_limit):
        cursors = [base64.b64encode(f"next:{name(item)}".encode()).decode() for item in items]
        if args.get("cursor") and args["cursor"] not in cursors:
            raise Refusal("invalid_cursor")
        start = cursors.index(args["cursor"]) if args.get("cursor") else 0
        end = start + min(int(args.get("limit", 0)) or default_limit, self._slack.page_size)
        return items[start:end], cursors[end] if end < len(items) else ""


def _metadata(args):
    metadata = decoded(args.get("metadata"), "invalid_metadata_format")
    if metadata is not None and not (
        re.fullmatch(r"\w+", metadata.get("event_type", "")) and isinstance(metadata.get("event_payload"), dict)
    ):
        raise Refusal("invalid_metadata_schema")
    return metadata
