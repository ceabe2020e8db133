"""A push that is interrupted or refused. `make test-repositories` runs these."""

from tests.core.systems.test_repositories import BRANCH, CLONE, FIX, bash, declare, play, propose
from tests.emulators.base import until


async def test_after_a_restart_half_way_the_truth_is_told_and_nothing_is_made_twice(company, forge, bubblewrap):
    bot, people, forge.hangs = declare(company, forge, forge="gitlab"), company.chat, True
    play(bot, CLONE, bash(FIX), propose(), propose())
    async with bot.serving(**bubblewrap, HARTLINE_DRAIN_SECONDS="0"):
        chat = await people.direct("Fix it.")
        await people.click(await bot.card(1), "Approve")
        await until(lambda: forge.opened)
    pushed = forge.branches
    async with bot.serving(**bubblewrap):
        await bot.says(chat, "may or may not have got the change")
        await people.click(await bot.card(2), "Approve")
        await bot.says(chat, "Its merge request https://forge.test/acme/my_api/-/merge_requests/1 is open")
    assert forge.branches == pushed
    assert [(each["target_branch"], each["description"]) for each in forge.opened] == [("main", "Why.\n\\/merge")]


async def test_a_patch_is_sent_on_request_and_for_a_refused_push_and_a_refused_request_is_told(
    company, forge, bubblewrap
):
    bot, people = declare(company, forge, forge="github"), company.chat
    forge.takes_pushes = forge.takes_requests = False
    play(bot, CLONE, bash(FIX), propose(as_patch=True, title="Asked"), propose(), propose())
    async with bot.serving(**bubblewrap):
        chat = await people.direct("Send a patch, and then push it.")
        await bot.says(chat, "✓ The repository api was not pushed to")
        await people.click(await bot.card(1), "Approve")
        assert "token and its rights" in (await bot.says(chat, "did not take the push")).text
        assert list(forge.branches) == ["main"]
        forge.takes_pushes = True
        await people.click(await bot.card(2), "Approve")
        assert BRANCH in (await bot.says(chat, "but its pull request was not opened (HTTP 403")).text
    asked, refused = (data for post in people.posts for data in post.files.values())
    assert (b"[PATCH] Asked" in asked, b"[PATCH] Fix it" in refused, b"+Our fixed API." in refused) == (True,) * 3
