"""A Slack workspace with the app of our manifest installed: its state, and the events that it sends."""

import secrets
import time
from dataclasses import replace

from aiohttp import web

from adapters.slack.manifest import MANIFEST
from tests.emulators.base import Chat, Emulator, Post
from tests.emulators.slack.chat import ChatMethods
from tests.emulators.slack.files import FileMethods
from tests.emulators.slack.interactions import Interactions
from tests.emulators.slack.methods import EVENT_SCOPES, FAMILIES
from tests.emulators.slack.signs import SignMethods
from tests.emulators.slack.sockets import Sockets
from tests.emulators.slack.streams import StreamMethods
from tests.emulators.slack.web_api import WebApi
from tests.emulators.slack.webhooks import Webhooks
from tests.emulators.slack.workspace import BOT, BOT_ID, GRID, OUTSIDE_TEAM, SISTER_TEAM, TEAM, Channel, Message, User

CHANNEL_TYPES = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


class Installation(Emulator):
    platform = "slack"
    user, colleague, stranger, other_bot = "U0ANALYST", "U0COLLEAGUE", "U0STRANGER", "U0OTHERBOT"
    outsider = "U0OUTSIDER"
    """Belongs to another organisation, and can write in shared channels."""
    webhook = "B0WEBHOOK"
    """A bot that has no user."""
    team, bot = TEAM, BOT

    def __init__(self):
        super().__init__()
        self.bot_token, self.app_token = f"xoxb-{secrets.token_hex(12)}", f"xapp-{secrets.token_hex(12)}"
        self.scopes = set(MANIFEST["oauth_config"]["scopes"]["bot"])
        self.events = set(MANIFEST["settings"]["event_subscriptions"]["bot_events"])
        """The subscriptions. "message" stands for every kind of conversation."""
        self.clock_offset = 0
        """How far Slack's clock is ahead of this machine's. Raise it to let time pass."""
        self.page_size = 200
        """Slack may return fewer items than were asked for."""
        self.mention_first = False
        """Which of a mention's two events comes first. It changes with each mention."""
        self.groups = {"S0ONCALL": "oncall"}
        people = [
            User(self.user, "analyst"),
            User(self.colleague, "colleague"),
            User(self.stranger, "stranger"),
            User(self.outsider, "partner", OUTSIDE_TEAM),
            User(self.other_bot, "deploybot", bot_id="B0OTHERBOT"),
            User(self.webhook, "alertmanager", bot_id=self.webhook),
            User(BOT, "hartline", bot_id=BOT_ID),
        ]
        self.users = {user.id: user for user in people}
        self.channels = {}
        self._last_microsecond = 0
        self.signing_secret, self.webhooks = secrets.token_hex(16), Webhooks(self)
        self.sockets, self.chat, self.files = Sockets(self), ChatMethods(self), FileMethods(self)
        self.streams, self.marks = StreamMethods(self), SignMethods(self)
        self.interactions = Interactions(self, MANIFEST)
        self.api = WebApi(self)

    def routes(self):
        return [
            web.route("*", "/api/{method}", self.api.serve),
            web.get("/link/", self.sockets.serve),
            web.post(f"/commands/{TEAM}/{{secret}}", self.interactions.respond),
            web.post("/upload/v1/{id}", self.files.receive),
            web.get(f"/files-pri/{TEAM}-{{id}}/{{path:.+}}", self.files.serve),
        ]

    async def __aexit__(self, *exc):
        self.sockets.cut()
        await super().__aexit__(*exc)

    @property
    def env(self):
        way_in = (
            {"SLACK_SIGNING_SECRET": self.signing_secret} if self.public_url else {"SLACK_APP_TOKEN": self.app_token}
        )
        return {
            "SLACK_BOT_TOKEN": self.bot_token,
            **way_in,
            "SLACK_API_URL": f"{self.url}/api/",
            "SLACK_ALLOW": f"{self.user},{self.colleague}",
        }

    @property
    def connections(self):
        return 1 if self.public_url else len(self.sockets.live)

    @property
    def courier(self):
        return self.webhooks if self.public_url else self.sockets

    def now(self):
        return time.time() + self.clock_offset

    def renew_rates(self):
        """Forget the calls made so far, as a minute's wait would."""
        self._windows.clear()

    def join_grid(self):
        """Make the workspace part of an Enterprise Grid organisation. Returns a member of another workspace in it."""
        sister = self.users["W0SISTER"] = User("W0SISTER", "sister", SISTER_TEAM)
        self.users |= {id: replace(user, grid=GRID) for id, user in self.users.items() if user.team != OUTSIDE_TEAM}
        return sister.id

    def add_channel(self, type="public_channel", **options):
        channel_id = f"C0{len(self.channels):07}"
        self.channels[channel_id] = Channel(channel_id, type, **options)
        return channel_id

    async def post_as_bot(self, channel, look, *, thread="", files=(), unfurling=True, metadata=None):
        message = self.store(channel, BOT, "", thread=thread, files=list(files), metadata=metadata)
        message.post = Post(message.ts, Chat(channel.id, thread), files={file.name: file.content for file in files})
        message.show(look, unfurling=unfurling)
        self.posts.append(message.post)
        self.marks.clear(channel.id, thread, "status")
        await self.announce(message)
        return message

    def remove(self, message):
        """Delete a message at once, and return the announcement to await. A thread's root leaves a tombstone."""
        channel, before = message.channel, message.json(event=True)
        for file in message.files:
            file.deleted = True
        if message.post:
            self.posts.remove(message.post)
        self.marks.clear(channel.id, message.ts)
        if channel.replies(message.ts):
            slackbot = User("USLACKBOT", "slackbot")
            stone = Message(channel, message.ts, slackbot, "This message was deleted.", subtype="tombstone")
            channel.messages[message.ts] = stone
            return self.announce_change(stone, before)
        channel.deleted[message.ts] = channel.messages.pop(message.ts)
        return self._announce_hidden(channel, "message_deleted", deleted_ts=message.ts, previous_message=before)

    async def announce_change(self, message, before):
        after = message.json(event=True)
        await self._announce_hidden(message.channel, "message_changed", message=after, previous_message=before)

    async def _announce_hidden(self, channel, subtype, **fields):
        event = {"type": "message", "subtype": subtype, "hidden": True, "ts": self.new_ts(), **fields}
        await self._publish(channel, [event])

    def new_ts(self):
        self._last_microsecond = max(self._last_microsecond + 1, int(self.now() * 10**6))
        return "{}.{:06}".format(*divmod(self._last_microsecond, 10**6))

    def store(self, channel, user, text, *, thread="", **fields):
        message = Message(channel, self.new_ts(), self.users[user], text, thread, **fields)
        channel.messages[message.ts] = message
        for file in message.files:
            visibility = "public" if channel.type == "public_channel" else "private"
            file.shares = {visibility: {channel.id: [{"ts": message.ts} | ({"thread_ts": thread} if thread else {})]}}
        return message

    async def announce(self, message):
        body = message.json(event=True)
        events = [{"subtype": "file_share"} | body if message.files else body]
        if f"<@{BOT}>" in message.text and message.channel.type != "im":
            # Here `team` is the app's workspace, whoever wrote.
            host = {"team": TEAM} if "user_team" in body else {}
            events.insert(0 if self.mention_first else 1, body | host | {"type": "app_mention"})
            self.mention_first = not self.mention_first
        return await self._publish(message.channel, events)

    async def _publish(self, channel, events):
        payloads = []
        for event in events:
            name, place = event["type"], {"channel": channel.id, "event_ts": event["ts"]}
            if name == "message":
                name, place["channel_type"] = f"message.{FAMILIES[channel.type]}", CHANNEL_TYPES[channel.type]
            if (
                channel.member
                and (name in self.events or event["type"] in self.events)
                and EVENT_SCOPES[name] in self.scopes
            ):
                payloads.append(self.sockets.payload(event | place, channel.shared))
                await self.courier.deliver(payloads[-1])
        return payloads
