"""Making and managing schedules. The tool, the chat's commands and buttons, the command line and the API come here."""

from contextlib import suppress
from dataclasses import dataclass, replace

from core.adapter import Adapter
from core.current import Current
from core.gateway.stopping import stop
from core.policy import deciding, gate, leaks
from core.schedules import destinations, firing, showing
from core.schedules.draft import Draft, Refusal
from core.schedules.orders import READING, Caller, Destination, Order, Reply
from core.schedules.terms import Damaged, Terms, drawn_up
from core.wording import one_line
from storage.database import Database, Work
from storage.schedules import Firing, ScheduleRow

HISTORY = 15


@dataclass(frozen=True)
class Desk:
    """Both of its steps raise Refusal, before anything has been changed."""

    database: Database
    current: Current

    async def prepared(self, order: Order, caller: Caller, adapter: Adapter | None) -> Order:
        """Look up what an order needs from outside the database."""
        draft, owner = order.draft, order.owner or caller.principal
        if order.action not in ("create", "edit"):
            return order
        if order.action == "edit":
            async with self.database.read() as work:
                row = await self.target(work, order, caller)
            owner = row.owner
        if draft.skill and not (await self.current.skills()).get(draft.skill):
            raise Refusal(f"There is no skill named “{one_line(draft.skill, 64)}”.")
        if order.action == "edit" and not draft.channel:
            return order
        if caller.here and adapter:
            async with self.database.read() as work:
                access = await self.current.access_in(work)
            found = await destinations.chosen(adapter, access, caller.here, owner, draft.channel)
        elif not destinations.is_here(draft.channel):
            found = self.current.destination(draft.channel or "", owner)
        elif owner in (caller.principal, operator := self.current.access().operator):
            # Its results are only in its history, which an admin reads in the console as the operator does.
            found = self.current.destination("", operator)
        else:
            raise Refusal(f"A schedule that is made for someone else, as for {one_line(owner, 60)}, needs a channel.")
        return replace(order, destination=found)

    async def carry_out(self, work: Work, order: Order, caller: Caller) -> Reply:
        reply = await self._carry_out(work, order, caller)
        if reply.is_news:
            place, terms = caller.here.place if caller.here else "", order.draft.model_dump(exclude_none=True)
            words = gate.audited(terms) if terms else None
            await work.audit.add(
                caller.principal, "changed", f"schedule {reply.id}", place, to=order.action, words=words
            )
        return reply

    async def _carry_out(self, work: Work, order: Order, caller: Caller) -> Reply:
        if order.action == "create":
            return await self._create(work, order, caller)
        if order.action == "list":
            if caller.here is None:
                return showing.listing(await work.schedules.everything(), whole=True)
            near = await work.schedules.near(caller.here, caller.conversation_id, caller.principal)
            return showing.listing(list(filter(caller.sees, near)), whole=False)
        row = await self.target(work, order, caller, lock=order.action not in READING)
        match order.action:
            case "history":
                return Reply(details=showing.history(row, await _history(work, row, caller), whole=caller.here is None))
            case "show":
                return replace(await shown(work, row.id, caller, ""), is_news=False)
            case "edit":
                line = await self._edit(work, row, order, caller)
            case "pause":
                line = await _pause(work, row)
            case "resume":
                line = await _resume(work, row)
            case "run":
                if not await firing.start(work, row, Terms.of(row), work.now, caller.name):
                    raise Refusal(f"Schedule {row.id} is running already.")
                line = f"Schedule {row.id} is running now."
            case "delete":
                await end(work, row)
                return Reply(f"Schedule {row.id} is deleted.", id=row.id, is_news=True)
        return await shown(work, row.id, caller, line)

    async def _may_change(self, work: Work, row: ScheduleRow, caller: Caller) -> bool:
        access, people = await self.current.access_in(work), caller.people or [(caller.principal,)]
        return all(each[0] == row.owner or access.standing(each) == "admin" for each in people)

    async def target(self, work: Work, order: Order, caller: Caller, *, lock: bool = False) -> ScheduleRow:
        if order.id is None:
            raise Refusal("Say which schedule, by its number.")
        row = await work.schedules.get(order.id, lock=lock) if 0 < order.id < 2**31 else None
        may = row is not None and order.action not in READING and await self._may_change(work, row, caller)
        if row is None or row.state == "deleted" or not (may or caller.sees(row)):
            raise Refusal(f"There is no schedule {order.id}{' here' * bool(caller.here)}.")
        if not (may or order.action in READING):
            shared = " Others have written since this request began, so they should ask again." * caller.others
            raise Refusal(f"Only its owner or an admin can change schedule {row.id}.{shared}")
        if row.name and order.action in ("edit", "delete"):
            raise Refusal(f"Schedule {row.id} is `{row.name}` in config.yaml. Change it there, or pause it here.")
        return row

    async def _create(self, work: Work, order: Order, caller: Caller) -> Reply:
        settings, owner, where = self.current.settings(), order.owner or caller.principal, order.destination
        assert where, "An order is prepared first."
        terms = self._terms(work, order, None).model_copy(update={"owner_name": order.owner or caller.name})
        standing = [row for row in await work.schedules.owned(owner) if row.state != "ended"] if caller.here else []
        if same := next((row for row in standing if row.state == "active" and _is_same(row, where, terms)), None):
            return replace(await shown(work, same.id, caller, "That schedule exists already."), is_news=False)
        if caller.here and len(standing) >= settings.max_schedules:
            raise Refusal(f"The limit on one person's schedules is {settings.max_schedules}: delete one first.")
        first = terms.timing.after(work.now)
        made = await work.schedules.add(
            owner, where.address, where.name, terms.model_dump_json(), first, origin_id=caller.conversation_id
        )
        return await shown(work, made, caller, "Scheduled.")

    async def _edit(self, work: Work, row: ScheduleRow, order: Order, caller: Caller) -> str:
        if order.draft == Draft() and order.files is None:
            raise Refusal("Say what should change.")
        terms = self._terms(work, order, Terms.of(row))
        if row.state == "ended" and terms.timing.after(work.now) and caller.here:
            standing = sum(each.state != "ended" for each in await work.schedules.owned(row.owner))
            if standing >= (most := self.current.settings().max_schedules):
                raise Refusal(f"The limit on one person's schedules is {most}, and its owner has {standing}.")
        await revise(work, row, row.owner, terms, order.destination)
        # Those who saw it made have not seen this.
        is_there = caller.here is not None and caller.principal == row.owner
        await work.schedules.set_origin(row.id, caller.conversation_id if is_there else None)
        return f"Schedule {row.id} is changed."

    def _terms(self, work: Work, order: Order, before: Terms | None) -> Terms:
        settings, where = self.current.settings(), order.destination
        zone = where.zone if where and where.zone else settings.timezone
        terms = drawn_up(order.draft, before, zone, work.now, settings.schedule_min_seconds)
        files = terms.files if order.files is None else order.files
        standing = {"places": where.places, "is_outsider": where.is_outsider} if where else {}
        return terms.model_copy(update={"files": files, "given": _given(order, terms), **standing})


def _given(order: Order, terms: Terms) -> tuple[str, ...] | None:
    """Once private data may be in a schedule's words, it stays so."""
    if order.given is None and terms.given is None:
        return None
    if not order.draft.goal:
        return leaks.known_in(terms.goal, terms.given)
    return leaks.known_in(terms.goal, None if order.given is None else {*order.given, *(terms.given or ())})


async def shown(work: Work, schedule_id: int, caller: Caller, line: str) -> Reply:
    row = await work.schedules.get(schedule_id)
    assert row
    if not caller.sees(row):
        return Reply(line, id=row.id, is_news=True)
    is_running = await work.firings.current(row.id) is not None
    card = showing.card(row, is_running=is_running, whole=caller.here is None)
    return Reply(line, card, showing.buttons(row), row.id, is_news=True)


async def _history(work: Work, row: ScheduleRow, caller: Caller) -> list[Firing]:
    """Without the details that the caller may not read."""
    firings = await work.firings.history(row.id, HISTORY)
    if caller.here is None:
        return firings
    posted, is_there = await work.firings.posted_in(firings), caller.is_in(row.address)

    def may_read(firing: Firing) -> bool:
        if firing.outcome not in ("done", "unmet"):
            return is_there or caller.sees_own(row)
        # A result belongs to the channel that got it. The owner may have left that, or moved the schedule.
        return is_there and firing.run_id in posted and caller.is_in(posted[firing.run_id])

    return [each if may_read(each) else replace(each, detail="") for each in firings]


async def revise(work: Work, row: ScheduleRow, owner: str, terms: Terms, where: Destination | None) -> None:
    if showing.timing_of(row) != terms.timing and row.state != "paused":
        await _let_pass(work, row, "Its times were changed first.")
        await work.schedules.set_next(row.id, terms.timing.after(work.now))
    if where and where.address != row.address:
        await _stop_run(work, row)
        await work.schedules.set_place(row.id, where.address, where.name)
    await work.schedules.set_terms(row.id, owner, terms.model_dump_json())


async def end(work: Work, row: ScheduleRow) -> None:
    await _stop_run(work, row)
    await work.schedules.halt(row.id, "deleted")


async def _pause(work: Work, row: ScheduleRow) -> str:
    stopped = await _stop_run(work, row)
    if row.state == "active":
        await _let_pass(work, row, "It was paused first.")
        await work.schedules.halt(row.id, "paused")
    standing = "has no more runs" if row.state == "ended" else "is paused"
    return f"Schedule {row.id} {standing}." + " Its run is stopped." * stopped


async def _resume(work: Work, row: ScheduleRow) -> str:
    if row.state == "active":
        return f"Schedule {row.id} is not paused."
    if (following := Terms.of(row).timing.after(work.now)) is None:
        raise Refusal(f"The time of schedule {row.id} has passed. Run it now, or give it another.")
    await work.schedules.set_next(row.id, following)
    return f"Schedule {row.id} is on again."


async def _let_pass(work: Work, row: ScheduleRow, reason: str) -> None:
    """Record the due times that are waiting, before the schedule moves on without them."""
    with suppress(Damaged):
        terms = Terms.of(row)
        while dues := firing.passed(row, terms, work.now):
            await work.firings.miss(row.id, dues, reason)
            row = replace(row, next_at=terms.timing.after(dues[-1]))


async def _stop_run(work: Work, row: ScheduleRow) -> bool:
    """One that has its result already still posts it."""
    current = await work.firings.current(row.id)
    await deciding.withdraw_all(work, current.run_id if current else None)
    if not current or current.outcome or not current.conversation_id:
        return False
    await stop(work, current.conversation_id)
    return await work.firings.close(current.id, "stopped", "")


def _is_same(row: ScheduleRow, where: Destination, terms: Terms) -> bool:
    """So that asking twice, as after a crash, makes one."""
    with suppress(Damaged):
        had = Terms.of(row)
        timing = terms.timing.model_copy(update={"origin": had.timing.origin})
        return row.address == where.address and had == terms.model_copy(update={"timing": timing})
    return False
