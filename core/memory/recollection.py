"""One run's memory: what its audience may know, and what it is asked to remember or forget."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from core.agent.journal import NOTE, Journal
from core.gateway import said
from core.memory import keeping, recall, words
from core.memory.keeping import NotKept
from core.memory.recall import Likeness
from core.policy import rules
from core.policy.access import UNTRUSTED
from core.policy.audience import TEAM, Audience, audience_of, of_person, readers_of
from core.policy.authority import Authority
from core.tools.effects import Consulted
from core.tools.meant import meant
from core.tools.tool import Concern
from core.wording import one_line
from storage.database import Work
from storage.memory import Fact, Kind
from storage.records import InboxRow, Json, Readership

Reach = Literal["person", "channel", "team"]

MOST_ALIKE = 3
LEEWAY = 0.6
"""The share of a fact's words that may be the model's own, once it has read anything from outside."""
NOT_THEIR_WORDS = Concern("from any source", "it would keep words that are not from a person here")
WIDER = Concern("for the whole team", "it would make this known to the whole team")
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
        if reach == "team" and self.authority.role in UNTRUSTED:
            raise NotKept("A guest cannot add to what the team knows.")
        if reach == "person" and not audience.person:
            if len(people := {row.principal for row in await self._requests(work)}) > 1:
                raise NotKept("Several people have written in this request, so it is not clear whose it would be.")
            return of_person(*people), audience
        return TEAM if reach == "team" else audience.own, audience

    async def newest(self, work: Work) -> InboxRow:
        """The request that is being answered. Raises NotKept."""
        return (await self._requests(work))[-1]

    async def _requests(self, work: Work) -> list[InboxRow]:
        """An approved call answers those that led to it, whatever has been written since."""
        rows, approved = await work.inbox.requests_of(self.journal.id), self.journal.approved
        rows = await _behind(work, [row for row in rows if not approved or said.load(row).approval in approved])
        if not rows or rows[-1].from_bot:
            raise NotKept("Only a person can ask for that.")
        return rows

    async def has_read(self) -> bool:
        """Whether anything from outside could be steering the model."""
        async with self.journal.database.read() as work:
            return bool((await self._words(work))[1])

    async def _words(self, work: Work) -> tuple[list[str], list[str]]:
        """What the thread's people wrote themselves, and all else that the model has been given to read."""
        entries, own, others = self.journal.entries, list[str](), list[str]()
        for row in await work.inbox.requests_in({entry.run_id for entry in entries}):
            if not (heard := said.load(row)).approval:
                (others if row.from_bot else own).extend([heard.name, heard.text])
                others += [quote.text for quote in heard.quotes]
        tools = {call["id"]: _tool_of(call) for entry in entries for call in entry.message.get("tool_calls", ())}
        for entry in (*entries, *filter(None, [self.journal.summary])):
            kinds, message = {effect["kind"] for effect in entry.effects}, entry.message
            is_output = message["role"] == "tool" and tools.get(message["tool_call_id"]) not in _NO_OUTPUT
            is_overheard = "aside" in kinds and not message["content"].startswith(NOTE)
            if is_output or is_overheard or kinds & {"attached", "summarised"}:
                others.append(message["content"] or "")
        return own, others

    async def concerns(self, text: str, reach: Reach | None, replaces: Sequence[int]) -> list[Concern]:
        """Why a person should see this before it is remembered."""
        async with self.journal.database.read() as work:
            (own, read), audience = await self._words(work), await self.audience(work)
            known = await _known(work, audience)
        # Such a call stores nothing.
        if not (reach or replaces) and _restated(text, own, known, audience.scopes):
            return []
        older = [fact for fact in known if fact.id in replaces]
        recalled = [fact.text for fact in self.recalled if fact.scope != audience.own and fact not in older]
        found = [WIDER] * (reach == "team")
        is_foreign = read and not words.rests_on(text, own, leeway=LEEWAY)
        if is_foreign or words.borrows(text, [*own, *(fact.text for fact in older)], [*read, *recalled]):
            found.append(NOT_THEIR_WORDS)
        if unrelated := [fact for fact in older if read and not words.is_alike(fact.text, text)]:
            found.append(_forgetting(unrelated))
        if found or reach or replaces:
            # Learning would put it where it was said, whatever is decided, and bring back what it replaces.
            async with self.journal.database.write() as work:
                await work.lessons.pass_over((), self.journal.run.conversation_id)
        return found

    async def remember(self, text: str, kind: Kind, reach: Reach | None, replaces: Sequence[int]) -> str:
        """Returns words for the model. The transcript keeps those, so they name facts by number. Raises NotKept."""
        place = self.journal.run.address.place
        async with self.journal.transaction() as work:
            (scope, audience), row = await self.scope(work, reach), await self.newest(work)
            known, own = await _known(work, audience), (await self._words(work))[0]
            fact = keeping.drafted(scope, text, kind, "told")
            wider = audience.scopes[1:] if scope == audience.own else ()
            if not replaces and (same := _restated(text, own, known, (scope, *wider))):
                return f"That is known already, as fact {same.id}."
            fact = keeping.said_by(fact, row.principal, said.load(row).name, place, row.id)
            visible = {each.id for each in known}.intersection(replaces)
            kept = await keeping.keep(work, fact, row.principal, replaces=visible, wider=wider, said_at=row.sent_at)
        state = f"Remembered for {readers_of(scope)}" if kept.is_new else "That is known already"
        lines = [f"{state}, as fact {kept.fact.id}.", *(f"It replaces {each.id}." for each in kept.replaced)]
        rest = [each for each in known if each not in (kept.fact, *kept.replaced)]
        lines += [f"{each.id} stays, since it is of another scope." for each in rest if each.id in replaces]
        alike = recall.by_words(
            [each for each in rest if each.scope == scope and words.is_alike(each.text, text)], text
        )
        if numbers := [each.id for each in alike[:MOST_ALIKE]]:
            lines += [f"If it contradicts any of {numbers}, call remember again with those in `replaces`."]
        return " ".join(lines)

    async def concerns_of_forgetting(self, ids: Sequence[int]) -> list[Concern]:
        async with self.journal.database.read() as work:
            audience = await self.audience(work)
            facts = [fact for fact in await _known(work, audience) if fact.id in ids]
        is_doubtful = facts and (any(fact.scope != audience.own for fact in facts) or await self.has_read())
        return [_forgetting(facts)] if is_doubtful else []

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

    async def drawn_on(self, work: Work) -> set[str]:
        """The scopes that an audience must have in order to read what this run has been shown."""
        audience = await self.audience(work)
        shown = {scope for effect in self.journal.effects if isinstance(effect, Consulted) for scope in effect.scopes}
        return shown | {fact.scope if fact.scope in audience.scopes else audience.own for fact in self.recalled}


async def _known(work: Work, audience: Audience) -> list[Fact]:
    return await work.facts.known(audience.scopes, audience.person)


def _restated(text: str, own: Sequence[str], known: Sequence[Fact], scopes: Sequence[str]) -> Fact | None:
    """The fact of those scopes from which the model has taken this, if no person has said it."""
    if not (told := words.telling(text)) or words.rests_on(text, own):
        return None
    return next((each for each in known if each.scope in scopes and told <= words.telling(each.text)), None)


async def _behind(work: Work, rows: Sequence[InboxRow]) -> list[InboxRow]:
    """With the requests that led to each decision in its place."""
    found = []
    for row in rows:
        if not (number := said.load(row).approval):
            found.append(row)
        elif approval := await work.approvals.get(number):
            found += await _behind(work, await work.inbox.requests_of(approval.run_id))
    return found


def _tool_of(call: Json) -> str:
    return meant(call["function"]["name"], call["function"]["arguments"])[0]


def _forgetting(facts: Sequence[Fact]) -> Concern:
    quoted = "; ".join(f"“{one_line(fact.text, 80)}”" for fact in facts)
    return Concern("to delete any fact", f"it would forget for good: {quoted}")
