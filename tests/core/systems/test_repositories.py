"""Repositories, from a chat: a real git server, a real sandbox, and emulators of the forges."""

import base64
import json
import re

from tests.core.systems.recipes import recipe
from tests.emulators.base import until
from tests.emulators.forge import TOKEN
from tests.emulators.model import call, in_turn

CLONE = call("clone_repository", name="api")
FIX = "cd api; echo 'Our fixed API.' > README; git commit -qam wip"
BRANCH = "hartline/fix"


def declare(bot, host, more="", **options):
    entry = {"url": f"{host.url}/acme/api.git", "token": "$GIT_TOKEN", "username": "bot", "channels": "*"}
    bot.env["GIT_TOKEN"] = TOKEN
    return bot.set_up(f"repositories:\n  api: {json.dumps(entry | options)}\n{more}")


def bash(command):
    return call("bash", command=command)


def propose(**options):
    return call(
        "propose_change", **{"name": "api", "branch": "fix", "title": "Fix it", "body": "Why.\n/merge"} | options
    )


def play(bot, *replies):
    """After those the model has nothing useful to say, so what people learn is not from it."""
    left = iter(replies)
    bot.model.script = lambda _: next(left, "Done.")


def results(bot):
    return [each["content"] for each in bot.model.requests[-1].messages if each["role"] == "tool"]


def shown(bot, card):
    return "\n".join([card.text, *(data.decode() for post in bot.chat.posts for data in post.files.values())])


async def test_a_fix_is_pushed_only_after_approval_and_exactly_as_it_was_shown(company, forge, bubblewrap):
    (channel, _), people, before = company.chat.spare_channel(), company.chat, forge.branches
    (settings,) = recipe("Fix a bug", f"telegram:{channel}")
    here = f"url: {forge.url}/acme/api.git\n    username: bot\n    forge: github"
    bot = company.set_up(settings.replace("url: https://github.com/acme/api.git", here))
    tries = "git push origin HEAD:refs/heads/own; curl -s http://api.git.service/HEAD; env; cat .git/config"
    play(bot, CLONE, bash(f"{FIX}; {tries}"), propose())
    bot.env["GITHUB_TOKEN"] = TOKEN
    async with bot.serving(**bubblewrap):
        chat = await people.mention("Fix the README.", channel=channel)
        card = await bot.card()
        assert "-Our API.\n+Our fixed API." in card.text
        assert "who had no part" in await people.click(card, "Approve")
        await bot.settled()
        assert forge.branches == before
        assert not [each for each in forge.requests if "receive-pack" in each.path_qs or "HEAD" in each.path]
        await people.click(card, "Approve", user=people.colleague)
        await bot.says(chat, "Its pull request https://forge.test/acme/my_api/pull/1 is open")
    assert forge.branches == before | {BRANCH: re.search(r"Commit (\w{40})", card.text)[1]}
    assert forge.git("show", f"{BRANCH}:README") == "Our fixed API."
    assert forge.git("log", "--format=%an: %s", f"main..{BRANCH}") == "Hartline: Fix it"
    assert forge.opened == [{"head": BRANCH, "base": "main", "title": "Fix it", "body": "Why.\n/merge"}]
    assert "a sandbox can only fetch it" in results(bot)[1]
    everything = [json.dumps([each.body for each in bot.model.requests]).encode(), str(people.posts).encode()]
    everything += [path.read_bytes() for path in bot.home.rglob("*") if path.is_file()]
    for form in (TOKEN.encode(), base64.b64encode(f"bot:{TOKEN}".encode())):
        assert not [each for each in everything if form in each]
    story = [(each["action"], each["subject"]) for each in await bot.audit()]
    assert {("connected", "api.git.service"), ("refused", "api.git.service")} < set(story)
    assert story[-3:] == [("approved", "propose_change"), ("ran", "propose_change"), ("ended", "repository api")]


async def test_what_is_committed_after_the_card_needs_a_new_approval_which_points_out_ci(company, forge, bubblewrap):
    bot, people = declare(company, forge, "approvals:\n  all: {tools: '*', verdict: allow}"), company.chat
    workflow = (
        "cd api; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/x.yml; git add .; git commit -qm x"
    )
    play(bot, CLONE, bash(FIX), propose(), bash(workflow))
    async with bot.serving(**bubblewrap):
        chat = await people.direct("Fix it.")
        first = await bot.card(1)
        await people.direct("Add a workflow.")
        await bot.says(chat, "Done.")
        await people.click(first, "Approve")
        second = await bot.card(2)
        assert ("CI files" in first.text, "It changes CI files" in second.text) == (False, True)
        assert list(forge.branches) == ["main"]
        forge.garbles_pushes = True
        await people.click(second, "Approve")
        await bot.says(chat, f"✓ The repository api has the new branch {BRANCH}")
    assert (forge.branches[BRANCH] in shown(bot, second), forge.opened) == (True, [])


async def test_each_mistake_is_named_before_anyone_is_asked_and_a_refresh_loses_no_work(company, forge, bubblewrap):
    other = f"  {{}}: {{{{url: {forge.url}/acme/api.git, token: wrong-123456, channels: '*', roles: {{}}}}}}\n".format
    bot = declare(company, forge, other("locked", "member") + other("hidden", "admin"))
    forge.git("branch", "hartline/taken")

    def after_a_colleagues_commit(_):
        forge.git("update-ref", "HEAD", forge.git("commit-tree", "-p", "main", "-m", "Second", "main^{tree}"))
        return CLONE

    steps = [
        (call("clone_repository", name="locked"), "The server wants a valid token"),
        (call("clone_repository", name="hidden"), "There are: api, locked."),
        (bash("curl -s http://hidden.git.service/info/refs?service=git-upload-pack"), "no such service"),
        (propose(), "Call clone_repository first"),
        (CLONE, "First"),
        (propose(), "There is nothing to propose"),
        (bash("echo mine > api/notes"), ""),
        (after_a_colleagues_commit, "Second"),
        (propose(), "not committed. Commit it, remove it, or list it in .git/info/exclude: ?? notes"),
        (bash("cd api; git add .; git commit -qm notes"), ""),
        (propose(branch="taken"), "The branch hartline/taken exists already"),
        (propose(branch="../main"), "it should be a branch's name"),
    ]
    bot.model.script = in_turn(*(step for step, _ in steps), "Done.")
    async with bot.serving(**bubblewrap):
        await bot.says(await bot.chat.direct("Go."), "Done.")
        assert await bot.sql("SELECT id FROM approvals") == []
    for result, (_, words) in zip(results(bot), steps, strict=True):
        assert words in result


async def test_git_does_not_run_in_the_sandbox_where_bash_needs_approval(company, forge, bubblewrap):
    play(bot := declare(company, forge, "approvals:\n  shell: {tools: bash, verdict: ask}"), CLONE)
    async with bot.serving(**bubblewrap):
        await bot.says(await bot.chat.direct("Go."), "Done.")
    assert ("only where bash is allowed" in results(bot)[0], forge.requests) == (True, [])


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
