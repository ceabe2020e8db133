"""The audit log, and `hartline audit`."""

import csv
import io
import json
from contextlib import nullcontext

import pytest

from bots.policy import Action, trail
from core.policy.retention import Pruner
from core.settings import RetentionSettings
from storage.audit import AuditAction
from storage.database import open_database
from tests.core.schedules.office import at
from tests.emulators.model import call
from tests.transactions import watched


@pytest.fixture
def transactions():
    """The statements of each transaction that was committed."""
    committed = []

    def keep(statements):
        committed.append([sql for sql, _ in statements])
        return nullcontext()

    with watched(keep):
        yield committed


async def test_each_act_is_committed_together_with_its_entry(company, shop, transactions):
    people = company.chat
    company.set_up(admin=people.user, shop=shop.entry)
    company.model.script = lambda request: "Done." if request.results else call("shop_echo", text="a")
    async with company.serving() as bot:
        await bot.tell(f"!access revoke {people.colleague}")
        await bot.tell("hello", user=people.stranger)
        await bot.add()
        chat = await people.mention("order")
        await people.click(await bot.card(), "Always allow here")
        await bot.says(chat, "Done.")
    acts = ("inbox", "grants", "pairings", "schedules", "approvals", "allowances")
    for act in (*(f"INSERT INTO {table} " for table in acts), "UPDATE approvals "):
        theirs = [each for each in map("\n".join, transactions) if act in each]
        assert theirs, act
        assert all("INSERT INTO audit " in each for each in theirs), act
    told = [(each["action"], each["subject"]) for each in await bot.audit() if each["actor"]]
    assert [each for each in told if each[0] != "asked"] == [
        ("commanded", "!access"),
        ("granted", bot.principal(people.colleague)),
        ("refused", "a message"),
        ("commanded", "!schedule"),
        ("changed", "schedule 1"),
        ("proposed", "shop_echo"),
        ("approved", "shop_echo"),
        ("ran", "shop_echo"),
    ]


async def test_a_change_of_settings_is_noted_live_or_at_the_next_start_without_its_secret(company):
    changes = "SELECT count(*) FROM audit WHERE subject IN ('setting max_turns', 'setting model_api_key')"
    async with company.set_up("max_turns: 7").serving() as bot:
        await bot.until_sql(f"{changes} HAVING count(*) = 2")
        bot.set_up("max_turns: 80")
        await bot.until_sql(f"{changes} HAVING count(*) = 3")
    async with company.set_up("").serving(HARTLINE_MODEL_API_KEY="sk-another-key-1") as bot:
        await bot.until_sql(f"{changes} HAVING count(*) = 5")
    turns = [each["detail"] for each in await bot.audit("max_turns")]
    assert turns == [{"new": "7"}, {"old": "7", "new": "80"}, {"old": "80"}]
    assert len(await bot.audit("TELEGRAM_ALLOW")) == 1
    assert "sk-" not in str(await bot.sql("SELECT * FROM audit") + await bot.sql("SELECT * FROM notes"))


async def test_it_is_searched_and_exported_whole_and_text_stays_text(stored_company, monkeypatch):
    bot, now = stored_company.set_up("timezone: Europe/Berlin"), at("2031-01-06 23:30", "Europe/Berlin")
    monkeypatch.setattr(trail, "PAGE", 2)
    async with open_database(bot.database_url, bot.home, lambda: now) as database:
        for number in range(5):
            async with database.write() as work:
                subject = "=cmd()\x1b[2J" if number == 4 else "bash"
                await work.audit.add(
                    f"slack:U{number % 2}", "ran", subject, "slack:C1", number + 1, note=f"Grüße {number}0%"
                )
            now += 86400

    async def runs(*arguments):
        return [each["run"] for each in await bot.audit(*arguments)]

    assert await runs("--actor", "slack:U1") == [2, 4]
    assert await runs("BASH", "Grüße", "20%") == [3]
    assert await runs("_") == await runs("--action", "refused") == await runs("--channel", "slack:C2") == []
    assert await runs("--since", "2031-01-07", "--until", "2031-01-08") == [2, 3]
    assert (await runs("--run", 5), await runs("-n", 2)) == ([5], [4, 5])
    lines = (await bot.operate("audit", "--export", "jsonl")).out.splitlines()
    assert [json.loads(line)["at"] for line in lines][::4] == ["2031-01-06T23:30:00+01:00", "2031-01-10T23:30:00+01:00"]
    rows = list(csv.DictReader(io.StringIO((await bot.operate("audit", "--export", "csv")).out)))
    assert (len(rows), rows[-1]["subject"][:4]) == (5, "'=cm")
    assert "\x1b" not in (await bot.operate("audit")).out


async def test_what_it_quotes_goes_with_the_transcripts_unless_people_were_asked_about_it(stored_company):
    bot = stored_company
    async with open_database(bot.database_url, bot.home, bot.clock) as database:
        async with database.write() as work:
            await work.audit.add("slack:U1", "ran", "bash", arguments='{"approval": 1}', role="member")
            await work.audit.add("slack:U1", "ran", "shop_echo", arguments="nails", approval=1)
            await work.audit.add("slack:U1", "commanded", "!new", words="on quokkas")
        bot.ahead = 2 * 86400
        assert await Pruner(database, bot.home, lambda: RetentionSettings(keep_transcripts_days=1)).prune() == {
            "quotes": 2
        }
    details = [each["detail"] for each in await bot.audit("--actor", "slack:U1")]
    assert details == [{"role": "member"}, {"arguments": "nails", "approval": 1}, {}]


def test_the_command_offers_every_action():
    assert {each.value for each in Action} == set(AuditAction.__args__)
