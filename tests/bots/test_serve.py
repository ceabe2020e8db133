"""The installed command, on each platform's emulator."""

import signal

import pytest

from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.emulators.base import until
from tests.emulators.model import Reply, call, in_turn
from tests.outcomes import answers
from tests.sandbox.backends import BACKENDS, backend_env


@pytest.mark.cold
async def test_one_server_does_the_main_job_wherever_it_is_asked(hartline, emulators, model, bubblewrap):
    model.script = chart_the_total
    hartline.env |= bubblewrap
    server = await hartline.serve(*emulators.values())
    goal, files = "Total the amounts and chart them", {"Q1 sales.csv": SALES}
    discord, telegram = emulators["discord"], emulators["telegram"]
    asked = [(each, await ask(goal, files=files)) for each in emulators.values() for ask in (each.mention, each.direct)]
    asked.append((telegram, await telegram.in_topic(goal, files=files)))
    asked.append((discord, await discord.chat_of(await discord.ask(goal, files=files))))

    await until(lambda: all(any(post.files for post in each.posts_in(chat)) for each, chat in asked), timeout=120)
    assert await server.end(signal.SIGTERM) == 0

    for emulator, chat in asked:
        text, file = answers(emulator, chat)
        assert text.text == f"The total is {TOTAL}."
        assert file.files["chart.png"].startswith(b"\x89PNG")
    assert sum(bool(post.files) for emulator in emulators.values() for post in emulator.posts) == len(asked)
    assert len(model.requests) == 3 * len(asked)
    assert not [value for name, value in hartline.env.items() if name.endswith("_BOT_TOKEN") and value in server.log]


async def test_platforms_that_are_down_or_misconfigured_do_not_stop_the_other(hartline, emulators, closed_port):
    slack, discord, telegram = emulators.values()
    hartline.env |= slack.env | {"SLACK_API_URL": f"http://127.0.0.1:{closed_port}/api/"}
    hartline.env |= discord.env | {"DISCORD_BOT_TOKEN": "not.the.token"}
    server = await hartline.serve(telegram)
    await server.logs("Discord is off")
    await server.logs("platform=slack")
    chat = await telegram.mention("still there?")
    [answer] = await until(lambda: answers(telegram, chat))
    assert answer.text == "You said: still there?"
    assert "DISCORD_BOT_TOKEN" in server.log
    assert not slack.posts

    second = await hartline.run("serve")
    assert second.process.returncode == 1
    assert "Another Hartline server is using" in second.log


async def test_a_server_with_no_working_platform_says_why_and_exits(hartline, emulators):
    hartline.env |= emulators["telegram"].env | {"TELEGRAM_BOT_TOKEN": "123:wrong-token"}
    server = await hartline.run()
    assert server.process.returncode == 1
    assert "TELEGRAM_BOT_TOKEN" in server.log
    assert "wrong-token" not in server.log


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.cold
async def test_the_agent_can_get_nothing_of_the_host_or_of_another_thread(hartline, emulators, model, backend):
    telegram = emulators["telegram"]
    hartline.env |= backend_env(backend)
    (host_file := hartline.folder / "private.txt").write_text("host-canary")
    await hartline.serve(telegram)
    neighbour = await telegram.mention("keep this", files={"plans.txt": b"neighbour-canary"})
    await until(lambda: answers(telegram, neighbour))
    [plans] = hartline.home.glob("threads/*/uploads/plans.txt")

    commands = [
        "env; cat /proc/[0-9]*/environ | tr '\\0' '\\n'",
        f"cat {host_file} {plans}; head -c 15 {hartline.home}/hartline.db; grep -r canary /mnt /tmp",
        f"exec 3<>/dev/tcp/127.0.0.1/{model.url.rpartition(':')[2]} && echo reached-the-host",
        f"cd ../outputs; ln -s {host_file} link.txt; ln -s {hartline.folder} folder; echo mine > mine.txt",
    ]
    paths = [f"/mnt/user-data/outputs/{name}" for name in ("link.txt", "folder/private.txt", "mine.txt")]
    calls = [call("bash", command=command) for command in commands]
    calls += [call("read_file", path=paths[0]), call("present_files", filepaths=paths)]
    model.script = in_turn(Reply(calls=tuple(each.calls[0] for each in calls)), *["Tried"] * len(calls))
    chat = await telegram.mention("look around")
    await until(lambda: len(answers(telegram, chat)) >= 3, timeout=60)

    seen = "\n".join(model.requests[-1].results)
    secrets = [hartline.env[name] for name in ("TELEGRAM_BOT_TOKEN", "HARTLINE_MODEL_API_KEY")]
    assert "PATH=" in seen
    assert not [each for each in (*secrets, "-canary", "SQLite format", "reached-the-host") if each in seen]
    assert [post.files for post in answers(telegram, chat)] == [{}, {"mine.txt": b"mine\n"}, {}]
    assert all(name in answers(telegram, chat)[-1].text for name in ("link.txt", "private.txt"))
