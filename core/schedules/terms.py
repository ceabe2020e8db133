"""A schedule as it is stored: what it does and when, and what one run leaves for the next."""

from typing import Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict

from core.schedules.draft import RUN, SKIP, Draft, Refusal
from core.schedules.timing import Timing, span
from core.wording import one_line
from storage.schedules import ScheduleRow

ON_TIME_SECONDS = 60
"""A run that starts within this of its due time is not late."""


class Damaged(Refusal):
    def __init__(self) -> None:
        super().__init__("Its stored terms cannot be read. Delete it, and make it again.")


class Given(BaseModel):
    """A file in the blob store, or for a schedule in config.yaml, at a path that is read at each run."""

    model_config = ConfigDict(frozen=True)

    name: str
    digest: str = ""
    path: str = ""


class Terms(BaseModel):
    model_config = ConfigDict(frozen=True)

    goal: str
    timing: Timing
    title: str = ""
    deadline: int | None = None
    """How many seconds late a run may start. With None, it runs once however late it is."""
    files: tuple[Given, ...] = ()
    skill: str = ""
    criteria: tuple[str, ...] = ()
    min_charts: int = 0
    check: str = ""
    owner_name: str = ""
    channel: str = ""
    """As the operator wrote it."""
    places: tuple[str, ...] = ()
    """By which an allow-list may admit the owner there, for when the platform cannot be asked."""
    is_outsider: bool = False
    given: tuple[str, ...] | None = None
    """None unless its words may hold private data. Then, the digests of the goal's addresses that no model made up."""

    @classmethod
    def of(cls, row: ScheduleRow) -> Self:
        try:
            terms = cls.model_validate_json(row.terms)
            ZoneInfo(terms.timing.zone)
            terms.timing.after(row.next_at or 0)
        # Whatever is wrong with one schedule must not reach a loop over many.
        except Exception as error:
            raise Damaged from error
        return terms

    @property
    def name(self) -> str:
        return one_line(self.title or self.goal, 80 if self.title else 60)

    def may_start(self, seconds_late: float) -> bool:
        return self.deadline is None or seconds_late <= max(self.deadline, ON_TIME_SECONDS)


class Carried(BaseModel):
    """It changes only in the transaction that ends a run which did its work."""

    result: str = ""
    result_at: float = 0
    """The due time of the last run that had something to say."""
    folder: tuple[Given, ...] = ()
    seen: str = ""
    """A digest of what the check printed."""
    is_private: bool = False
    """A run has read private data, which the result or the folder may hold."""
    scopes: tuple[str, ...] = ()
    """Those of the facts and passages that the result may hold."""
    before: Self | None = None
    """What that run began with, which comes back if its result cannot be posted."""


def drawn_up(draft: Draft, before: Terms | None, zone: str, now: float, shortest: int) -> Terms:
    """The terms of a new schedule, or those that it had with the draft's changes. Raises Refusal."""
    if not (goal := draft.goal or (before.goal if before else "")):
        raise Refusal("A schedule needs a goal: what should be done each time.")
    timing = _timing(draft, before.timing if before else None, zone, now)
    if not (before and timing == before.timing):
        _check(timing, now, shortest)
    changes = draft.model_dump(include={"title", "skill", "criteria", "min_charts", "check"}, exclude_none=True)
    if draft.late:
        changes["deadline"] = None if draft.late == RUN else 0 if draft.late == SKIP else int(draft.late)
    return Terms.model_validate({**dict(before or {}), **changes, "goal": goal, "timing": timing})


def _timing(draft: Draft, before: Timing | None, zone: str, now: float) -> Timing:
    zone = draft.timezone or (before.zone if before else zone)
    if before and not draft.is_timed:
        return before.model_copy(update={"zone": zone})
    if not draft.is_timed or (draft.cron and (draft.every or draft.at)):
        raise Refusal("Say when, in one way: with cron, with an interval, or with one time as `at`.")
    # An interval that stays the same keeps its beat.
    if before and draft.every and draft.every == before.every:
        return before.model_copy(update={"zone": zone, "at": before.at if draft.at is None else draft.at})
    origin = int(now) * bool(draft.every)
    return Timing(zone=zone, cron=draft.cron or "", every=draft.every or 0, at=draft.at or "", origin=origin)


def _check(timing: Timing, now: float, shortest: int) -> None:
    if timing.is_skipped():
        raise Refusal(f"There is no {timing.at} in {timing.zone}: the clocks go forward then.")
    if timing.after(now) is None:
        raise Refusal(f"That time has passed. It is now {timing.shown(now)} in {timing.zone}.")
    if (gap := timing.shortest_gap(now)) and gap < shortest:
        raise Refusal(f"Its runs would be {span(gap)} apart, and the shortest that is allowed is {span(shortest)}.")
