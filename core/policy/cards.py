"""How a request for a decision reads."""

import json
from dataclasses import dataclass

from core.adapter import Adapter
from core.gateway.parts import Stored, document
from core.markdown import fenced, literal
from core.policy.access import UNTRUSTED, Standing
from core.policy.budgets import Cap, shown
from core.policy.settings import Approver
from core.tools.effects import Exhibit, Proposed
from core.wording import duration, one_line
from sandbox.egress.hosts import PRESETS
from storage.blobs import Blobs
from storage.records import Amount, Json

APPROVE, DENY, ALWAYS = "approve", "deny", "always"
FOR_A_CALL = (("Approve", APPROVE), ("Deny", DENY), ("Always allow here", ALWAYS))
FOR_A_HOST = (("Allow in this thread", APPROVE), ("Deny", DENY), ("Always allow here", ALWAYS))
FOR_A_BUDGET = (("Raise and continue", APPROVE),)
ARGUMENTS_FILE = "arguments.json"
_DECIDERS: dict[Approver, str] = {
    "requester": "the member who asked or an admin",
    "other": "a member or an admin who had no part in the request",
    "admin": "an admin",
    "other_admin": "an admin who had no part in the request",
}
_ROOM = "word " * 180
"""For the words around the arguments, and the decision that is added later."""


@dataclass(frozen=True)
class Arguments:
    markdown: str
    files: list[Stored]


def deciders(approver: Approver, role: Standing) -> str:
    return "a member or an admin" if approver == "requester" and role in UNTRUSTED else _DECIDERS[approver]


def exactly(arguments: Json) -> str:
    """As JSON in which nothing can hide, reorder the text or end its block."""
    text = json.dumps(arguments, ensure_ascii=False, indent=2)
    return "".join(c if c == "\n" or (c.isprintable() and c != "`") else _escaped(c) for c in text)


def _escaped(character: str) -> str:
    return "\\u0060" if character == "`" else json.dumps(character)[1:-1]


def visibly(exhibit: Exhibit) -> str:
    """Likewise, with its own lines."""
    return "".join(c if c in "\n\t" or c.isprintable() else _escaped(c) for c in exhibit.text)


def arguments_of(adapter: Adapter, blobs: Blobs, proposed: Proposed) -> Arguments:
    """They and the exhibit are each whole on the card, or else whole in a file before it. This blocks."""
    shown = [("The arguments are", ARGUMENTS_FILE, exactly(proposed.arguments))]
    shown += [("What it would do is", proposed.exhibit.name, visibly(proposed.exhibit))] if proposed.exhibit else []
    blocks, files = list[str](), list[Stored]()
    for what, name, text in shown:
        if len(adapter.render("\n\n".join([_ROOM, *blocks, fenced(text)]))) == 1:
            blocks.append(fenced(text))
        else:
            blocks.append(f"{what} too long for this card. **Read {name}, above, before you decide.**")
            files.append(document(blobs, name, text.encode()))
    return Arguments("\n\n".join(blocks), files)


def for_call(number: int, proposed: Proposed, arguments: Arguments, name: str, deciders: str, seconds: float) -> str:
    why = f"It is for {one_line(name, 40)}, and needs approval because {proposed.reason}."
    more = f" “Always allow here” covers {proposed.subject}." * (proposed.subject != proposed.tool)
    how = f"Who decides: {deciders}.{more} It expires in {_lasting(seconds)}."
    title = f"🔐 **Approval {number}: may I call {literal(proposed.tool)}?**"
    return "\n\n".join([f"{title}\n{literal(why)}", arguments.markdown, literal(how)])


def for_host(number: int, host: str, name: str, seconds: float) -> str:
    """The host is in a block, where no platform makes a link of it or fetches a preview."""
    words = (
        f"The sandbox was refused it while working for {one_line(name, 40)}. A host that is allowed can be sent "
        f"anything in this thread. Who decides: an admin. It expires in {_lasting(seconds)}."
    )
    what, hosts = "this registry" if host in PRESETS else "this host", "\n".join(PRESETS.get(host, [host]))
    return f"🌐 **Approval {number}: may the sandbox connect to {what}?**\n\n```\n{hosts}\n```\n\n{literal(words)}"


def for_budget(number: int, cap: Cap, limit: Amount, name: str) -> str:
    offer = "let it go on, and spend up to {} more" if cap.kind == "run" else "raise it to {}"
    words = f"The work for {one_line(name, 40)} has stopped at {cap.name}. An admin can {offer.format(shown(limit))}."
    return f"💸 **Approval {number}: go on?**\n{literal(words)}"


def _lasting(seconds: float) -> str:
    return f"{seconds / 3600:.3g} hours" if seconds >= 7200 else duration(seconds)
