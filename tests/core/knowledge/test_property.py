"""Whoever says what, and wherever: no prompt holds a fact or a passage that its audience may not know.

The oracle knows only who is in each place, and what was said where. It shares no code with the product.
"""

import json
import random
import re
from dataclasses import dataclass

import pytest

from tests.core.memory.mind import Mind, is_lesson, proposal
from tests.emulators.model import Reply, call

STEPS = 20
MARK = re.compile(r"zq[0-9]+x")


@dataclass(frozen=True)
class Place:
    name: str
    channel: str | None
    readers: frozenset


class World:
    def __init__(self, mind, seed):
        self.mind, self.random, chat = mind, random.Random(seed), mind.chat
        self.members, guest = (chat.user, chat.colleague), chat.stranger
        team, core, mixed = (chat.spare_channel()[0] for _ in range(3))
        mind.admit(team, core)
        mind.set_up(guest=f"{guest},{mixed}")
        self.places = [Place(each, None, frozenset([each])) for each in (*self.members, guest)]
        self.places += [Place(team, team, frozenset(self.members)), Place(core, core, frozenset([chat.user]))]
        self.places.append(Place(mixed, mixed, frozenset([*self.members, guest])))
        self.allowed = {}
        """For each mark, the names of the places where it may be shown."""
        self.seen = set()

    def mark(self, *places):
        self.allowed[mark := f"zq{len(self.allowed)}x"] = {each.name for each in places}
        return mark

    def of_team(self):
        return [each for each in self.places if each.readers <= set(self.members)]

    def own(self, user):
        return next(each for each in self.places if each.name == user)

    async def step(self, place=None):
        """With a place, it only looks there."""
        acts = [self.look] if place else [self.remember, self.shelve, self.state, self.by_operator]
        place = place or self.random.choice(self.places)
        user = self.random.choice(sorted(place.readers))
        before = len(self.mind.model.requests)
        act = self.random.choice(acts)
        await act(place, user)
        for request in self.mind.model.requests[before:]:
            for mark in set(MARK.findall(json.dumps(request.messages).lower())):
                assert place.name in self.allowed[mark], f"{mark} is shown in {place}, for {act.__name__}"
                if act == self.look:
                    self.seen.add((mark, place.name))

    async def say(self, place, user, words, *calls):
        await self.mind.turn(words, *calls, where=place.channel, user=user)

    async def remember(self, place, user):
        words = f"The project code is {self.mark(place, self.own(user))}"
        await self.say(place, user, words, call("remember", fact=words, scope=self.random.choice([None, "person"])))

    async def state(self, place, user):
        await self.mind.sql("UPDATE conversations SET learn_at = NULL")
        await self.say(place, user, f"The project code is {self.mark(place, self.own(user))} now")
        await self.mind.go_quiet()

    async def shelve(self, place, user):
        mark = self.mark(place)
        if not place.channel:
            # After a tool's output, a text would wait for approval.
            await self.mind.order("!new", user=user)
        # Each links to the same name, so that the graph has a way from any scope to any other.
        text = f"The project code is {mark}. See [[Project]] and [[Index]]. #code"
        await self.say(place, user, "Keep this", call("add_knowledge", text=text, title=f"Project {mark}"))

    async def by_operator(self, place, user):
        principal = self.mind.principal
        scope, places = self.random.choice(
            [
                ("team", self.of_team()),
                (f"channel:{principal(place.name)}" if place.channel else f"person:{principal(user)}", [place]),
            ]
        )
        await self.mind.operate("memory", "add", f"The project code is {self.mark(*places)}", "--scope", scope)
        (file := self.mind.home / "Index.md").write_text(f"The project code is {self.mark(*places)}. [[Project]]")
        await self.mind.operate("knowledge", "add", file, "--scope", scope)

    async def look(self, place, user):
        walks = [("knowledge_graph", {"entity": name, "depth": 3}) for name in ("Project", "Index", "project zq")]
        calls = (("search_knowledge", {"query": "project code"}), *walks)
        await self.say(place, user, "What is the project code?", Reply(calls=calls))


@pytest.mark.parametrize(
    ("emulator", "database_url", "seed"),
    [("slack", "sqlite", 1), ("discord", "postgresql", 2)],
    indirect=["emulator", "database_url"],
)
async def test_no_prompt_holds_what_its_audience_may_not_know(
    command, emulator, model, tmp_path, database_url, embeddings, seed
):
    world = World(mind := Mind(command, emulator, model, tmp_path, database_url), seed)
    mind.env |= embeddings.env | {"HARTLINE_MEMORY_TOKENS": "5000"}
    # Guests get every tool, so that only the audience stands in their way.
    (tmp_path / "config.yaml").write_text("roles:\n  guest: {tools: '*'}")
    mind.learn = lambda request: [
        proposal(each) for each in re.findall(r"^> (.*now)$", request.messages[1]["content"], re.M)
    ]
    async with mind.serving():
        for _ in range(STEPS):
            await world.step()
        for place in world.places:
            await world.step(place)
    assert any(map(is_lesson, model.requests))
    # So that a bot which recalled nothing would not pass.
    assert len(world.seen) > 10
    assert len({place for _, place in world.seen}) > 3
