"""The ends of a period, as people name them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from core.wording import one_line

FORMS = "a weekday, today, yesterday, an age such as 90m, 24h, 7d or 2w, 2031-03-09 or 2031-03-09T14:30"
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGE = re.compile(r"([0-9]{1,5}) ?(m|min|minute|h|hour|d|day|w|week)s?(?: ago)?")
_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_LATEST = 2**32


class BadTime(Exception):
    """The message says which forms there are."""


def moment(words: str, now: datetime, *, is_end: bool = False) -> float:
    """In the zone of `now`, unless it names an offset. As the end of a period, a day is included."""
    text = words.strip().casefold()
    if text == "now":
        return now.timestamp()
    if age := _AGE.fullmatch(text):
        return max(0, now.timestamp() - int(age[1]) * _SECONDS[age[2][0]])
    try:
        day = _day(text, now.date())
        at = datetime.combine(day + timedelta(is_end), time()) if day else datetime.fromisoformat(text.upper())
        return min(max(0, at.replace(tzinfo=at.tzinfo or now.tzinfo).timestamp()), _LATEST)
    except (ValueError, OverflowError):
        raise BadTime(f"“{one_line(words, 40)}” is not a time that I know. Give {FORMS}.") from None


def _day(text: str, today: date) -> date | None:
    if text in ("today", "yesterday"):
        return today - timedelta(text == "yesterday")
    for number, name in enumerate(_WEEKDAYS):
        if text in (name, name[:3]):
            return today - timedelta((today.weekday() - number) % 7)
    with suppress(ValueError):
        return date.fromisoformat(text)
    return None
