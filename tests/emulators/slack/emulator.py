"""What people and other bots do in the workspace."""

import html
import itertools
import re

from tests.emulators.base import Chat
from tests.emulators.slack.installation import Installation
from tests.emulators.slack.workspace import BOT, OUTSIDE_TEAM, Channel

PASTE_CHARACTERS = 4000


class SlackEmulator(Installation):
    """For a mention that arrives as `app_mention` alone, set `events` to {"app_mention"}."""

    def __init__(self):
        super().__init__()
        self._next_channel = itertools.cycle([self.add_channel() for _ in range(30)])
        self.newest = None
        """The newest message that is not the bot's."""
        self._newest_events = []

    async def mention(self, text, *, files=None, user=None, channel=None, thread=""):
        channel = channel or next(self._next_channel)
        ts = await self.write(channel, _typed(text, mention=True), files=files, user=user, thread=thread)
        return Chat(channel, thread or ts)

    async def direct(self, text, *, files=None, user=None):
        await self.write(channel := self._dm(user), _typed(text), files=files, user=user)
        return Chat(channel)

    async def follow_up(self, chat, text, *, files=None, user=None, mention=False, broadcast=False):
        """With `broadcast`, it is also sent to the channel."""
        subtype = "thread_broadcast" if broadcast else None
        await self.write(
            chat.channel, _typed(text, mention), files=files, user=user, thread=chat.thread, subtype=subtype
        )

    async def chatter(self, text, *, user=None):
        await self.write(next(iter(self.channels)), _typed(text), user=user)

    async def paste(self, text):
        """Mention the bot with a text that the client cuts into several messages. Returns the first one's Chat."""
        first, *rest = re.findall(f".{{1,{PASTE_CHARACTERS}}}", text, re.DOTALL)
        chat = await self.mention(first)
        for piece in rest:
            await self.write(chat.channel, _typed(piece))
        return chat

    async def discussion(self, text, *, files=None, user=None):
        channel = next(self._next_channel)
        return Chat(channel, await self.write(channel, _typed(text), files=files, user=user))

    async def alert(self, title, detail):
        channel = next(self._next_channel)
        layout = {
            "blocks": [{"type": "header", "text": {"type": "plain_text", "text": _typed(title)}}],
            "attachments": [{"color": "danger", "fields": [{"title": "Detail", "value": _typed(detail)}]}],
        }
        return Chat(channel, await self.write(channel, "", user=self.other_bot, **layout))

    async def quote(self, quoted, text):
        channel = (await self.discussion(quoted, user=self.colleague)).channel
        text = f"{_typed(text, mention=True)} <{self.newest.permalink}>"
        return Chat(channel, await self.write(channel, text, attachments=[self.newest.as_attachment()]))

    async def forward(self, text, *, files=None):
        await self.discussion(text, files=files, user=self.colleague)
        await self.write(channel := self._dm(), "", attachments=[self.newest.as_attachment(is_share=True)])
        return Chat(channel)

    async def photo(self, content, caption=""):
        return await self.direct(caption, files={"IMG_0001.jpg": content})

    async def voice(self, content):
        await self.write(channel := self._dm(), "", files={"audio_message.m4a": content}, file_subtype="slack_audio")
        return Chat(channel)

    async def write(
        self, channel, text, *, files=None, user=None, thread="", subtype=None, file_subtype=None, **layout
    ):
        """Post in Slack's own markup, with any `blocks` or `attachments`, and return the message's ts."""
        stored = [
            self.files.add(name, len(data), content=data, complete=True, subtype=file_subtype)
            for name, data in (files or {}).items()
        ]
        message = self.newest = self.store(
            self.channels[channel], user or self.user, text, thread=thread, subtype=subtype, files=stored, layout=layout
        )
        self._newest_events = await self.announce(message)
        return message.ts

    async def edit_last(self, text, *, mention=None):
        message, before = self.newest, self.newest.json(event=True)
        message.text = _typed(text, f"<@{BOT}>" in message.text if mention is None else mention)
        message.layout["edited"] = {"user": message.user.id, "ts": self.new_ts()}
        await self.announce_change(message, before)

    async def unfurl_last(self, url, title):
        message, before = self.newest, self.newest.json(event=True)
        message.layout["attachments"] = [{"from_url": url, "title": title, "title_link": url}]
        await self.announce_change(message, before)

    async def delete_last(self):
        await self.remove(self.newest)

    async def command(self, chat, name, argument="", *, user=None):
        """Slack has no commands in threads."""
        await self.interactions.command(
            chat.channel, _typed(f"{name} {argument}".strip()), self.users[user or self.user]
        )
        return Chat(chat.channel)

    async def click(self, post, label, *, user=None):
        channel = self.channels[post.chat.channel]
        message = (channel.messages | channel.deleted)[post.id]
        return await self.interactions.click(message, label, self.users[user or self.user])

    def tag(self, user):
        return f"<@{user}>"

    def name_of(self, user):
        return self.users[user].name

    async def redeliver(self):
        for payload in self._newest_events:
            await self.courier.deliver(payload, attempt=1)

    async def disconnect(self):
        self.sockets.cut()

    async def go_silent(self):
        self.sockets.silent.update(self.sockets.live)

    def keep_channels(self, count):
        """Make it a smaller workspace, before anything is written."""
        self.channels = dict(itertools.islice(self.channels.items(), count))
        self._next_channel = itertools.cycle([*self.channels])

    def expire_streams(self):
        """End every open stream, as Slack does after five minutes."""
        self.streams.expire(float("-inf"))

    def delete(self, post):
        self.spawn(self.remove(self.channels[post.chat.channel].messages[post.id]))

    async def answer_post(self, post, text, *, user=None):
        await self.follow_up(Chat(post.chat.channel, post.id), text, user=user)

    def direct_chat(self, user=None):
        return Chat(self._dm(user))

    def spare_channel(self):
        channel = self.add_channel("private_channel", name=f"reports-{len(self.channels)}")
        return channel, f"<#{channel}>"

    def remove_person(self, channel, user):
        self.channels[channel].absent.add(user)

    def remove_bot(self, channel):
        self.channels[channel].member = False

    def _dm(self, user=None):
        person = self.users[user or self.user]
        channel = f"D{person.id[1:]}"
        return self.channels.setdefault(channel, Channel(channel, "im", shared=person.team == OUTSIDE_TEAM)).id


def _typed(text, mention=False):
    """What the client sends. Only a `tag` of one of this workspace's people or channels is a mention."""
    typed = re.sub(r"&lt;(@U0[A-Z]+|#C0[0-9]+)&gt;", r"<\1>", html.escape(text, quote=False))
    return f"<@{BOT}> {typed}".strip() if mention else typed
