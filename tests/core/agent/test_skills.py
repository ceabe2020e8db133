"""Skills, through the whole server."""

import shutil

import pytest

from bots import terminal
from bots.home import make_home
from bots.settings import load
from tests.bots.settings.switching import set_skill_enabled
from tests.core.agent.scripts import sent, system
from tests.core.bot import Bot
from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.sandbox.backends import BACKENDS, backend_env
from tests.skills.samples import add, write

BODY = "Round every total to the nearest seven."


@pytest.fixture
def own(tmp_path):
    return tmp_path / "skills"


@pytest.fixture(autouse=True)
def report(own):
    files = {"references/rates.md": "The rate is 19%.", "scripts/total": "#!/bin/sh\necho $((6 * 7))"}
    return add(own, "weekly-report", "Builds the weekly sales figures.", BODY, files)


async def results_of(bot, *calls, chat=None):
    """What the model is given for these calls, in a new thread or in `chat`."""
    bot.model.script = in_turn(*calls, "Done.")
    before = len(bot.model.requests)
    await (bot.chat.follow_up(chat, "go") if chat else bot.chat.mention("go"))
    await until(lambda: len(bot.model.requests) > before + len(calls))
    await bot.settled()
    return bot.model.requests[-1].results


async def test_the_prompt_has_names_and_descriptions_and_the_rest_is_read_on_demand(bot):
    paths = ("weekly-report/SKILL.md", "custom/weekly-report/references/rates.md", "weekly-report", "weekly/SKILL.md")
    body, rates, folder, missing = await results_of(bot, *(call("read_file", path=f"/mnt/skills/{p}") for p in paths))
    first = bot.model.requests[0]
    assert all(words in system(first) for words in ("weekly-report", "weekly sales figures", "skill-creator"))
    assert (BODY in sent(first), "19%" in sent(first), BODY in body, "19%" in rates) == (False, False, True, True)
    assert "SKILL.md, references/, scripts/" in folder
    assert "Nearest: weekly-report" in missing


async def test_the_agent_cannot_change_a_skill(bot, report):
    path = "/mnt/skills/weekly-report/SKILL.md"
    changes = call("write_file", path=path, content="x"), call("str_replace", path=path, old_str="seven", new_str="x")
    *_, after = await results_of(bot, *changes, call("read_file", path=path))
    assert BODY in after
    assert BODY in (report / "SKILL.md").read_text()


async def test_a_hundred_skills_keep_the_prompt_bounded_and_are_found_by_search(stopped_bot, own):
    add(own, "zoo-feeding", "Plans the meals of giraffes.", "Acacia first.")
    sizes = []
    async with stopped_bot.serving(HARTLINE_MODEL_CONTEXT_TOKENS="8000") as bot:
        await bot.ask("hello")
        few = len(system(bot.model.requests[0]))
        for count in (100, 300):
            for number in range(count):
                add(own, f"ledger-{number}", f"Reconciles ledger {number} against the bank's statement. " * 5)
            [found] = await results_of(bot, call("tool_search", query="meals for a giraffe"))
            assert "/mnt/skills/zoo-feeding/SKILL.md" in found
            assert "tool_search" in bot.model.requests[-1].tools
            sizes.append(len(system(bot.model.requests[-1])))
    assert max(sizes) < few + 2000


async def test_a_name_at_the_start_forces_that_skill(any_bot):
    chat, bot = any_bot.chat, any_bot
    typed = [(chat.mention, "/weekly-report for May"), (chat.direct, "!Weekly_Report for May")]
    typed += [(chat.mention, "/weekly for May"), (chat.mention, "see /weekly-report for May")]
    for write_to_it, words in typed:
        await bot.answer(await write_to_it(words))
    assert [BODY in sent(request) for request in bot.model.requests] == [True, True, False, False]
    assert all("for May" in sent(request) for request in bot.model.requests)


async def test_a_platforms_own_command_forces_it_too(any_bot):
    chat = any_bot.chat
    any_bot.model.script = lambda request: "Forced." if BODY in sent(request) else "Hello."
    match chat.platform:
        case "slack":
            await any_bot.answer(direct := await chat.direct("hello"))
            await chat.command(direct, "weekly-report", "for May")
        case "discord":
            await chat.ask("/weekly-report for May")
        case "telegram":
            chat.say(chat.group(), f"/weekly-report{chat.handle} for May")
    [answer] = await until(lambda: [post for post in chat.posts if post.text == "Forced."])
    assert "/weekly-report for May" in sent(any_bot.model.requests[-1])
    assert not answer.private


async def test_the_terminal_forces_it_too(model, tmp_path, capsys):
    model.script = lambda request: "Forced." if BODY in sent(request) else "Hello."
    make_home(config := load({"HARTLINE_HOME": str(tmp_path), "HARTLINE_SANDBOX": "none"} | model.env, tmp_path))
    assert await terminal.ask(config, "/weekly-report for May", [], tmp_path / "out", as_json=True) == 0
    assert '"answer": "Forced."' in capsys.readouterr().out


async def test_the_command_lists_them_and_names_a_malformed_one(any_bot, own, tmp_path):
    write(own, {"half-done/SKILL.md": "---\nname: half-done\n---\n"})
    add(own, "loud", "Tells @everyone <!channel> at https://example.com/a")
    direct = await any_bot.chat.direct("!skills")
    listing = await any_bot.answer(direct)
    assert all(words in listing for words in ("weekly-report", "weekly sales", "half-done", "has no description"))
    assert str(tmp_path) not in listing
    await any_bot.chat.command(direct, "skills", "sales")
    matches = await any_bot.answer(direct, 2)
    assert ("weekly-report" in matches, "loud" in matches) == (True, False)
    assert not any(post.pings or post.previews for post in any_bot.chat.posts)
    assert not any_bot.model.requests


async def test_a_malformed_one_is_kept_from_the_model_and_the_rest_work(bot, own):
    write(own, {"half-done/SKILL.md": "---\nname: [half-done\ndescription: Nothing yet.\n---\n"})
    await bot.ask("/weekly-report now")
    assert (BODY in sent(bot.model.requests[0]), "Nothing yet" in sent(bot.model.requests[0])) == (True, False)


@pytest.mark.parametrize("backend", BACKENDS)
async def test_a_running_sandbox_runs_scripts_and_follows_every_change(telegram, model, tmp_path, own, report, backend):
    async with Bot(telegram, model, tmp_path).serving(**backend_env(backend)) as bot:
        chat = await bot.chat.direct("hello")
        await bot.answer(chat)

        async def run(command):
            [result] = await results_of(bot, call("bash", command=command), chat=chat)
            return result

        script = "/mnt/skills/public/weekly-report/scripts/total"
        assert "42" in await run(f"echo same sandbox > /tmp/mark; {script}")
        assert "cannot touch" in await run(f"touch {script}")

        write(report, {"scripts/total": "#!/bin/sh\necho $((6 * 9))"})
        add(own, "chart", "Draws a chart.", "Use blue.")
        assert (await run(f"{script}; tail -n 1 /mnt/skills/chart/SKILL.md")).split()[:3] == ["54", "Use", "blue."]
        assert "Draws a chart." in system(model.requests[-1])

        set_skill_enabled(tmp_path, "weekly-report", False)
        shutil.rmtree(own / "chart")
        left = await run("cat /tmp/mark; find -L /mnt/skills")
        assert all(words in left for words in ("same sandbox", "skill-creator/SKILL.md"))
        assert not any(name in left + system(model.requests[-1]) for name in ("weekly-report", "Draws a", "/chart/"))
