"""A whole server whose clock can be put forward."""

import re
import time

from tests.core.bot import Bot
from tests.emulators.base import until
from tests.outcomes import answers


class Team(Bot):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        # Each jump of the clock would add a call, to learn from the threads that it has made quiet.
        self.env["HARTLINE_MEMORY_MODEL"] = "none"
        self.ahead = 0.0
        self.clock = lambda: time.time() + self.ahead

    def go_to(self, moment):
        self.ahead = moment - time.time()

    async def tell(self, words, *, chat=None, **options):
        """Give a command privately, or in that Chat, and return the reply."""
        chat = chat or self.chat.direct_chat(options.get("user"))
        before = len(answers(self.chat, chat))
        if chat == self.chat.direct_chat(options.get("user")):
            await self.chat.direct(words, **options)
        else:
            await self.chat.follow_up(chat, words, mention=True, **options)
        return (await self.answers(chat, before + 1))[before]

    async def announce(self, words, **options):
        """Give a command in a new channel, and return the reply. On Discord a command opens no thread."""
        channel = (await self.chat.mention(words, **options)).channel
        return (await until(lambda: [post for post in self.chat.posts if post.chat.channel == channel]))[0]

    async def add(self, options="every=1d", goal="Report"):
        """Make a schedule in a channel, for someone whom the bot may write to privately. Returns the confirmation."""
        self.chat.direct_chat()
        card = await self.announce(f"!schedule add {options} {goal}")
        assert card.text.startswith("Scheduled."), card.text
        return card

    async def next_time(self, number=1):
        return (await self.sql(f"SELECT next_at FROM schedules WHERE id = {number}"))[0][0]

    async def fire(self, number=1, *, late=0):
        """Go to its next time, and wait for the outcome."""
        due = await self.next_time(number)
        self.go_to(due + late)
        closed = f"SELECT outcome FROM firings WHERE schedule_id = {number} AND due = {due} AND closed_at > 0"
        return (await self.until_sql(closed))[0][0]

    async def state(self, number=1):
        return (await self.sql(f"SELECT state FROM schedules WHERE id = {number}"))[0][0]

    @property
    def headlines(self):
        return [post for post in self.chat.posts if re.search(r"^Schedule \d+, \w{3} \d", post.text, re.MULTILINE)]

    async def headline(self, number=1):
        await until(lambda: len(self.headlines) >= number, what=lambda: f"a headline in {self.chat.posts}")
        return self.headlines[number - 1]

    async def warnings(self):
        """All that owners have been told, once nothing more is owed."""
        await self.settled()
        return [post for post in self.chat.posts if post.text.startswith("⚠️ Schedule")]
