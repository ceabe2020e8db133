from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from core.history.periods import BadTime, moment

NOW = datetime(2031, 4, 1, 0, 30, tzinfo=ZoneInfo("Europe/Berlin"))
"""A Tuesday, two days after the clocks went forward. In UTC it is still Monday."""


@pytest.mark.parametrize(
    ("words", "is_end", "expected"),
    [
        ("Monday", False, "2031-03-31T00:00+02:00"),
        ("tue", False, "2031-04-01T00:00+02:00"),
        ("wednesday", False, "2031-03-26T00:00+01:00"),
        ("yesterday", True, "2031-04-01T00:00+02:00"),
        ("2031-03-30", True, "2031-03-31T00:00+02:00"),
        ("2031-03-09T14:30", True, "2031-03-09T14:30+01:00"),
        ("2031-03-09T14:30Z", False, "2031-03-09T14:30+00:00"),
        ("24h", False, "2031-03-31T00:30+02:00"),
        ("90 minutes ago", False, "2031-03-31T23:00+02:00"),
        ("99999w", False, "1970-01-01T00:00+00:00"),
    ],
)
def test_a_time_is_read_in_the_persons_zone(words, is_end, expected):
    assert moment(words, NOW, is_end=is_end) == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize("words", ["soon", "2031-02-30", "9999-12-31", "-3d"])
def test_what_is_no_time_is_refused_with_the_forms(words):
    with pytest.raises(BadTime, match="Give a weekday"):
        moment(words, NOW, is_end=True)
