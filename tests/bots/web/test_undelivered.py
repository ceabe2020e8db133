"""Messages that did not arrive, and what an admin can do about them."""

import asyncio

from bots.database import open_storage
from core.gateway import attempt
from core.policy import telling
from storage.undelivered import LONG_WAIT_SECONDS
from tests.bots.web.site import Site
from tests.outcomes import answers
from tests.platforms import new_emulator


async def stuck(site):
    return (await site.ok("GET /api/undelivered"))["items"]


async def test_a_refused_post_arrives_once_after_two_clicks_and_one_that_waits_can_be_dismissed(any_site):
    site, people = any_site, any_site.chat
    async with site.serving():
        people.inject("post", "forbidden")
        await site.says(chat := await people.mention("hello"), "I could not send")
        (row,) = await stuck(site)
        assert (row["state"], row["text"], row["run"]) == ("failed", "You said: hello", 1)
        assert (row["channel"], row["may_have_arrived"]) == (f"slack:{chat.channel}", False)
        assert row["error"] in answers(people, chat)[0].text

        clicks = await asyncio.gather(*(site.api.post(f"/api/undelivered/{row['id']}/retry") for _ in range(2)))
        assert sorted(click.status_code for click in clicks) in ([202, 404], [202, 409])
        await site.settled()
        assert [post.text for post in answers(people, chat)[1:]] == ["You said: hello"]
        assert not await stuck(site)

        people.inject("post", "rate_limit", seconds=3600)
        await people.follow_up(chat, "again", mention=True)
        await site.until_sql("SELECT 1 FROM outbox WHERE state = 'pending' AND failures > 0")
        assert not await stuck(site)
        await site.sql(f"UPDATE outbox SET created_at = created_at - {LONG_WAIT_SECONDS}")
        (row,) = await stuck(site)
        assert (row["state"], row["next_attempt_at"] > row["created_at"]) == ("waiting", True)
        await site.ok(f"DELETE /api/undelivered/{row['id']}")
        await site.settled()
        assert (await stuck(site), (await site.refused(f"POST /api/undelivered/{row['id']}/retry"))[0]) == ([], 404)
        log = (await site.ok("GET /api/audit", q="undelivered"))["items"]
        assert [entry["detail"]["order"] for entry in log] == ["dismiss", "retry"]


async def test_a_retry_says_that_it_may_be_a_repeat_where_the_platform_cannot_tell(model, tmp_path, monkeypatch):
    monkeypatch.setitem(attempt.MAX_DOUBTS, "text", 1)
    async with new_emulator("telegram") as telegram, Site(telegram, model, tmp_path).serving() as site:
        telegram.inject("post", "drop", times=2)
        await site.says(chat := await telegram.direct("hello"), "I could not confirm the delivery")
        (row,) = await stuck(site)
        assert row["may_have_arrived"]
        await site.ok(f"POST /api/undelivered/{row['id']}/retry")
        await site.settled()
    first, marked, _, retried = (post.text for post in answers(telegram, chat))
    assert retried == marked != first


async def test_a_private_link_is_never_shown_and_what_went_elsewhere_is_not_sent_again(site):
    people = site.chat
    async with site.serving():
        chat = await site.open_thread()
        link, own = await site.link(), people.direct_chat().channel
        async with open_storage(site.config) as database:
            people.inject("post", "forbidden")
            async with database.write() as work:
                run, person = await work.traces.run(1), f"slack:{people.user}"
                thread = run.conversation_id
                await telling.confide(work, person, f"Open <{link}>", otherwise="Ask again", to=(thread, ""))
            await site.says(chat, "Ask again")
            people.inject("post", "forbidden")
            async with database.write() as work:
                direct = await work.conversations.add(run.address._replace(channel=own, thread=""))
                await work.outbox.add(direct.id, telling.plainly(f"Paused {link}"), "", fallback_id=thread)
            await site.says(chat, "Paused")

        warning, private = rows = await stuck(site)
        assert link[-20:] not in str(rows)
        assert (private["to_person"], private["run"], "[link hidden]" in private["text"]) == (True, None, True)
        for row, why in ((warning, "would double it"), (private, "told to ask again")):
            assert why in row["cannot_retry"]
            assert await site.refused(f"POST /api/undelivered/{row['id']}/retry") == (409, row["cannot_retry"])
