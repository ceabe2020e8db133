"""Reading the team's databases, and never more than reading."""

import asyncio
import json
import socket

import pytest

from bots.problem import Problem
from bots.settings import load
from storage.outside_orders import Order, ask
from tests.core.systems.shop import PASSWORD
from tests.emulators.model import call, in_turn

only_postgresql = pytest.mark.parametrize("shop", ["postgresql"], indirect=True)
only_sqlite = pytest.mark.parametrize("shop", ["sqlite"], indirect=True)
TOTALS = "SELECT region, sum(amount) AS total FROM orders GROUP BY region ORDER BY region"


def declare(bot, shop, more="", **options):
    entry = {"url": "$SHOP_URL", "description": "Orders.", "channels": "*"} | options
    bot.env["SHOP_URL"] = shop.url
    return bot.set_up(f"databases:\n  shop: {json.dumps(entry)}\n{more}")


def query(sql, **more):
    return call("query_database", database="shop", sql=sql, **more)


async def test_the_agent_reads_the_notes_and_the_schema_and_its_answer_comes_with_the_sql(company, shop):
    bot = declare(company, shop, tables={"orders": "One row a sale."}, metrics={"revenue": "sum(amount)"})
    rows = query("SELECT note, amount FROM orders WHERE note LIKE '%s%' ORDER BY id", save_as="notes.csv")
    bot.model.script = in_turn(call("describe_database", database="shop"), rows, "Done.")
    async with bot.serving():
        chat = await bot.chat.direct("what sold?")
        shown = await bot.says(chat, "The SQL behind this")
    schema, result = bot.model.requests[-1].results
    assert "- revenue: sum(amount)" in schema
    assert "region TEXT NOT NULL" in schema
    assert "FOREIGN KEY (region) REFERENCES regions (name)" in schema
    (saved,) = bot.home.rglob("notes.csv")
    assert saved.read_text() == 'note,amount\n"100% ""fine"", thanks",120.5\nsüß,75\n'
    assert result == f"2 rows, saved in /mnt/user-data/workspace/notes.csv\n{saved.read_text().strip()}"
    assert "-- shop: 2 rows\nSELECT note, amount FROM orders WHERE note LIKE '%s%'" in shown.text
    assert "shop (Orders.)" in (everything := json.dumps([each.body for each in bot.model.requests]))
    assert PASSWORD not in everything
    assert shop.url not in everything
    assert await bot.sql("SELECT is_private FROM threads") == [(True,)]
    assert "notes.csv" in (await bot.audit("--action", "ran"))[-1]["detail"]["arguments"]


@only_sqlite
async def test_a_sub_agents_cut_off_result_is_flagged_to_it_and_to_the_people_and_long_sql_is_a_file(company, shop):
    sql = f"SELECT * FROM orders -- {'why ' * 400}"

    def script(request):
        if "Your task" in request.texts[0]:
            return in_turn(query(sql), lambda request: request.results[0])(request)
        return in_turn(call("task", description="Count", prompt="Count them."), "There are 2 orders.")(request)

    declare(company, shop, max_rows=2).model.script = script
    async with company.serving() as bot:
        chat = await bot.chat.direct("how many?")
        await bot.says(chat, "A result from shop was cut off at 2 rows")
        await bot.settled()
    assert "CUT OFF" in bot.model.requests[2].results[0]
    (files,) = [post.files for post in bot.chat.posts if post.files]
    assert files["queries.sql"].decode() == f"-- shop: 2 rows, CUT OFF\n{sql.strip()}\n"


@only_sqlite
async def test_a_database_is_unknown_to_other_roles_and_in_other_channels(company, shop):
    people, company.model.script = company.chat, in_turn(query(TOTALS), lambda request: request.results[0])
    channel, _ = people.spare_channel()
    more = f"  other: {{url: '{shop.url}', channels: '*'}}\nroles: {{guest: {{tools: '*'}}}}"
    declare(company, shop, more, channels=f"telegram:{channel}").env["TELEGRAM_GUESTS"] = people.stranger
    async with company.serving() as bot:
        assert "north,150.5" in await bot.ask("totals", channel=channel)
        assert "No database named 'shop'" in await bot.ask("totals")
        assert "no tool named 'query_database'" in await bot.ask("totals", channel=channel, user=people.stranger)


async def test_no_statement_changes_anything_though_the_account_may_write(shop, tmp_path):
    attempts = ["DELETE FROM orders", "DELETE FROM orders RETURNING id", "SELECT 1; DELETE FROM orders"]
    if shop.owner_url:
        attempts += [
            "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
            "COMMIT; BEGIN READ WRITE; DELETE FROM orders; COMMIT",
            "SELECT set_config('transaction_read_only', 'off', true)",
        ]
    else:
        attempts += [f"VACUUM INTO '{tmp_path}/copy.db'", f"ATTACH '{tmp_path}/new.db' AS other"]
    reports = [report for report, _ in await asyncio.gather(*(ask(Order(shop.url, 20, 9, sql)) for sql in attempts))]
    assert all(report.error and not report.cause for report in reports), reports
    assert "read-only transaction" in reports[1].error or "readonly database" in reports[1].error
    assert (await shop.sql("SELECT count(*) FROM orders"), list(tmp_path.iterdir())) == ([(3,)], [])


async def test_a_slow_query_ends_at_the_limit_and_an_endless_one_at_the_cap(shop):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"
    (slow, _), (capped, rows) = await asyncio.gather(
        ask(Order(shop.url, 0.3, 9, endless.format("count(*)"))), ask(Order(shop.url, 20, 3, endless.format("i")))
    )
    assert "statement timeout" in slow.error or "within its limit of 0.3 s" in slow.error
    assert (capped.is_cut, rows) == (True, b"i\n1\n2\n3\n")


@only_postgresql
async def test_a_superuser_is_refused_and_a_failure_to_connect_shows_the_model_no_detail(shop):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        away = f"postgresql://someone:pw@127.0.0.1:{unused.getsockname()[1]}/shop"
        urls = shop.owner_url, away, "nosuchwarehouse://host/shop"
        (powerful, _), (down, _), (unknown, _) = await asyncio.gather(*(ask(Order(url, 9, 9, TOTALS)) for url in urls))
    assert "superuser" in powerful.error
    assert ("127.0.0.1" in down.error, "127.0.0.1" in down.cause) == (False, True)
    assert "driver is not installed" in unknown.error


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("{url: 'postgresql://u:p@h/d'}", "channels`, in .* is missing"),
        ("{url: 'mysql+pymysql://u:hidden@h/d', channels: '*'}", "add `read_only_account: true`"),
        ("{url: 'host=h password=hidden', channels: '*'}", "should be like postgresql://"),
        ("{url: 'sqlite:///$HARTLINE_HOME/hartline.db', channels: '*'}", "Hartline's own database"),
        ("{url: 'postgresql://reader:hidden@own/hartline', channels: '*'}", "Hartline's own database"),
    ],
)
def test_a_declaration_that_is_not_safe_is_an_error_that_shows_no_password(tmp_path, entry, words):
    (tmp_path / "config.yaml").write_text(f"databases:\n  shop: {entry}\n")
    with pytest.raises(Problem, match=words) as raised:
        load({"HARTLINE_HOME": str(tmp_path), "HARTLINE_DATABASE_URL": "postgresql://me@own/hartline"}, tmp_path)
    assert "hidden" not in str(raised.value)
