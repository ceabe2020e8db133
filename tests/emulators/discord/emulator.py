"""Discord for the real SDK to talk to, and the things that people do on it."""

import itertools
import secrets
from dataclasses import replace

from aiohttp import web

from tests.emulators.base import Chat, Emulator, until
from tests.emulators.discord import cdn
from tests.emulators.discord.bodies import HAS_SNAPSHOT, VOICE_MESSAGE
from tests.emulators.discord.channels import Channels, chat_of
from tests.emulators.discord.gateway import GUILDS, Gateway
from tests.emulators.discord.http import Http, Refusal
from tests.emulators.discord.interactions import Interactions
from tests.emulators.discord.signs import Signs
from tests.emulators.discord.threads import ThreadLists
from tests.emulators.discord.world import DIRECT, FORUM, REPLY, TEXT, VOICE, Permission, World, timestamp
from tests.emulators.markup.discord import show

LONGEST = 4000
"""Characters that someone with Nitro can send."""


class DiscordEmulator(Emulator):
    """A Fault may also name the calls "thread", "delete", "user", "register", "acknowledge", "direct" and "gateway".

    Its `channel` covers threads too. `http.before` has further kinds.
    """

    platform = "discord"

    def __init__(self):
        super().__init__()
        self.token = self._issued_token = f"MTAw.emulated.{secrets.token_hex(16)}"
        self.world = world = World()
        self.user, self.colleague, self.stranger = map(world.add_user, ("analyst", "colleague", "stranger"))
        self.other_bot = world.add_user("notifier", bot=True)
        self._next_channel = itertools.cycle([world.add_channel(TEXT, f"channel-{n}") for n in range(40)])
        self.forum, self.voice_chat = world.add_channel(FORUM, "forum").id, world.add_channel(VOICE, "voice").id
        self.http, self.gateway = Http(self), Gateway(self)
        self.channels = Channels(self)
        self.interactions, self.reactions = Interactions(self), Signs(self)
        self._newest = None
        self._threads_of_commands = {}

    async def __aenter__(self):
        await super().__aenter__()
        self.world.url = self.url
        return self

    def routes(self):
        world, route = self.world, self.http.route
        me = world.user_json(world.bot) | {"mfa_enabled": False, "locale": "en-US"}
        return [
            route("GET", "/users/@me", lambda _: me, rate=(1000, 1)),
            route("GET", "/users/@me/guilds", lambda _: world.own_guilds_json()),
            route("GET", "/users/{user_id}", self._user_json, rate=(30, 30), fault=lambda _: "user"),
            route("GET", "/guilds/{guild_id}", lambda _: world.bare_guild_json(), rate=(1000, 1)),
            route("GET", "/guilds/{guild_id}/channels", lambda _: world.guild_json()["channels"], rate=(1000, 1)),
            route("GET", "/guilds/{guild_id}/members/{user_id}", self._member_json, rate=(1000, 1)),
            route("POST", "/users/@me/channels", self._open_direct, fault=lambda _: "direct"),
            route("GET", "/oauth2/applications/@me", lambda _: world.application_json(), rate=(1000, 1)),
            route("GET", "/gateway/bot", self._gateway_json, fault=lambda _: "gateway"),
            *self.channels.routes(self.http),
            *ThreadLists(self).routes(self.http),
            *self.interactions.routes(self.http),
            *self.reactions.routes(self.http),
            web.get(cdn.PATH, self._download),
            web.get("/gateway", self.gateway.serve),
            web.route("*", "/{anything:.*}", self.http.unknown),
        ]

    async def _download(self, request):
        return await cdn.download(self, request)

    def _user_json(self, call):
        if (id := call.path["user_id"]) not in self.world.names:
            raise Refusal(404, 10013, "Unknown User")
        return self.world.user_json(id)

    def _member_json(self, call):
        if (id := call.path["user_id"]) not in self.world.names or call.path["guild_id"] != self.world.guild:
            raise Refusal(404, 10007, "Unknown Member")
        unset = dict.fromkeys(["avatar", "banner", "communication_disabled_until", "nick", "premium_since"])
        return self.world.member_json(id) | unset | {"pending": False, "user": self.world.user_json(id)}

    def _open_direct(self, call):
        if (id := call.body["recipient_id"]) not in self.world.names:
            raise Refusal(400, 50033, "Invalid Recipient(s)")
        return self.world.channel_json(self.world.channels[self.direct_channel(id)])

    def _gateway_json(self, _):
        limit = {"total": 1000, "remaining": self.gateway.identifies_left, "reset_after": 3_600_000}
        return {"url": self.gateway.url, "shards": 1, "session_start_limit": limit | {"max_concurrency": 1}}

    @property
    def env(self):
        return {
            "DISCORD_BOT_TOKEN": self._issued_token,
            "DISCORD_API_URL": f"{self.url}/api/v10",
            "DISCORD_GATEWAY_URL": self.gateway.url,
            "DISCORD_ALLOW": f"{self.user},{self.colleague}",
        }

    @property
    def connections(self):
        return len(self.gateway.sockets)

    @property
    def threads(self):
        return [channel for channel in self.world.channels.values() if channel.parent]

    def new_channel(self):
        """The id of a text channel that has not been used yet."""
        return next(self._next_channel).id

    def say(self, channel, text, *, files=None, user=None, **fields):
        """Write exactly `text` in the channel or thread with that id, and return the Message."""
        assert len(text) <= LONGEST, "nobody can send a message this long"
        message = self.world.add_message(self.world.channels[channel], user or self.user, text, files, **fields)
        self._newest = self.channels.publish(message)
        return message

    def _type(self, channel, text, files, user, mention=False):
        """As `say`, through the client, which turns a paste that is too long into a file."""
        lead = f"{self.tag(self.world.bot)} " if mention else ""
        if len(lead + text) > LONGEST:
            text, files = "", {"message.txt": text.encode()} | (files or {})
        return self.say(channel, lead + text, files=files, user=user)

    def tag(self, user):
        return f"<@{user}>"

    def name_of(self, user):
        return self.world.names[user]

    async def mention(self, text, *, files=None, user=None, channel=None):
        message = self._type(channel or self.new_channel(), text, files, user, mention=True)
        chat = chat_of(message.channel)
        return Chat(chat.channel, chat.thread or message.id)

    async def direct(self, text, *, files=None, user=None):
        return chat_of(self._type(self.direct_channel(user), text, files, user).channel)

    def direct_channel(self, user=None):
        user, channels = user or self.user, self.world.channels.values()
        known = next((channel for channel in channels if channel.type == DIRECT and channel.owner == user), None)
        return (known or self.world.add_channel(DIRECT, owner=user)).id

    async def follow_up(self, chat, text, *, files=None, user=None, mention=False):
        """If the bot has not opened the thread yet, the person does."""
        self._type(self._enter(chat, user).id, text, files, user, mention)

    def _enter(self, chat, user=None):
        if chat.thread and chat.thread not in self.world.channels:
            self.channels.open_thread(self.world.channels[chat.channel], chat.thread, "thread", user or self.user)
        return self.world.channels[chat.thread or chat.channel]

    async def discussion(self, text, *, files=None, user=None, **fields):
        message = self.say(self.new_channel(), text, files=files, user=user, **fields)
        return chat_of(self._enter(Chat(message.channel.id, message.id), user))

    async def alert(self, title, detail):
        embed = {"type": "rich", "title": title, "fields": [{"name": "Details", "value": detail, "inline": False}]}
        return await self.discussion("", user=self.other_bot, embeds=[embed])

    async def quote(self, quoted, text):
        earlier = self.say(self.new_channel(), quoted, user=self.colleague)
        text = f"{self.tag(self.world.bot)} {text}"
        mentions = {f"user:{self.colleague}", *show(text).pings}
        message = self.say(earlier.channel.id, text, type=REPLY, reply_to=earlier, mentions=mentions)
        return Chat(message.channel.id, message.id)

    async def forward(self, text, *, files=None, channel=None, **fields):
        original = self.say(self.new_channel(), text, files=files, user=self.colleague, **fields)
        message = self.say(channel or self.direct_channel(), "", forwarded=replace(original), flags=HAS_SNAPSHOT)
        return chat_of(message.channel)

    async def photo(self, content, caption=""):
        return await self.direct(caption, files={"IMG_0001.jpg": content})

    async def voice(self, content):
        files = {"voice-message.ogg": content}
        return chat_of(self.say(self.direct_channel(), "", files=files, flags=VOICE_MESSAGE).channel)

    async def edit_last(self, text):
        ours = self.tag(self.world.bot)
        self.edit(self._newest, f"{ours} {text}" if ours in self._newest.content else text)

    def edit(self, message, text):
        message.content, message.mentions = text, set(show(text).pings)
        message.edited = timestamp(self.world.new_id())
        self.gateway.announce("MESSAGE_UPDATE", message)

    def unfurl(self, message, url, title):
        """Add a link's preview, as Discord does a moment after the message."""
        message.embeds = [{"type": "rich", "url": url, "title": title}]
        self.gateway.announce("MESSAGE_UPDATE", message)

    async def delete_last(self):
        self.delete_message(self._newest.channel.id, self._newest.id)

    async def command(self, chat, name, argument="", *, user=None):
        """In the thread if it is open, and else at the top of its channel."""
        channel = chat.thread if chat.thread in self.world.channels else chat.channel
        return chat_of((await self.use(name, argument, user=user, channel=channel)).channel)

    async def click(self, post, label, *, user=None):
        message = self.world.channels[post.chat.thread or post.chat.channel].messages[post.id]
        used = self.interactions.click(message, label, user or self.user)
        shown = await self.interactions.outcome(used)
        return shown if used.private else ""

    async def reply(self, post, text, *, user=None, ping=True):
        """Use Discord's Reply on one of the bot's posts, which notifies the bot unless that is switched off."""
        channel = self.world.channels[post.chat.thread or post.chat.channel]
        mentions = {f"user:{self.world.bot}"} if ping else set()
        self.say(channel.id, text, user=user, type=REPLY, reply_to=channel.messages[post.id], mentions=mentions)

    async def forum_post(self, title, text, *, user=None):
        """Start a post in the forum. Its first message has the thread's own id."""
        forum = self.world.channels[self.forum]
        thread = self.channels.open_thread(forum, self.world.new_id(), title, user or self.user)
        forum.last_message_id = self.say(thread.id, text, user=user, id=thread.id).id
        return chat_of(thread)

    async def chatter(self, text, *, user=None):
        self.say(self.new_channel(), text, user=user)

    async def ask(self, text, *, files=None, user=None, channel=None):
        """Use /ask. See `chat_of` for where the answer goes."""
        return await self.use("ask", text, files=files, user=user, channel=channel)

    async def use(self, name, text="", *, files=None, user=None, channel=None):
        """Use a slash command, once the bot has registered it, and return the Interaction.

        `channel` is the id of a channel, a thread or a `direct_channel()`. With no session, nobody hears it.
        """
        await until(lambda: name in self.interactions.registered, what=lambda: f"/{name} to be registered")
        place = self.world.channels[channel or self.new_channel()]
        return self.interactions.use(name, place, user or self.user, text, files or {})

    async def chat_of(self, command):
        """The Chat of an `ask`. In a channel, this waits for the bot to open a thread on a post that quotes it."""
        if command.channel.type != TEXT:
            return chat_of(command.channel)
        taken, quote = self._threads_of_commands, " ".join(command.text.split())[:100]

        def opened():
            for message in command.channel.messages.values():
                is_free = message.id in self.world.channels and message.id not in taken.values()
                is_later = message.author == self.world.bot and int(message.id) > int(command.id)
                if is_free and is_later and quote in show(message.content).text:
                    return message.id
            return None

        if command.id not in taken:
            taken[command.id] = await until(opened, what=lambda: f"a thread for /ask {command.text}")
        return chat_of(self.world.channels[taken[command.id]])

    async def redeliver(self):
        self.gateway.announce("MESSAGE_CREATE", self._newest)

    async def disconnect(self):
        """The sessions live on, and replay what was missed if they are resumed."""
        self.gateway.cut(resumable=True)

    async def go_silent(self):
        for socket in self.gateway.sockets:
            socket.silent = True

    async def expire_sessions(self):
        """Break every connection and forget its session, so that what is sent next is only in history."""
        self.gateway.cut(resumable=False)

    async def go_down(self):
        """Refuse every new connection, for good."""
        for site in self._runner.sites:
            await site.stop()

    def delete(self, post):
        self.delete_message(post.chat.thread or post.chat.channel, post.id)

    def delete_message(self, channel, *ids):
        """Several at once are a moderator's purge."""
        self.channels.remove(self.world.channels[channel], list(ids))

    def deny(self, channel, permission):
        """Take a Permission from the bot in one channel and its threads."""
        self.world.channels[channel].denied |= permission
        self.gateway.dispatch("CHANNEL_UPDATE", self.world.channel_json(self.world.channels[channel]), GUILDS)

    async def answer_post(self, post, text, *, user=None):
        """In its thread if it has one, and else with Reply."""
        if post.id in self.world.channels:
            self.say(post.id, text, user=user)
        else:
            await self.reply(post, text, user=user)

    def direct_chat(self, user=None):
        return Chat(self.direct_channel(user))

    def spare_channel(self):
        return (channel := self.new_channel()), f"<#{channel}>"

    def remove_person(self, channel, user):
        self.world.channels[channel].barred.add(user)
        self.deny(channel, Permission(0))

    def remove_bot(self, channel):
        self.deny(channel, Permission.VIEW_CHANNEL)

    def archive(self, chat, *, locked=False):
        thread = self.world.channels[chat.thread]
        thread.archived, thread.locked = True, locked
        self.gateway.announce_thread("THREAD_UPDATE", thread)

    def pass_time(self, seconds):
        """Move Discord's clock on: ids, nonces, file links and commands' deadlines follow it."""
        self.world.ahead += seconds
