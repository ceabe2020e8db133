"""The manual's recipes. Those for an alert and a fix are followed in test_incident.py and test_repositories.py."""

import hmac
import json
import re

import pytest

from bots.settings import load
from tests.core.systems.recipes import PAGE, recipe
from tests.core.systems.shop import PASSWORD
from tests.core.systems.test_databases import TOTALS, only_postgresql, query
from tests.core.systems.test_webhooks import under
from tests.emulators.model import call, in_turn
from tests.outcomes import shown
from tests.platforms import only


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
        headline = await shown(bot.chat, "The north leads.")
        await bot.settled()
    posts, results = bot.chat.posts_under(headline), bot.model.requests[-1].results
    assert await bot.sql("SELECT outcome FROM firings") == [("done",)]
    assert next(post.files["sales.png"] for post in posts if post.files).startswith(b"\x89PNG")
    assert any(TOTALS in post.text for post in posts)
    assert "cannot execute UPDATE in a read-only transaction" in results[0]
    assert (PASSWORD in str(results), "SHOP_URL" in str(results)) == (False, False)
    assert await shop.sql("SELECT count(*) FROM orders WHERE amount = 0") == [(0,)]


def citing(words):
    """Answers with the link above those words, in what it has read."""
    return lambda request: "See " + re.findall(r"https://\S+", request.results[0].partition(words)[0])[-1]


@only("slack", "discord")
async def test_a_weekly_digest_reads_its_channel_and_links_to_a_message(any_company):
    bot, people = follow(any_company, "A weekly digest"), any_company.chat
    bot.model.script = in_turn(call("read_channel", since="8d"), citing("We ship on Monday"))
    async with bot.serving():
        await people.mention("!help We ship on Monday", channel=bot.channel)
        await shown(bot.chat, "I am Hartline")
        await bot.settled()
        bot.go_to((await bot.until_sql("SELECT next_at FROM schedules"))[0][0])
        assert bot.channel in (await shown(bot.chat, "See https://")).text
    assert "# Write a digest" in bot.model.requests[0].texts[-1]


@only("slack")
async def test_a_post_mortem_is_written_from_the_whole_thread(any_company):
    bot, path = any_company, "/mnt/user-data/outputs/post-mortem.md"
    bot.model.script = in_turn(
        call("read_channel", thread=True),
        lambda request: call("write_file", path=path, content=citing("The disk is full")(request)),
        call("present_files", filepaths=[path]),
        "Here it is.",
    )
    async with bot.serving():
        chat = await bot.chat.alert("Checkout is down", "The disk is full")
        await bot.chat.follow_up(chat, "!post-mortem", mention=True)
        _, sent = await bot.answers(chat, 2)
    assert chat.thread.replace(".", "") in sent.files["post-mortem.md"].decode()
    assert "# Write a post-mortem" in bot.model.requests[0].texts[-1]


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
    assert under(bot, await shown(bot.chat, "🔥 acme/shop: CI on main")) == ["✅ Resolved: acme/shop: CI on main"]
    assert len(bot.chat.posts) == 2
