"""The manual's recipes. The first is followed in tests/bots/test_incident.py."""

import hmac
import json
import re

import pytest

from bots.settings import load
from tests.core.systems.recipes import PAGE, recipe
from tests.core.systems.shop import PASSWORD
from tests.core.systems.test_databases import TOTALS, only_postgresql, query
from tests.core.systems.test_webhooks import posted, under
from tests.emulators.model import call, in_turn


def follow(bot, title):
    bot.channel, _ = bot.chat.spare_channel()
    return bot.set_up(*recipe(title, f"{bot.chat.platform}:{bot.channel}"))


@pytest.mark.parametrize("page", ["runbooks", "databases", "webhooks"])
def test_the_examples_of_the_manual_load_without_a_warning(page, tmp_path):
    for example in re.findall(r"```yaml\n(.*?)```", PAGE.with_stem(page).read_text(), re.DOTALL):
        (tmp_path / "config.yaml").write_text(example)
        variables = dict.fromkeys(re.findall(r"\$(\w+)", example), "postgresql://reader@host/db")
        config = load({"HARTLINE_HOME": str(tmp_path), **variables}, tmp_path)
        assert (bool(getattr(config.settings, page)), config.warnings) == (True, [])


@only_postgresql
async def test_a_daily_schedule_posts_a_chart_from_the_database_and_its_write_is_refused(company, shop, bubblewrap):
    draw = (
        'python -c "from skills.kit import plots; from skills.kit.tables import load; '
        "plots.bar(load('totals.csv'), x='region', y='total', title='Sales by region', path='sales.png')\"; env"
    )
    follow(company, "A daily chart").model.script = in_turn(
        query("UPDATE orders SET amount = 0 RETURNING id"),
        query(TOTALS, save_as="totals.csv"),
        call("bash", command=draw),
        call("present_files", filepaths=["/mnt/user-data/outputs/sales.png"]),
        "The north leads.",
    )
    async with company.serving(SHOP_URL=shop.url, **bubblewrap) as bot:
        bot.go_to((await bot.until_sql("SELECT next_at FROM schedules"))[0][0])
        headline = await posted(bot, "The north leads.", 120)
        await bot.settled()
    posts, results = bot.chat.posts_under(headline), bot.model.requests[-1].results
    assert await bot.sql("SELECT outcome FROM firings") == [("done",)]
    assert next(post.files["sales.png"] for post in posts if post.files).startswith(b"\x89PNG")
    assert any(TOTALS in post.text for post in posts)
    assert "cannot execute UPDATE in a read-only transaction" in results[0]
    assert (PASSWORD in str(results), "SHOP_URL" in str(results)) == (False, False)
    assert await shop.sql("SELECT count(*) FROM orders WHERE amount = 0") == [(0,)]


async def test_anyone_on_call_can_look_at_a_disk(company):
    async with follow(company, "Let anyone on call look").serving() as bot:
        await bot.says(await bot.chat.direct("!run disk /"), "Mounted on")
    assert not bot.model.requests


async def test_a_broken_build_opens_a_thread_and_the_next_success_is_posted_there(office):
    async with follow(office, "Hear when a build breaks").serving(BUILDS_SECRET=office.SECRET) as bot:
        for number, conclusion in enumerate(["success", "failure", "success", "success"]):
            run = {"id": number, "name": "CI", "head_branch": "main", "conclusion": conclusion}
            body = json.dumps({"repository": {"full_name": "acme/shop"}, "workflow_run": run}).encode()
            signature = f"sha256={hmac.digest(bot.SECRET.encode(), body, 'sha256').hex()}"
            headers = {"X-GitHub-Event": "workflow_run", "X-Hub-Signature-256": signature}
            (await bot.api.post("/webhooks/builds", content=body, headers=headers)).raise_for_status()
        await bot.settled()
    assert under(bot, await posted(bot, "🔥 acme/shop: CI on main")) == ["✅ Resolved: acme/shop: CI on main"]
    assert len(bot.chat.posts) == 2
