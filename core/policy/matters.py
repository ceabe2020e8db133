"""What a request for approval is about, as it is stored."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from core.gateway import said
from core.policy import cards
from core.policy.settings import Approver
from core.tools.effects import Proposed
from storage.approvals import Approval
from storage.database import Work
from storage.records import Amount, Json, Run
from storage.spending import Account


@dataclass(frozen=True)
class Raise:
    account: Account
    limit: Amount
    is_copied: bool
    """The admins have been sent its card."""
    approver: Approver = "admin"
    kind: Literal["budget"] = "budget"

    @property
    def is_a_runs(self) -> bool:
        return not self.account.period


@dataclass(frozen=True)
class Reach:
    """A host that a thread's sandbox was refused. No work waits for the decision."""

    host: str
    thread_id: str
    approver: Approver = "admin"
    kind: Literal["host"] = "host"


Wanted = Proposed | Raise | Reach


@dataclass(frozen=True)
class Matter:
    wanted: Annotated[Wanted, Field(discriminator="kind")]
    involved: tuple[str, ...]
    """The principals of all who have had a part in the request, also in the runs that led up to this one."""
    has_goal: bool
    schedule_id: int | None

    @property
    def details(self) -> Json:
        return asdict(self)


_MATTER = TypeAdapter(Matter)


def matter_of(approval: Approval) -> Matter:
    return _MATTER.validate_python(approval.details)


def particulars(wanted: Wanted) -> tuple[Literal["call", "budget", "host"], Json]:
    """Its kind as the operator's tools name it, and exactly what would be allowed."""
    match wanted:
        case Raise():
            return "budget", asdict(wanted.limit)
        case Reach():
            return "host", {"host": wanted.host}
        case _:
            return "call", wanted.arguments


def exhibit_of(wanted: Wanted) -> str | None:
    return cards.visibly(wanted.exhibit) if isinstance(wanted, Proposed) and wanted.exhibit else None


async def schedule_of(work: Work, run: Run) -> int | None:
    """The schedule whose work this is. A run that goes on with that work after a decision is still the schedule's."""
    if run.is_scheduled:
        firing = await work.firings.in_conversation(run.conversation_id)
        return firing.schedule_id if firing else None
    for row in await work.inbox.requests_of(run.id):
        approval = await work.approvals.get(number) if (number := said.load(row).approval) else None
        if approval and (schedule_id := matter_of(approval).schedule_id):
            return schedule_id
    return None
