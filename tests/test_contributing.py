"""The worked examples of CONTRIBUTING.md, applied to a copy of the source."""

import asyncio
import json
import os
import re
import shutil
import time
from pathlib import Path

from aiohttp import web

from tests.emulators.base import Server, until
from tests.emulators.model import call, in_turn
from tests.installed import GUARD, Installation

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^`([\w/.-]+)`:\n\n```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
CHANGE = re.compile(r"^-(.*)\n((?:\+.*\n)+)", re.MULTILINE)


class Pigeon(Server):
    def __init__(self):
        self.messages, self.posts = [], {}

    def routes(self):
        return [
            web.get("/messages", self._messages),
            web.post("/posts", self._post),
            web.get("/posts/{id}", self._find),
        ]

    async def _messages(self, request):
        await asyncio.sleep(0.1)
        return web.json_response(self.messages[int(request.query["after"]) :])

    async def _post(self, request):
        post = await request.json()
        self.posts[post["id"]] = post["to"], post["text"]
        return web.json_response({})

    async def _find(self, request):
        return web.json_response(self.posts.get(request.match_info["id"]))


def source_with_the_examples(folder):
    for package in ("adapters", "bots", "core", "skills"):
        shutil.copytree(ROOT / package, folder / package)
    for name, language, text in EXAMPLE.findall((ROOT / "CONTRIBUTING.md").read_text()):
        (path := folder / name).parent.mkdir(exist_ok=True)
        if language == "diff":
            changes, text = CHANGE.findall(text), path.read_text()
            for old, new in changes:
                assert text.count(old) == 1, (name, old)
                text = text.replace(old, "\n".join(line[1:] for line in new.splitlines()))
        path.write_text(text)
    return folder


async def test_the_new_platform_carries_a_request_that_uses_the_new_skill_and_the_new_tool(tmp_path, model):
    model.script = in_turn(
        call("read_file", path="/mnt/skills/word-budget/SKILL.md"),
        call("write_file", path="draft.txt", content="one two\nthree"),
        call("use_tool", name="count_words", arguments={"path": "draft.txt"}),
        lambda request: f"It has {request.results[-1]}.",
    )
    source = source_with_the_examples(tmp_path / "source")
    async with Pigeon() as pigeon:
        env = {"PIGEON_BOT_TOKEN": "a-token-of-pigeon", "PIGEON_API_URL": pigeon.url, "PIGEON_ALLOW": "analyst"}
        hartline = Installation(tmp_path, model.env | env | {"PYTHONPATH": f"{source}{os.pathsep}{GUARD}"})
        pigeon.messages.append({"id": 1, "user": "analyst", "text": "Is it too long?", "time": time.time()})
        try:
            server = await hartline.serve()
            await until(lambda: ("analyst", "It has 3 words.") in pigeon.posts.values(), 60, lambda: server.log)
            findings = json.loads((await hartline.run("doctor", "--json")).out)["findings"]
        finally:
            await hartline.close()
    assert "- word-budget: Check a draft" in model.requests[0].messages[0]["content"]
    assert "count_words" in model.requests[1].results[0]
    assert [each["state"] for each in findings if each["check"] == "pigeon.bot_token"] == ["ok"]
