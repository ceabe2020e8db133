"""When a schedule is due. Every answer follows from the terms alone, never from when the question is asked."""

import difflib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import islice, pairwise
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict

from core.wording import one_line

LONGEST_SECONDS = 3660 * 86_400
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_SPAN = re.compile(r"([0-9]{1,10}) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?")
_LONGEST_STEPS = (60, 24, 31, 12, 7)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


class Timing(BaseModel):
    """A cron expression, an interval, or one time. An interval counts from `at`, or else from `origin`."""

    model_config = ConfigDict(frozen=True)

    zone: str
    cron: str = ""
    every: int = 0
    at: str = ""
    origin: int = 0

    def after(self, moment: float) -> float | None:
        if self.cron:
            times = CronSim(self.cron, datetime.fromtimestamp(moment, ZoneInfo(self.zone)))
            # In the hour that the clocks repeat, cronsim first offers that hour's times once more.
            return next((time.timestamp() for time in times if time.timestamp() > moment), None)
        start = self._instant().timestamp() if self.at else self.origin + self.every
        if start > moment:
            return start
        return start + ((moment - start) // self.every + 1) * self.every if self.every else None

    def starting(self, due: float | None) -> Iterator[float]:
        """That due time, and all that follow it."""
        while due is not None:
            yield due
            due = self.after(due)

    def shortest_gap(self, now: float) -> float | None:
        """As the clock on the wall has it, since a change of clocks can bring two times together once."""
        plain = self.model_copy(update={"zone": "UTC"}) if self.cron else self
        return min((b - a for a, b in pairwise(islice(plain.starting(plain.after(now)), 200))), default=None)

    def is_skipped(self) -> bool:
        """Whether `at` is in the hour that the clocks jump over."""
        return bool(self.at) and (at := self._instant()) != at.astimezone(UTC).astimezone(at.tzinfo)

    @property
    def words(self) -> str:
        if self.cron:
            return f"{CronSim(self.cron, datetime(2000, 1, 1)).explain()}, {self.zone} time"
        if self.every:
            unit = next((unit for unit, length in _UNITS.items() if length == self.every), None)
            return f"Every {unit or span(self.every)}, {self.zone} time"
        return f"Once, on {self.shown(self._instant().timestamp())}, {self.zone} time"

    def shown(self, moment: float) -> str:
        local = datetime.fromtimestamp(moment, ZoneInfo(self.zone))
        return f"{local:%a} {local.day} {local:%b %Y %H:%M}"

    def _instant(self) -> datetime:
        written = datetime.fromisoformat(self.at)
        return written if written.tzinfo else written.replace(tzinfo=ZoneInfo(self.zone))


def span(seconds: float) -> str:
    """Such as "1 hour 30 minutes"."""
    said, left = [], round(seconds)
    for unit, length in _UNITS.items():
        count, left = divmod(left, length)
        said += [f"{count} {unit}{'s' * (count != 1)}"] * bool(count)
    return " ".join(said)


def read_span(text: str) -> int:
    """Seconds, from a number of them or from words such as 15m or 1 hour 30 minutes. Like those below, it raises
    ValueError with a reason for people.
    """
    if re.fullmatch(r"[0-9]+ ?M", text.strip()):
        raise ValueError(f"“{one_line(text, 40)}” could be minutes or months. Write m for minutes; months need cron")
    words = one_line(text).lower()
    words += "s" * words.isdecimal()
    if not words or _SPAN.sub("", words):
        raise ValueError(f"“{one_line(text, 40)}” is no length of time. Write one like 15m, 2h or 1d")
    lengths = {unit[0]: length for unit, length in _UNITS.items()}
    if (seconds := sum(int(count) * lengths[unit[0]] for count, unit in _SPAN.findall(words))) > LONGEST_SECONDS:
        raise ValueError("that is longer than ten years")
    return seconds


def read_cron(text: str) -> str:
    cron = _NICKNAMES.get(text.strip().lower(), " ".join(text.split()))
    shown = f"“{one_line(text, 60)}”"
    if (count := len(cron.split())) != 5:
        raise ValueError(f"{shown} has {count} fields. It needs 5: minute, hour, day of month, month, day of week")
    try:
        comes = next(CronSim(cron, datetime(2000, 1, 1)), None)
    except CronSimError as error:
        raise ValueError(f"{shown} has an impossible {str(error).removeprefix('Bad ')}") from None
    # cronsim would run */90 each hour, and call that every 90th minute.
    for field, most in zip(cron.split(), _LONGEST_STEPS, strict=True):
        if any(int(step) > most for step in re.findall(r"/([0-9]+)", field)):
            raise ValueError(f"{shown} has a step of more than {most}, which cron cannot keep. Use an interval")
    if not comes:
        raise ValueError(f"{shown} names a day that never comes")
    return cron


def read_time(text: str) -> str:
    try:
        written = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"“{one_line(text, 40)}” is no date and time. Write one like 2031-03-09T14:30") from None
    if ":" not in text or not 2000 <= written.year < 2200:
        raise ValueError(f"“{one_line(text, 40)}” needs a time of day and a year that is near, like 2031-03-09T14:30")
    return written.replace(microsecond=0).isoformat()


def read_zone(text: str) -> str:
    """Names such as EST are refused, since some of them never change to summer time."""
    zones, wanted = _zones(), one_line(text, 60).replace(" ", "_").lower()
    if wanted in zones:
        return zones[wanted]
    by_city = {key.rpartition("/")[2]: name for key, name in sorted(zones.items()) if not key.startswith("etc/")}
    city = wanted.rpartition("/")[2]
    # An abbreviation is near to much that it does not mean: EST to Brazil/West.
    near = difflib.get_close_matches(city, by_city, 1, 0.8 if len(city) > 4 else 1)
    advice = f"Did you mean {by_city[near[0]]}" if near else "Name one like Europe/Berlin, America/New_York or UTC"
    raise ValueError(f"“{one_line(text, 60)}” is not an IANA time zone. {advice}{'?' * bool(near)}")


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() if "/" in name or name == "UTC"}
