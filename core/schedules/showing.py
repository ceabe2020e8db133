"""Schedules and their history, in plain words."""

from collections.abc import Sequence
from itertools import islice

from core.schedules.orders import Reply
from core.schedules.terms import Damaged, Terms
from core.schedules.timing import Timing, span
from core.wording import one_line
from storage.records import FiringOutcome
from storage.schedules import Firing, ScheduleRow

MOST_LISTED = 30
MOST_BUTTONS = 10
OUTCOMES: dict[FiringOutcome | None, str] = {
    None: "running",
    "done": "done",
    "unmet": "goal not met",
    "asked": "stopped to ask for approval",
    "silent": "nothing to report",
    "unchanged": "skipped, since the check saw no change",
    "missed": "missed",
    "stopped": "stopped",
    "failed": "failed",
    "blocked": "failed",
}


def name_of(row: ScheduleRow) -> str:
    try:
        return Terms.of(row).name
    except Damaged:
        return "(damaged)"


def timing_of(row: ScheduleRow) -> Timing:
    """For showing times, even those of a schedule that is damaged."""
    try:
        return Terms.of(row).timing
    except Damaged:
        return Timing(zone="UTC")


def next_times(row: ScheduleRow, terms: Terms) -> list[float]:
    return list(islice(terms.timing.starting(row.next_at), 3))


def card(row: ScheduleRow, *, is_running: bool, whole: bool) -> str:
    """Unless it is `whole`, it fits in one message on every platform."""
    try:
        terms = Terms.of(row)
    except Damaged as damage:
        return f"Schedule {row.id}: {damage}"
    standing = {"active": "", "paused": f"Paused. {row.reason}", "ended": "It has no more runs.", "deleted": "Deleted."}
    facts = {
        "When": (terms.timing.words, 200),
        "Next": ("; ".join(map(terms.timing.shown, next_times(row, terms))), 100),
        "State": (standing[row.state] + " It is running now." * is_running, 200),
        "Posts in": (row.place, 60),
        "Goal": (terms.goal if terms.goal != terms.name else "", 300),
        "Files": (", ".join(file.name for file in terms.files), 100),
        "Skill": (terms.skill, 64),
        "Must meet": (
            "; ".join([*[f"{terms.min_charts} or more charts"] * bool(terms.min_charts), *terms.criteria]),
            150,
        ),
        "Runs only on new output of": (terms.check, 80),
        "If late": (if_late(terms.deadline), 60),
        "Owner": (terms.owner_name + ", in config.yaml" * bool(row.name), 60),
    }
    lines = [f"{label}: {one_line(text, 5000 if whole else most)}" for label, (text, most) in facts.items() if text]
    return "\n".join([f"Schedule {row.id}: {terms.name}", *lines])


def buttons(row: ScheduleRow) -> tuple[tuple[str, str], ...]:
    switch = {"active": [("Pause", "pause")], "paused": [("Resume", "resume")]}.get(row.state, [])
    changing = [] if row.name else [("Edit", "edit"), ("Delete", "doubt")]
    offered = [*switch, ("Run now", "run"), ("History", "history"), *changing]
    return () if row.state == "deleted" else tuple((label, f"{verb}{row.id}") for label, verb in offered)


def if_late(deadline: int | None) -> str:
    return (
        "runs once" if deadline is None else f"runs within {span(deadline)}, or not at all" if deadline else "skipped"
    )


def listing(rows: Sequence[ScheduleRow], *, whole: bool) -> Reply:
    if not rows:
        return Reply("There are no schedules." if whole else "There are no schedules here.")
    shown = rows if whole else sorted(rows, key=lambda row: row.state == "ended")[:MOST_LISTED]
    more = [f"And {len(rows) - len(shown)} more."] * (len(rows) > len(shown))
    offered = tuple((one_line(f"{row.id}: {name_of(row)}", 40), f"show{row.id}") for row in shown[:MOST_BUTTONS])
    return Reply(details="\n\n".join([*map(_entry, shown), *more]), buttons=offered)


def _entry(row: ScheduleRow) -> str:
    try:
        terms = Terms.of(row)
    except Damaged as damage:
        return f"Schedule {row.id}: {damage}"
    state = f"Next: {terms.timing.shown(row.next_at)}" if row.next_at else row.state.capitalize()
    return f"Schedule {row.id}: {terms.name}\n{one_line(terms.timing.words, 150)}. {state}. Posts in {row.place}."


def history(row: ScheduleRow, firings: Sequence[Firing], *, whole: bool) -> str:
    if not firings:
        return f"Schedule {row.id} has not been due yet."
    timing = timing_of(row)
    lines = [f"Schedule {row.id}, newest first, in {timing.zone} time:"]
    for firing in firings:
        when = timing.shown(firing.due) + f" to {timing.shown(firing.until)}" * (firing.times > 1)
        what = OUTCOMES[firing.outcome] + f" {firing.times} times" * (firing.times > 1)
        asked = f", asked for by {one_line(firing.asked_by, 40)}" * bool(firing.asked_by)
        run = f" (run {firing.run_id})" * bool(firing.run_id and whole)
        lines.append(f"{when}{asked}: {what}{run}. {one_line(firing.detail, 200)}".strip())
    return "\n".join(lines)
