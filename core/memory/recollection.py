"""One run's memory: what its audience may know, and what it is asked to remember or forget."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from core.agent.journal import Journal
from core.gateway import said
from core.memory import keeping, recall, words
from core.memory.keeping import NotKept
from core.memory.recall import Likeness
from core.policy import rules
from core.policy.audience import TEAM, Audience, audience_of, of_person
from core.policy.authority import Authority
from core.wording import one_line
from storage.database import Work
from storage.memory import Fact, Kind
from storage.records import InboxRow, Readership

Reach = Literal["person", "channel", "team"]

MOST_ALIKE = 3
NOT_THEIR_WORDS = "it would remember what came from a page, a file or a tool, and not from a person here"
WIDER = "it would make this known to the whole team"
_NO_OUTPUT = {"remember", "forget", *rules.TALK}


@dataclass
class Recollection:
    journal: Journal
    authority: Authority
    likeness: Likeness | None = None
    recalled: Sequence[Fact] = ()
    """At the newest step."""
    _asked: tuple[str, int, Sequence[Fact]] | None = field(default=None, repr=False)

    async def audience(self, work: Work) -> Audience:
        """As it is now. A channel may have been shared, or a guest may have written, since the last step."""
        readers, _ = await work.facts.outlook(self.journal.run.conversation_id)
        return await self._audience(work, readers)

    async def _audience(self, work: Work, readers: Readership | None) -> Audience:
        run, role = self.journal.run, await self.authority.check(work)
        return await audience_of(work, self.authority.current, run.address.place, readers, run.principal, role)

    async def recall(self, query: str, budget: int) -> Sequence[Fact]:
        async with self.journal.database.read() as work:
            readers, has_facts = await work.facts.outlook(self.journal.run.conversation_id)
            known = await _known(work, await self._audience(work, readers)) if has_facts else []
            is_guarded = not known or await work.transcript.is_private(self.journal.run.thread_id)
        if self._asked != (query, budget, known):
            self._asked, self.recalled = (
                (query, budget, known),
                await recall.chosen(known, query, budget, self.likeness),
            )
        if self.recalled and not is_guarded:
            async with self.journal.transaction() as work:
                await work.transcript.mark_private(self.journal.run.thread_id)
        return self.recalled

    async def scope(self, work: Work, reach: Reach | None) -> tuple[str, Audience]:
        """By default, where it was said. Raises NotKept."""
        audience = await self.audience(work)
        if reach == "team" and self.authority.role == "guest":
            raise NotKept("A guest cannot add to what the team knows.")
        if reach == "person" and not audience.person:
            return of_person((await self.newest(work)).principal), audience
        return TEAM if reach == "team" else audience.own, audience

    async def concern(self, text: str, reach: Reach | None) -> str:
        """Why a person should see this before it is remembered, if they should."""
        if reach == "team":
            return WIDER
        async with self.journal.database.read() as work:
            own, others = await self._words(work)
        if not others:
            return ""
        borrowed = (words.telling(text) - words.telling("\n".join(own))) & words.telling("\n".join(others))
        return "" if words.rests_on(text, own) and not borrowed else NOT_THEIR_WORDS

    async def _words(self, work: Work) -> tuple[list[str], list[str]]:
        """What the thread's people wrote themselves, and all else that the model has been given to read."""
        entries, own, others = self.journal.entries, list[str](), list[str]()
        for row in await work.inbox.requests_in({entry.run_id for entry in entries}):
            heard = said.load(row)
            (others if row.from_bot else own).extend([heard.name, heard.text])
            others += [quote.text for quote in heard.quotes]
        tools = {
            call["id"]: call["function"]["name"] for entry in entries for call in entry.message.get("tool_calls", ())
        }
        for entry in (*entries, *filter(None, [self.journal.summary])):
            kinds, message = {effect["kind"] for effect in entry.effects}, entry.message
            is_output = message["role"] == "tool" and tools.get(message["tool_call_id"]) not in _NO_OUTPUT
            if is_output or kinds & {"aside", "attached", "summarised"}:
                others.append(message["content"] or "")
        return own, others

    async def remember(self, text: str, kind: Kind, reach: Reach | None, replaces: Sequence[int]) -> str:
        """Returns words for the model. Raises NotKept."""
        place = self.journal.run.address.place
        async with self.journal.transaction() as work:
            (scope, audience), row = await self.scope(work, reach), await self.newest(work)
            known, own = await _known(work, audience), (await self._words(work))[0]
            fact = keeping.drafted(scope, text, kind, "told")
            wider = audience.scopes[1:] if scope == audience.own else ()
            if (told := words.telling(text)) and not (replaces or words.rests_on(text, own)):
                for each in known:
                    if each.scope in (scope, *wider) and told <= words.telling(each.text):
                        return f"That is known already: {recall.line_of(each)}"
            fact = keeping.said_by(fact, row.principal, said.load(row).name, place, row.id)
            visible = {each.id for each in known}.intersection(replaces)
            kept = await keeping.keep(work, fact, row.principal, replaces=visible, wider=wider, said_at=row.sent_at)
        lines = [f"{'Remembered' if kept.is_new else 'That is known already'}: {recall.line_of(kept.fact)}"]
        lines += [f"It replaces {each.id}." for each in kept.replaced]
        rest = [each for each in known if each not in (kept.fact, *kept.replaced)]
        lines += [f"{each.id} stays, since it is of another scope." for each in rest if each.id in replaces]
        alike = [each for each in rest if each.scope == scope and _is_alike(each.text, text)]
        if alike := recall.by_words(alike, text)[:MOST_ALIKE]:
            lines += ["If it contradicts one of these, call remember again with that in `replaces`:"]
        return "\n".join([*lines, *map(recall.line_of, alike)])

    async def concern_of_forgetting(self, ids: Sequence[int]) -> str:
        async with self.journal.database.read() as work:
            audience = await self.audience(work)
            facts = [fact for fact in await _known(work, audience) if fact.id in ids]
            has_read = bool((await self._words(work))[1])
        if not facts or not (has_read or any(fact.scope != audience.own for fact in facts)):
            return ""
        return f"it would forget for good: {'; '.join(f'“{one_line(fact.text, 80)}”' for fact in facts)}"

    async def forget(self, ids: Sequence[int]) -> str:
        async with self.journal.database.write() as work:
            facts = [fact for fact in await _known(work, await self.audience(work)) if fact.id in ids]
            if not facts:
                return "No fact that is known here has such a number."
            actor = (await self.newest(work)).principal
            await keeping.forget(work, facts, actor, self.journal.run.address.place)
            # Last, since conversations are locked before their runs.
            await work.runs.hold(self.journal.run)
        return f"Forgot {', '.join(str(fact.id) for fact in facts)}."

    async def newest(self, work: Work) -> InboxRow:
        """The request that is being answered. After an approval, that is the one which led to it."""
        rows = await work.inbox.requests_in({self.journal.id, *(entry.run_id for entry in self.journal.entries)})
        if not (typed := [row for row in rows if not said.load(row).approval]) or typed[-1].from_bot:
            raise NotKept("Only a person can ask for that.")
        return typed[-1]


async def _known(work: Work, audience: Audience) -> list[Fact]:
    return await work.facts.known(audience.scopes, audience.person)


def _is_alike(one: str, other: str) -> bool:
    ours, theirs = words.telling(one), words.telling(other)
    return len(ours & theirs) * 2 >= min(len(ours), len(theirs)) > 0
