"""One scheduled run, from its claim to the transaction that records its outcome and queues its headline."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

import structlog
from pydantic import ValidationError

from core.adapter import Adapter, Channels
from core.agent.context import Agent, Lead, Unwatched
from core.agent.failures import RunFailed
from core.agent.journal import Journal, Result, note
from core.current import Current
from core.gateway import downloads, endings, headlines, parts, receipts, said
from core.gateway.signals import Signals
from core.history.reading import ChatHistory
from core.messages import Readers
from core.policy import audience, leaks
from core.policy.budgets import OverBudget
from core.policy.proposing import Requests
from core.schedules import destinations, posting
from core.schedules.belongings import Belongings
from core.schedules.briefing import RESULT_CHARACTERS, briefing, goal_of
from core.schedules.draft import Refusal
from core.schedules.firing import TOO_LATE
from core.schedules.orders import Destination
from core.schedules.terms import Carried, Terms
from core.tools.effects import Aside, Effect, From, GoalSet, Linked, Private, Probed, Proposed, Warned
from core.wording import clip, one_line
from sandbox.pool import SandboxError
from storage.blobs import Blobs
from storage.database import Database
from storage.records import FiringOutcome, Run
from storage.schedules import Firing, ScheduleRow

log = structlog.get_logger()

REFUSED = "There was nothing to report, but the sandbox was refused a host, which may be why."


@dataclass(frozen=True)
class _Result:
    outcome: FiringOutcome
    detail: str = ""
    carried: Carried | None = None
    destination: Destination | None = None
    post: posting.Post | None = None
    title: str = ""
    rest: list[parts.Stored] = field(default_factory=list)
    """What follows the headline in its thread."""
    requests: Requests = field(default_factory=Requests)
    leaves_nothing: Lead | None = None
    """Whose sandbox and folders can go, since nobody will ask about them."""


@dataclass(frozen=True)
class Unattended:
    database: Database
    blobs: Blobs
    adapters: Mapping[str, Adapter]
    signals: Signals
    current: Current
    agent: Callable[[], Awaitable[Agent]]

    async def __call__(self, run: Run) -> FiringOutcome:
        async with self.database.write() as work:
            firing = await work.firings.in_conversation(run.conversation_id)
            assert firing
            row = await work.schedules.get(firing.schedule_id, lock=True)
            assert row
            await work.runs.hold(run)
            await work.firings.record(firing.id, run.id, None)
        journal = Journal(self.database, run)
        result = await endings.guarded(run, lambda: self._result(journal, row, firing))
        if isinstance(result, RunFailed):
            result = _Result("blocked" if result.is_lasting else "failed", result.reason)
        async with self.database.write() as work:
            latest = await work.schedules.get(row.id, lock=True)
            assert latest
            await work.runs.hold(run)
            if result.carried:
                await work.schedules.carry(row.id, result.carried.model_dump_json())
            if where := result.destination:
                address = where.address
                # The platform has given the channel a new id during the run.
                if latest.address.channel != row.address.channel:
                    address = address._replace(channel=latest.address.channel)
                await work.schedules.set_place(row.id, address, where.name)
                if result.post and isinstance(adapter := self.adapters[address.platform], Channels):
                    rest = [*result.rest, *await result.requests.make(work, self.current, adapter, run)]
                    headline = headlines.stored(adapter, result.post.headline, result.title, run.conversation_id, rest)
                    # A silent run speaks only for the sake of a card.
                    if rest or result.outcome != "silent":
                        await work.outbox.add((await work.conversations.add(address)).id, [headline], "", run.id)
            await work.firings.record(firing.id, run.id, result.outcome, one_line(result.detail, 500))
            await work.runs.finish(run, "failed" if result.outcome in ("failed", "blocked") else "done")
        if result.leaves_nothing:
            result.leaves_nothing.bench.sandboxes.discard(run.thread_id)
        self.signals.delivery.ring()
        self.signals.firings.ring()
        log.info(f"Scheduled run {result.outcome}", schedule=row.id, turns=journal.step)
        return result.outcome

    async def _result(self, journal: Journal, row: ScheduleRow, firing: Firing) -> _Result:
        adapter = self.adapters[row.address.platform]
        async with self.database.read() as work:
            access = await self.current.access_in(work)
        try:
            terms = Terms.of(row)
            where = await destinations.confirmed(adapter, access, row, terms)
        except Refusal as refusal:
            async with journal.transaction() as work:
                await work.audit.add(row.owner, "refused", f"schedule {row.id}", row.address.place, reason=str(refusal))
            return _Result("blocked", str(refusal))
        # Without a channel, the result is only in the history that the operator reads.
        readers = where.readers if isinstance(adapter, Channels) else Readers("sender")
        async with self.database.write() as work:
            readership = audience.readership(adapter.platform, readers, where.places)
            await work.conversations.set_readers(journal.run.conversation_id, readership)
            await work.runs.hold(journal.run)
            await work.inbox.set_people(await work.inbox.requests_of(journal.id), [where.person(row.owner)])
        most_bytes = downloads.most_bytes(adapter.limits, self.current.settings())
        history = ChatHistory(adapter, journal, terms.timing.zone, where.address)
        lead = await (await self.agent()).lead(journal, self.blobs, most_bytes, history)
        await journal.load()
        carried = _carried(row)
        if carried.scopes and not set(carried.scopes) <= set((await lead.bench.consulting.audience()).scopes):
            carried.result, carried.scopes = "", ()
        if not journal.entries:
            if not (firing.asked_by or terms.may_start(self.database.clock() - firing.due)):
                return _Result("missed", TOO_LATE)
            if not await self._begin(journal, lead, row, firing, terms, carried):
                return _Result("unchanged", leaves_nothing=lead)
        answer: Result | OverBudget
        try:
            answer = await lead.answer(journal, None, Unwatched())
        except OverBudget as over:
            answer = over
        if isinstance(answer, Proposed | OverBudget):
            return await self._waiting(adapter, journal, terms, firing, where, answer)
        async with self.database.read() as work:
            is_private = await work.transcript.is_private(journal.run.thread_id)
            drawn_on = await lead.bench.consulting.memory.drawn_on(work)
        problems = endings.problems(journal)
        seen = next((effect.digest for effect in journal.effects if isinstance(effect, Probed)), "")
        carried.before = carried.model_copy(update={"before": None})
        try:
            carried.folder = await asyncio.to_thread(Belongings(self.blobs, lead.bench.folders).gather)
        except Refusal as refusal:
            raise RunFailed(f"Its lasting folder could not be kept. {refusal}") from None
        carried.seen, carried.is_private, carried.scopes = seen, is_private, tuple(sorted({*carried.scopes, *drawn_on}))
        requests = await Requests.of(adapter, self.blobs, journal, answer)
        if not isinstance(answer, str):
            if not requests.hosts:
                return _Result("silent", " ".join(problems), carried, where, leaves_nothing=lead)
            post = posting.composed(terms, firing, 0, REFUSED, "", is_unmet=False)
            detail = " ".join([f"Its sandbox was refused {requests.hosts[0]}.", *problems])
            return _Result("silent", detail, carried, where, post, terms.name, [], requests, leaves_nothing=lead)
        is_unmet, late = endings.is_unmet(journal), self.database.clock() - firing.due - journal.worked
        post = posting.composed(terms, firing, late, answer, endings.verdict(journal, answer), is_unmet=is_unmet)
        carried.result = clip(post.detail if is_unmet else answer, RESULT_CHARACTERS)
        carried.result_at = firing.due
        rest = await self._rest(adapter, journal, post) if isinstance(adapter, Channels) else []
        return _Result(
            "unmet" if is_unmet else "done", carried.result, carried, where, post, terms.name, rest, requests
        )

    async def _waiting(
        self,
        adapter: Adapter,
        journal: Journal,
        terms: Terms,
        firing: Firing,
        where: Destination,
        on: Proposed | OverBudget,
    ) -> _Result:
        """The decision goes on with the work in the headline's thread, as a reply there would."""
        words = on.reason if isinstance(on, OverBudget) else f"It needs approval to call {on.tool}."
        if not isinstance(adapter, Channels):
            if isinstance(on, OverBudget):
                raise on
            return _Result("blocked", f"{words} It has no channel to ask in, so allow that under approvals.")
        async with journal.transaction() as work:
            await journal.append(work, {"role": "assistant", "content": words})
        post = posting.waiting(terms, firing, words)
        requests = await Requests.of(adapter, self.blobs, journal, on)
        return _Result(
            "asked", words, None, where, post, terms.name, await self._rest(adapter, journal, post), requests
        )

    async def _begin(
        self, journal: Journal, lead: Lead, row: ScheduleRow, firing: Firing, terms: Terms, carried: Carried
    ) -> bool:
        """Lay out the files and write the request. False means that the check has seen no change."""
        belongings = Belongings(self.blobs, lead.bench.folders)
        try:
            await asyncio.to_thread(belongings.lay_out, terms.files, carried.folder)
        except Refusal as refusal:
            raise RunFailed(str(refusal)) from None
        printed, is_whole = await _check(journal, lead, terms.check) if terms.check else (None, False)
        seen = hashlib.sha256(repr((terms.goal, terms.check, printed)).encode()).hexdigest() if is_whole else ""
        if seen and seen == carried.seen and not firing.asked_by:
            return False
        skill = lead.forced_skill(f"/{terms.skill}" if terms.skill else terms.goal)
        if terms.skill and not skill:
            raise RunFailed(f"Its skill, {terms.skill}, is not installed, is turned off, or is not for its owner.")
        if objection := await lead.objection_to(terms.goal):
            async with journal.transaction() as work:
                await work.audit.add(row.owner, "refused", "input", row.address.place, journal.id, reason=objection)
            raise RunFailed("Its goal did not pass moderation.")
        files = await lead.receiver.receive(belongings.attachments(terms.files), belongings, lead.bench)
        goal = goal_of(terms, row.owner)
        async with journal.transaction() as work:
            await work.inbox.mark_read(journal.run, await work.inbox.unread(journal.run, lock=True))
            request = f"{said.Said(terms.owner_name).header(firing.due)}\n{terms.goal}{files.listing}"
            asked: list[Effect] = [From(row.owner), GoalSet(goal), Linked(leaks.known_in(terms.goal, terms.given))]
            await journal.append(work, {"role": "user", "content": request}, asked)
            meaning: list[Effect] = [Aside(), Probed(seen), *map(Warned, files.problems)]
            has_read = terms.files or carried.is_private or (terms.check and lead.bench.is_private)
            meaning += [Private()] * bool(has_read or terms.given is not None)
            await journal.append(work, note(briefing(terms, goal, carried, firing.due, work.now, printed)), meaning)
            if skill:
                await journal.append(work, {"role": "user", "content": skill}, [Aside()])
        return True

    async def _rest(self, adapter: Adapter, journal: Journal, post: posting.Post) -> list[parts.Stored]:
        async with self.database.read() as work:
            files = parts.files(await work.transcript.presented(journal.run))
        detail = await asyncio.to_thread(parts.answer, adapter, self.blobs, post.detail) if post.detail else []
        shown = await receipts.of(adapter, self.blobs, journal)
        return [*detail, *files, *shown, *parts.warnings(adapter, endings.problems(journal))]


def _carried(row: ScheduleRow) -> Carried:
    try:
        return Carried.model_validate_json(row.carried)
    except ValidationError:
        raise RunFailed("What its earlier runs left cannot be read. Delete it, and make it again.") from None


async def _check(journal: Journal, lead: Lead, command: str) -> tuple[str, bool]:
    """What it printed, and whether that is all of it. A change may lie in what was left out."""
    async with journal.transaction() as work:
        objection = await lead.gate.objection_to(work, command)
    if objection:
        raise RunFailed(f"Its check command was not run, since {objection}.")
    try:
        result = await lead.bench.sandbox.run(command)
    except SandboxError as error:
        raise RunFailed(f"Its check command could not be run. {error}") from None
    if result.exit_code or result.ended_by:
        news = "".join(f" {each.text}" for each in lead.bench.sandbox.take_news()[:1])
        raise RunFailed(f"Its check command failed: {clip(result.describe(), 300)}{news}")
    return result.output, not result.omitted_bytes
