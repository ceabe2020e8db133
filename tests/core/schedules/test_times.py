"""When schedules fire, with a clock that the test sets."""

import asyncio
import random
import time
from datetime import date, timedelta

import pytest

from core.schedules.draft import Refusal
from tests.core.schedules.office import at, local, open_office
from tests.sql import connection

HOUR = 3600
NEW_YORK = "America/New_York"


async def queued(home, database_url=""):
    async with connection(database_url, home) as sql:
        return sorted(row[0] for row in await sql.exec_driver_sql("SELECT sent_at FROM inbox"))


@pytest.mark.parametrize("first_day", ["2031-03-08", "2031-11-01"])
async def test_half_past_one_and_half_past_two_in_new_york_each_run_once_a_day_across_a_clock_change(office, first_day):
    office.now = start = at(first_day, NEW_YORK)
    numbers = [await office.add(cron=f"30 {hour} * * *", timezone=NEW_YORK) for hour in (1, 2)]
    days = [str(date.fromisoformat(first_day) + timedelta(count)) for count in range(3)]
    for day in days:
        for half_hours in range(1, 10):
            await office.fire(at(day, NEW_YORK) + half_hours * HOUR / 2)
            await office.finish(*numbers)
    assert office.now - start > 48 * HOUR
    assert await office.history(numbers[0], NEW_YORK) == [(f"{day} 01:30", 1, "done") for day in days]
    later = [f"{day} {'03:00' if day == '2031-03-09' else '02:30'}" for day in days]
    assert await office.history(numbers[1], NEW_YORK) == [(due, 1, "done") for due in later]


async def test_nine_in_berlin_is_the_same_instant_whatever_zone_the_host_is_in(office, monkeypatch):
    number = await office.add(cron="0 9 * * *", timezone="Europe/Berlin")
    try:
        for day, zone in [("2031-01-06", "Asia/Tokyo"), ("2031-01-07", "America/Los_Angeles")]:
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            before = await office.history(number)
            await office.fire(at(f"{day} 07:59:59"))
            assert await office.history(number) == before
            await office.fire(at(f"{day} 08:00"))
            await office.finish(number)
    finally:
        monkeypatch.undo()
        time.tzset()
    assert await office.history(number) == [("2031-01-06 08:00", 1, "done"), ("2031-01-07 08:00", 1, "done")]


@pytest.mark.parametrize("late", ["run", "skip", "2h"])
async def test_a_restart_from_a_minute_before_to_a_minute_after_runs_it_once(office, late):
    number = await office.add(cron="30 8 * * *", late=late)
    await office.fire(at("2031-01-06 08:29"))
    for _ in range(2):
        await office.fire(at("2031-01-06 08:31"))
        await office.finish(number)
    assert await office.history(number) == [("2031-01-06 08:30", 1, "done")]


@pytest.mark.parametrize(
    ("late", "back", "history"),
    [
        ("2h", "02:00", [("2031-01-06 08:30", 2, "missed")]),
        ("18h", "02:00", [("2031-01-06 08:30", 1, "missed"), ("2031-01-07 08:30", 1, None)]),
        ("run", "02:00", [("2031-01-06 08:30", 1, "missed"), ("2031-01-07 08:30", 1, None)]),
        ("skip", "08:32", [("2031-01-06 08:30", 3, "missed")]),
    ],
)
async def test_after_42_hours_down_the_late_policy_decides_and_each_miss_is_recorded(office, late, back, history):
    number = await office.add(cron="30 8 * * *", late=late)
    await office.fire(at("2031-01-06 08:00"))
    await office.fire(at(f"2031-01-08 {back}"))
    assert await office.history(number) == history
    assert "missed" in (told := (await office.order("history", number)).text)
    assert "Hartline was down." in told


async def test_an_interval_keeps_its_beat_however_late_each_run_starts_and_through_an_edit(office):
    number = await office.add(every="1h")
    for hour in (1, 2, 3):
        await office.fire(at(f"2031-01-06 0{hour}:17:43"))
        await office.finish(number)
        await office.order("edit", number, every="60m", goal=f"Report {hour}")
    assert [due for due, _, _ in await office.history(number)] == [f"2031-01-06 0{hour}:00" for hour in (1, 2, 3)]


async def test_an_edit_that_repeats_the_interval_keeps_the_time_that_it_counts_from(office):
    number = await office.add(every="1d", at="2031-01-07T09:00")
    assert "Next: Tue 7 Jan 2031 09:00" in (await office.order("edit", number, every="24h", goal="Other")).text


async def test_one_time_runs_once_and_ends(office):
    number = await office.add(at="2031-01-07T09:00", timezone="Asia/Kolkata")
    for day in ("07", "08"):
        await office.fire(at(f"2031-01-{day} 03:30"))
        await office.finish(number)
    assert await office.history(number) == [("2031-01-07 03:30", 1, "done")]
    assert "It has no more runs." in (await office.order("show", number)).text


async def test_times_that_pass_during_a_pause_are_not_made_up(office):
    number = await office.add(every="1d")
    await office.order("pause", number)
    await office.fire(at("2031-01-09 12:00"))
    await office.order("resume", number)
    await office.fire(at("2031-01-10 00:00"))
    assert await office.history(number) == [("2031-01-10 00:00", 1, None)]


async def test_more_misses_than_fit_one_step_are_all_counted(office):
    number = await office.add(every="1m")
    await office.fire(office.now + 2500 * 60)
    history = await office.history(number)
    assert sum(times for _, times, outcome in history if outcome == "missed") == 2499
    assert history[-1] == (local(office.now), 1, None)


async def test_replicas_queue_each_due_time_once(office, tmp_path, database_url):
    numbers = [await office.add(every="1h", goal=f"Report {count}") for count in range(4)]
    async with open_office(tmp_path, database_url) as second, open_office(tmp_path, database_url) as third:
        dues = [office.now + hours * HOUR for hours in range(1, 6)]
        for due in dues:
            await asyncio.gather(*(each.fire(due) for each in (office, second, third)))
            await office.finish(*numbers)
    assert await queued(tmp_path, database_url) == sorted(dues * 4)


YEAR = {
    NEW_YORK: ("02:30", "run"),
    "Europe/Berlin": ("02:30", "2h"),
    "America/Santiago": ("00:30", "skip"),
    "Australia/Lord_Howe": ("01:45", "run"),
    "Asia/Kathmandu": ("09:00", "12h"),
}
"""Santiago changes its clocks at midnight, and Lord Howe by half an hour."""


async def test_a_year_in_five_zones_with_random_downtime_gives_every_due_time_exactly_one_outcome(tmp_path):
    chance, end = random.Random(2031), at("2032-01-06")
    async with open_office(tmp_path, "") as office:
        start = office.now
        numbers = {
            zone: await office.add(cron=f"{clock[3:]} {clock[:2]} * * *", timezone=zone, late=late)
            for zone, (clock, late) in YEAR.items()
        }
        while office.now < end:
            async with office.database.read() as work:
                due = min(row.next_at for row in await work.schedules.everything())
            down = chance.choices([0, 45, HOUR, 10 * HOUR, 42 * HOUR, 200 * HOUR], [70, 8, 8, 7, 5, 2])[0]
            await office.fire(min(max(due, office.now) + down * chance.random(), end))
            # Now and then a run is still going when the server comes back.
            await office.finish(*(number for number in numbers.values() if chance.random() < 0.95))
        for _ in range(2):
            await office.finish(*numbers.values())
            await office.fire()
        histories = {zone: await office.firings(number) for zone, number in numbers.items()}

    for zone, (clock, late) in YEAR.items():
        days = [str(date(2031, 1, 5) + timedelta(count)) for count in range(368)]
        expected, covered = [day for day in days if start < at(f"{day} {clock}", zone) <= end], []
        for firing in histories[zone]:
            span = days[days.index(local(firing.due, zone)[:10]) : days.index(local(firing.until, zone)[:10]) + 1]
            assert firing.times == len(span)
            assert firing.outcome == "missed" or (firing.outcome, firing.times) == ("done", 1)
            covered += span
        assert len(expected) == 365
        assert covered == expected
        # Only on the day that the clocks jump over it may it be at another time.
        assert sum(local(firing.due, zone)[11:] != clock for firing in histories[zone]) <= 1
        assert {firing.outcome for firing in histories[zone]} == {"done", "missed"}, late
    done = [firing.due for history in histories.values() for firing in history if firing.outcome == "done"]
    assert await queued(tmp_path) == sorted(done)


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        ({"cron": "0 9 30 2 *"}, "impossible day-of-month"),
        ({"cron": "61 9 * * *"}, "impossible minute"),
        ({"cron": "*/90 * * * *"}, "a step of more than 60"),
        ({"cron": "0 9 */45 * *"}, "a step of more than 31"),
        ({"every": "3M"}, "minutes or months"),
        ({"cron": "0 9 * *"}, "has 4 fields"),
        ({"cron": "* * * * * *"}, "has 6 fields"),
        ({"cron": "0 9 * * *", "timezone": "Berlin"}, "Did you mean Europe/Berlin?"),
        ({"cron": "0 9 * * *", "timezone": "EST"}, "is not an IANA time zone. Name one like"),
        ({"cron": "0 9 * * *", "timezone": "../../etc/passwd"}, "is not an IANA time zone"),
        ({"every": "30s"}, "30 seconds apart, and the shortest that is allowed is 1 minute"),
        ({"every": "soon"}, "no length of time"),
        ({"every": "9999w"}, "longer than ten years"),
        ({"at": "2030-01-01T09:00"}, "That time has passed"),
        ({"at": "2031-03-09"}, "needs a time of day"),
        ({"at": "2031-03-09T02:30", "timezone": NEW_YORK}, "the clocks go forward"),
        ({"cron": "0 9 * * *", "every": "1h"}, "in one way"),
        ({}, "Say when"),
        ({"every": "1h", "late": "sometimes"}, "run, skip, or a deadline"),
        ({"every": "1h", "skill": "juggling"}, "no skill named “juggling”"),
        ({"every": "1h", "goal": " "}, "needs a goal"),
        ({"every": "1h", "goal": "x" * 4001}, "at most 4000 characters"),
    ],
)
async def test_what_cannot_be_kept_is_refused_with_the_reason(tmp_path, draft, reason):
    async with open_office(tmp_path, "") as office:
        with pytest.raises(Refusal) as refusal:
            await office.add(**draft)
        assert reason in str(refusal.value)
        assert (await office.order("list")).text == "There are no schedules."


async def test_the_confirmation_says_it_in_words_with_its_zone_and_the_next_three_times(office):
    office.now = at("2031-01-09 12:00")
    reply = await office.order("create", goal="Chart the sign-ups", cron="0 9 * * 1-5", timezone="europe/berlin")
    assert "When: At 09:00 on Monday through Friday, Europe/Berlin time" in reply.text
    assert "Next: Fri 10 Jan 2031 09:00; Mon 13 Jan 2031 09:00; Tue 14 Jan 2031 09:00" in reply.text
