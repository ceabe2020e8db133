"""A whole server with a movable clock, and the people around it."""

import asyncio
import json

from tests.core.schedules.team import Team
from tests.emulators.base import until


class Company(Team):
    """`user` and `colleague` are members, unless a test says otherwise."""

    def __init__(self, command, *arguments):
        super().__init__(*arguments)
        self._command = command

    def principal(self, user):
        return f"{self.chat.platform}:{user}"

    def set_up(self, text="", *, admin=None, guest=None, **servers):
        (self.home / "config.yaml").write_text(text)
        if servers:
            (self.home / "extensions_config.json").write_text(json.dumps({"mcpServers": servers}))
        if admin:
            self.env["HARTLINE_ADMINS"] = self.principal(admin)
            self.chat.direct_chat(admin)
        if guest:
            self.env[f"{self.chat.platform.upper()}_GUESTS"] = guest
        return self

    async def operate(self, *arguments):
        """Run `hartline ...` beside the server."""
        return await asyncio.to_thread(self._command, *arguments, **self.env)

    async def audit(self, *arguments):
        return json.loads((await self.operate("audit", "--json", "-n", 1000, *arguments)).out)

    async def card(self, number=1, chat=None):
        """The request for approval with that number."""

        def found():
            posts = self.chat.posts_in(chat) if chat else self.chat.posts
            return [post for post in posts if f"Approval {number}:" in post.text]

        return (await until(found, what=lambda: f"approval {number} in {self.chat.posts}"))[0]

    async def shows(self, post, words):
        await until(lambda: words in post.text, what=lambda: f"{words!r} in {post}")

    def told(self, user, words):
        """The private messages to that person which hold those words."""
        return [post for post in self.chat.posts_in(self.chat.direct_chat(user)) if words in post.text]
