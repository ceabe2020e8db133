"""Learning from conversations that have gone quiet. Each keeps its place in the database, so a kill loses nothing."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import structlog

from core.agent.failures import RunFailed
from core.current import Current
from core.gateway import said
from core.memory import keeping, lessons, recall, words
from core.memory.keeping import NotKept
from core.memory.lessons import Heard, Proposal
from core.models.settings import NO_MODEL
from core.policy import errands, rules
from core.policy.access import is_admitted
from core.policy.audience import Audience, audience_of
from core.policy.errands import NO_RUN, Errand
from storage.database import Database, Work
from storage.memory import Fact, Lesson
from storage.records import InboxRow, StorageUnavailable
from storage.spending import Payer

if TYPE_CHECKING:
    from core.models.catalogue import Models

log = structlog.get_logger()

POLL_SECONDS = 5.0
MOST_MESSAGES = 50
MESSAGE_CHARACTERS = 2000
"""Of one message. What goes on for longer is a paste."""
BATCH_CHARACTERS = 6000
KNOWN_TOKENS = 1200
FEWEST_WORDS = 3
"""A greeting or a "thanks" states nothing, and costs no call."""
WAITS = (60.0, 600.0, 3600.0, 6 * 3600.0, 86_400.0)
"""After each attempt that has failed or was killed. When they are used up, those messages are passed over."""


@dataclass(frozen=True)
class _Batch:
    messages: Sequence[Heard]
    through: int
    is_more: bool
    audience: Audience | None = None
    known: Sequence[Fact] = ()


@dataclass(frozen=True)
class Learner:
    database: Database
    current: Current
    platforms: Collection[str]

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                while await self._learn_next():
                    pass
            except StorageUnavailable as error:
                log.warning("Learning is put off", reason=str(error))
            except Exception:
                log.exception("Learning from a conversation failed")

    async def _learn_next(self) -> bool:
        quiet = self.current.settings().memory_quiet_seconds
        async with self.database.read() as work:
            if not (lesson := await work.lessons.next(self.platforms, work.now - quiet)):
                return False
        async with self.database.write() as work:
            await work.conversations.lock(lesson.id)
            if await work.conversations.busy([lesson.id]):
                await work.lessons.put_off(lesson, work.now + POLL_SECONDS, failures=lesson.learn_failures)
                return True
            # As if it had failed already, so that another process leaves it alone and a kill counts.
            again = work.now - quiet + WAITS[min(lesson.learn_failures, len(WAITS) - 1)]
            if not await work.lessons.put_off(lesson, again, failures=lesson.learn_failures + 1):
                return True
            batch = await self._batch(work, lesson := replace(lesson, learn_at=again))
        proposals: Sequence[tuple[Proposal, Heard]] = ()
        if lesson.learn_failures >= len(WAITS):
            log.warning("Nothing was learned from a conversation, since every attempt failed")
        elif batch.messages:
            try:
                proposals = await self._proposals(lesson, batch)
            except RunFailed as failure:
                log.warning("Learning from a conversation is put off", reason=str(failure))
                return True
        async with self.database.write() as work:
            if is_ours := await work.lessons.advance(lesson, batch.through):
                await _keep(work, lesson, batch, proposals)
            await work.lessons.close(lesson, is_more=batch.is_more or not is_ours)
        return True

    def _model(self, lesson: Lesson) -> str:
        """Without one that is set for it, the words go to no model that has not had them already."""
        settings = self.current.settings()
        cheaper = None if settings.summary_model == NO_MODEL else settings.summary_model
        return settings.memory_model or cheaper or settings.chosen(lesson.model)

    async def _batch(self, work: Work, lesson: Lesson) -> _Batch:
        rows = await work.inbox.after(lesson.id, lesson.learned_through, MOST_MESSAGES)
        settings, access, place = self.current.settings(), await self.current.access_in(work), lesson.address.place
        messages, through, room = list[Heard](), lesson.learned_through, BATCH_CHARACTERS
        for row in rows:
            role = access.least(row.people) if row.people else "stranger"
            is_learned = is_admitted(role) and rules.ruling(settings, role, place, "remember").verdict == "allow"
            if is_learned and self._model(lesson) != NO_MODEL and (heard := _own_words(row)):
                if (room := room - len(heard.text)) < 0:
                    break
                messages.append(heard)
            through = row.id
        is_more = len(rows) == MOST_MESSAGES or room < 0
        # Without its readers, it is not known which scope the words belong to.
        if not (messages and lesson.readers):
            return _Batch((), through, is_more)
        role = access.least(person for each in messages for person in each.row.people)
        audience = await audience_of(work, self.current, place, lesson.readers, messages[-1].row.principal, role)
        return _Batch(messages, through, is_more, audience, await work.facts.known(audience.scopes, audience.person))

    @cached_property
    def _models(self) -> "Models":
        from core.models.catalogue import Models

        return Models()

    async def _proposals(self, lesson: Lesson, batch: _Batch) -> list[tuple[Proposal, Heard]]:
        # The model library takes seconds to import.
        models, name = await asyncio.to_thread(lambda: self._models), self._model(lesson)
        model = await models.get(name, self.current.settings().named(name))
        query = "\n".join(each.text for each in batch.messages)
        known = await recall.chosen(batch.known, query, min(KNOWN_TOKENS, model.window // 8))
        payer = Payer(NO_RUN, batch.messages[-1].row.principal, lesson.address.place, None)
        paying = Errand(self.database, self.current, payer).paying
        reply = await errands.ask(model, paying, "memory", lessons.PROMPT, lessons.request(known, batch.messages))
        return await asyncio.to_thread(lessons.borne_out, reply.message.get("content") or "", batch.messages)


def _own_words(row: InboxRow) -> Heard | None:
    """A button's label is the model's, and what was only overheard was not told to the bot."""
    if row.from_bot or row.state not in ("read", "noted", "overheard") or not row.message_id:
        return None
    heard = said.load(row)
    is_told = heard.remark == "correcting their message" or (
        row.state == "read" and heard.remark in ("", "no mention of you")
    )
    text = words.own(heard.text)[:MESSAGE_CHARACTERS]
    return (
        Heard(row, heard.name, text) if is_told and not heard.is_command and words.count(text) >= FEWEST_WORDS else None
    )


async def _keep(work: Work, lesson: Lesson, batch: _Batch, proposals: Sequence[tuple[Proposal, Heard]]) -> None:
    if not (proposals and (audience := batch.audience)):
        return
    # A message may have been edited, deleted or erased during the call.
    standing = await work.inbox.after(lesson.id, lesson.learned_through, MOST_MESSAGES)
    for proposal, heard in proposals:
        if (row := heard.row) not in standing:
            continue
        # What was stated later, in any thread, is not undone by these words. Some platforms count whole seconds.
        older = [fact for fact in batch.known if fact.id in (proposal.replaces or ())]
        if any(fact.said_at > row.sent_at + 1 for fact in older):
            continue
        with suppress(NotKept):
            is_preference = proposal.kind.lower() == "preference"
            fact = keeping.drafted(audience.own, proposal.fact, "preference" if is_preference else "fact", "learned")
            fact = keeping.said_by(fact, row.principal, heard.name, lesson.address.place, row.id)
            replaces, wider = [each.id for each in older], audience.scopes[1:]
            await keeping.keep(work, fact, row.principal, replaces=replaces, wider=wider, said_at=row.sent_at)
