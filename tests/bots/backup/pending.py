"""A run, an approval and a schedule that are left waiting by one server, and finished by another."""

import asyncio

from tests.bots.jobs import copy_the_words
from tests.core.schedules.team import Team
from tests.emulators.base import until
from tests.emulators.model import call, in_turn

CONFIG = "approvals:\n  edits: {tools: [str_replace], verdict: ask}\n"
DRAFT = "/mnt/user-data/workspace/draft.txt"


class Pending:
    def __init__(self, emulator, model):
        self.emulator, self.model = emulator, model
        self.go_on, self.is_held = asyncio.Event(), False
        model.script = self._script

    async def _script(self, request):
        write, read = call("write_file", path=DRAFT, content="a draft"), call("read_file", path=DRAFT)
        if request.said[0] == "the run":
            if request.results:
                self.is_held = True
                await self.go_on.wait()
            return in_turn(write, read, lambda request: f"I read: {request.results[1]}")(request)
        if request.said[0] == "the approval":
            last = request.messages[-1]
            if last["role"] != "tool":
                return write
            edit = call("str_replace", path=DRAFT, old_str="draft", new_str="letter")
            return edit if last["content"].startswith("Wrote") else f"Edited: {last['content']}"
        return "The report." if "the schedule" in request.texts[0] else copy_the_words(request)

    def team(self, place):
        return Team(self.emulator, self.model, place.home, place.url)

    async def begin(self, team):
        self.run, self.approval = [await self.emulator.mention(words) for words in ("the run", "the approval")]
        await team.add(goal="Report for the schedule")
        (self.card,) = await until(lambda: [post for post in self.emulator.posts if "Approve" in post.buttons])
        await until(lambda: self.is_held)
        await team.until_sql("SELECT 1 FROM outbox WHERE approval_id = 1 AND state = 'sent'")

    async def finish(self, team):
        """Each is done once, with the files that it had, and the run's first step is not made again."""
        self.go_on.set()
        posts, requests = len(self.emulator.posts), len(self.model.requests)

        def new(words):
            return [post for post in self.emulator.posts[posts:] if words in post.text]

        async with team.serving():
            assert await self.emulator.click(self.card, "Approve") == "Approved."
            await until(lambda: new("I read") and new("Edited"), what=lambda: self.emulator.posts[posts:])
            await team.settled()
            assert await team.fire() == "done"
            await team.settled()
        (read,), (edited,), (_,) = new("I read"), new("Edited"), new("The report.")
        assert (read.chat, "a draft" in read.text, edited.chat) == (self.run, True, self.approval)
        drafts = sorted(path.read_text() for path in team.home.glob("threads/*/workspace/draft.txt"))
        assert drafts == ["a draft", "a letter"]
        assert [len(each.results) for each in self.model.requests[requests:] if each.said[0] == "the run"] == [1, 2]
