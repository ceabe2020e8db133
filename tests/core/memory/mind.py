"""A whole server with a model that does as it is told, and the means to see what that was shown."""

import inspect
import json

from core.agent.recalling import HEADING
from core.memory import lessons
from tests.core.policy.company import Company
from tests.emulators.base import until
from tests.emulators.model import call
from tests.outcomes import answers


def is_lesson(request):
    return request.messages[0]["content"] == lessons.PROMPT


def proposal(fact, quote=None, kind="fact", **more):
    return {"fact": fact, "kind": kind, "message": 1, "quote": quote or fact, **more}


class Mind(Company):
    """The model makes the `calls` that a turn is given, and answers with the last result. `learn` gives its lessons."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.env |= {"HARTLINE_MEMORY_MODEL": "", "HARTLINE_MAX_MESSAGES_A_MINUTE": "1000"}
        self.learn = lambda request: []
        self.calls = ()
        self.model.script = self._script

    async def _script(self, request):
        if is_lesson(request):
            found = self.learn(request)
            found = await found if inspect.isawaitable(found) else found
            return json.dumps({"facts": found}) if isinstance(found, list) else found
        if len(request.results) < len(self.calls):
            return self.calls[len(request.results)]
        return "Done."

    def admit(self, *ids):
        self.env[f"{self.chat.platform.upper()}_ALLOW"] += "".join(f",{each}" for each in ids)

    async def turn(self, words, *calls, where=None, user=None, **options):
        """Say it privately, in a new thread of a channel, or in a Chat. Returns the model's last request."""
        self.calls, before = calls, len(await self.sql("SELECT 1 FROM runs"))
        if where is None:
            self.last = await self.chat.direct(words, user=user, **options)
        elif isinstance(where, str):
            self.last = await self.chat.mention(words, channel=where, user=user, **options)
        else:
            await self.chat.follow_up(where, words, user=user, mention=True, **options)
        await self.until_sql(f"SELECT count(*) FROM runs HAVING count(finished_at) > {before}")
        return next(request for request in reversed(self.model.requests) if not is_lesson(request))

    async def remember(self, fact, *, where=None, user=None, **arguments):
        """Returns the tool's result."""
        request = await self.turn(f"Remember: {fact}", call("remember", fact=fact, **arguments), where=where, user=user)
        return request.results[-1]

    async def recalled(self, words="What now?", **options):
        """The lines of memory that a new request is answered with."""
        notes = [text for text in (await self.turn(words, **options)).texts if HEADING in text]
        return "".join(note.partition(HEADING)[2] for note in notes)

    async def order(self, words, *, where=None, user=None):
        """Give a command privately or at the top of a channel, and return the reply's text."""
        await self.settled()
        before = len(self.chat.posts)
        await (self.chat.mention(words, channel=where, user=user) if where else self.chat.direct(words, user=user))
        await until(lambda: len(self.chat.posts) > before)
        return self.chat.posts[before].text

    async def facts(self):
        return await self.sql("SELECT scope, text FROM facts ORDER BY id")

    async def go_quiet(self):
        """Let the conversations go quiet, and wait until they have been learned from."""
        await self.settled()
        self.ahead += 200
        await self.until_sql("SELECT count(*) FROM conversations HAVING count(learn_at) = 0")

    @property
    def lessons(self):
        return [request.messages[1]["content"] for request in self.model.requests if is_lesson(request)]

    def said(self, chat):
        return [post.text for post in answers(self.chat, chat)]
