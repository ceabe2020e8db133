"""`hartline approvals`. The operator decides as an admin."""

import json

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.policy.office import at_the_database, carry_out, table, when
from core.policy import cards, deciding
from core.policy.matters import exhibit_of, matter_of, particulars
from core.schedules.draft import Refusal
from storage.approvals import Approval
from storage.database import Database, Work
from storage.records import Json


def decide(number: int, choice: str) -> None:
    async def order(work: Work, setup: Setup) -> str:
        access = await setup.access_in(work)
        line = await deciding.decide(work, access, number, choice, (OPERATOR,), "the operator")
        approval = await work.approvals.get(number)
        is_typed = approval is not None and approval.people[0][0] == OPERATOR and not approval.address.thread
        return line + " To go on, give the same `hartline ask` or `hartline chat` again." * is_typed

    carry_out(order)


def forget(number: int) -> None:
    async def order(work: Work, setup: Setup) -> str:
        if not (gone := await deciding.take_back(work, number, OPERATOR)):
            raise Refusal(f"There is no allowance {number}. `hartline approvals` lists them.")
        return f"{gone.subject} asks again in {gone.place}."

    carry_out(order)


def show(*, as_json: bool) -> None:
    found = at_the_database(_read)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    sections = [
        f"Approval {each['id']}: {'raise ' * (each['kind'] == 'budget')}{each['subject']}\n"
        f"For {each['requester']} in {each['channel']}, run {each['run']}, until {each['expires_at']}\n"
        f"{cards.exactly(each['arguments'])}\n{each['exhibit'] or ''}".rstrip()
        for each in found["requests"]
    ] or ["No request is open."]
    if rows := [(str(each["id"]), each["channel"], each["subject"], each["by"]) for each in found["allowances"]]:
        sections.append(f"Always allowed:\n{table([('NUMBER', 'CHANNEL', 'WHAT', 'BY'), *rows], '><<<')}")
    print("\n\n".join(sections))


async def _read(database: Database, setup: Setup) -> Json:
    async with database.read() as work:
        pending = [each for each in await work.approvals.pending() if each.expires_at > work.now]
        allowances = await work.allowances.everything()
    return {
        "requests": [_described(each, setup) for each in pending],
        "allowances": [
            {"id": each.id, "channel": each.place, "subject": each.subject, "by": each.granted_by}
            for each in allowances
        ],
    }


def _described(approval: Approval, setup: Setup) -> Json:
    kind, arguments = particulars(wanted := matter_of(approval).wanted)
    return {
        "id": approval.id,
        "kind": kind,
        "subject": approval.subject,
        "arguments": arguments,
        "exhibit": exhibit_of(wanted),
        "approver": wanted.approver,
        "requester": approval.people[0][0],
        "channel": approval.address.place,
        "run": approval.run_id,
        "expires_at": when(approval.expires_at, setup),
    }
