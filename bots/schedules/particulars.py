"""What the commands and the API share: the files that a schedule is given, and schedules and firings as JSON."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from core.schedules import showing
from core.schedules.belongings import FILE_BYTES, check_count, too_large
from core.schedules.draft import Refusal
from core.schedules.terms import Damaged, Given, Terms
from storage.blobs import Blobs, TooLarge
from storage.records import Json
from storage.schedules import Firing, ScheduleRow


def kept(files: Sequence[tuple[str, Path]], blobs: Blobs) -> tuple[Given, ...]:
    """Copies of those paths, under those names. It blocks."""
    check_count(len(files))
    copies = []
    for name, path in files:
        try:
            if path.stat().st_size > FILE_BYTES:
                raise TooLarge
            with path.open("rb") as file:
                copies.append(Given(name=name, digest=blobs.put(file, FILE_BYTES).digest))
        except TooLarge:
            raise too_large(name, FILE_BYTES) from None
        except OSError as error:
            raise Refusal(f"{name} cannot be kept: {error.strerror}.") from None
    return tuple(copies)


def about(row: ScheduleRow) -> Json:
    channel = f"{row.address.platform}:{row.address.channel}" if row.address.channel else None
    known: Json = {"id": row.id, "name": row.name, "owner": row.owner, "channel": channel, "state": row.state}
    try:
        terms = Terms.of(row)
    except Damaged as damage:
        return known | {"reason": str(damage)}
    timing = terms.timing
    return known | {
        "reason": row.reason,
        "title": terms.name,
        **terms.model_dump(include={"goal", "skill", "criteria", "min_charts", "check"}),
        "files": [file.name for file in terms.files],
        "when": timing.words,
        "cron": timing.cron or None,
        "every_seconds": timing.every or None,
        "at": timing.at or None,
        "timezone": timing.zone,
        "deadline_seconds": terms.deadline,
        "next": [_time(due, timing.zone) for due in showing.next_times(row, terms)],
    }


def about_firing(firing: Firing, zone: str) -> Json:
    return {
        "due": _time(firing.due, zone),
        "until": _time(firing.until, zone),
        "times": firing.times,
        "outcome": firing.outcome or "running",
        "detail": firing.detail,
        "asked_by": firing.asked_by or None,
        "run": firing.run_id,
    }


def _time(moment: float, zone: str) -> str:
    return datetime.fromtimestamp(moment, ZoneInfo(zone)).isoformat(timespec="seconds")
