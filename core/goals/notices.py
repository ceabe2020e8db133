"""What the agent and the people are told of a check. All of it is in our words."""

from collections.abc import Sequence

from core.cards import Check
from core.goals.results import Result
from core.markdown import literal
from core.wording import clip, one_line

MOST_LISTED = 15
UNCHECKED = "⚠️ **The goal is not met.** Any files that come with this have not passed its check."
_LATER = "A later version of a file is sent only if you pass it to present_files."


def for_repair(results: Sequence[Result], rounds_left: int, *, may_have_changed: bool) -> str:
    lines = ["Nothing was sent, because the work does not pass the goal's check. Still needed:"]
    for result in results:
        lines.append(f"- {result.check.name}: {result.check.detail}")
        lines += [f"  {line}" for line in clip(result.advice, 3000).splitlines()]
    lines.append(
        "Mend that, and then give your whole answer again, without a word about this check. If something cannot be "
        f"done, say so in the answer. Make nothing up in order to pass. Checks left: {rounds_left}."
    )
    if may_have_changed:
        lines.append("If the requester has changed or called off the work, call set_goal with what they want now.")
    return "\n".join(lines)


def for_record(checks: Sequence[Check]) -> str:
    """What later runs of the thread see."""
    if not (open_ := [check.line for check in checks if check.state != "met"]):
        return f"The work passed the goal's check, and was sent. {_LATER}"
    told = f"The work was sent as it stood. {_LATER} The people were told of these, so this is no request:"
    return "\n".join([told, *open_])


def for_people(checks: Sequence[Check], dropped: Sequence[str] = ()) -> str:
    """Markdown. It is empty if all is well."""
    lists = {
        "⚠️ **The goal is not met.** This is my best effort, and it still lacks:": _lines(checks, "unmet"),
        "⚠️ **Unverified.** I could not confirm:": _lines(checks, "unverified"),
        "As asked, the goal no longer includes:": [one_line(each, 200) for each in dropped],
    }
    return "\n\n".join(_listed(title, lines) for title, lines in lists.items() if lines)


def _lines(checks: Sequence[Check], state: str) -> list[str]:
    return [f"{one_line(check.name, 150)}: {one_line(check.detail, 600)}" for check in checks if check.state == state]


def _listed(title: str, lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - MOST_LISTED} more"] * (len(lines) > MOST_LISTED)
    return "\n".join([title, "", *(f"- {literal(line)}" for line in (*lines[:MOST_LISTED], *more))])
