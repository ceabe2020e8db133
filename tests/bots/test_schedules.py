"""Schedules through the command, as an operator runs it."""

import asyncio
import json
import time
from datetime import UTC, datetime

from tests.bots.jobs import SALES, TOTAL, chart_the_total
from tests.emulators.base import Chat, until
from tests.emulators.model import call, in_turn
from tests.sql import connection


async def test_one_made_in_each_chat_survives_a_kill_posts_its_chart_once_and_answers_a_reply(
    hartline, emulators, model, bubblewrap
):
    def script(request):
        if request.said[-1] == "how large is the chart?":
            size = call("bash", command="wc -c < /mnt/user-data/outputs/chart.png", description="Measuring")
            return in_turn(size, lambda request: f"It has {request.results[0].strip()} bytes.")(request)
        if "schedules" in request.findable:
            return in_turn(call("schedule", action="create", goal="Chart the total", cron="0 9 * * *"), "Set.")(request)
        return chart_the_total(request)

    model.script, hartline.env = script, hartline.env | bubblewrap
    server = await hartline.serve(*emulators.values())
    chats = {
        each: await each.mention("daily at 9, chart this", files={"sales.csv": SALES}) for each in emulators.values()
    }
    await until(lambda: all(any(post.text == "Set." for post in each.posts) for each in chats))
    await server.kill()
    async with connection("", hartline.home) as sql:
        await sql.exec_driver_sql(f"UPDATE schedules SET next_at = {int(time.time()) - 5}")
    server = await hartline.serve(*chats)

    async def follow(emulator, chat):
        (headline,) = await until(lambda: [post for post in emulator.posts if TOTAL in post.text], timeout=90)
        assert headline.chat == Chat(chat.channel)
        (file,) = await until(lambda: emulator.posts_under(headline))
        chart = file.files["chart.png"]
        assert chart.startswith(b"\x89PNG")
        await emulator.answer_post(headline, "how large is the chart?")
        await until(lambda: f"It has {len(chart)} bytes." in [post.text for post in emulator.posts_under(headline)])

    await asyncio.gather(*(follow(*pair) for pair in chats.items()))
    await server.end(15)
    for emulator in chats:
        assert (
            sum(TOTAL in post.text for post in emulator.posts) == sum(bool(post.files) for post in emulator.posts) == 1
        )


async def test_a_running_server_does_what_the_command_adds_with_its_copy_of_the_file(hartline, emulators, model):
    slack = emulators["slack"]
    (file := hartline.folder / "sales.csv").write_bytes(SALES)
    model.script = in_turn(call("read_file", path="/mnt/user-data/uploads/sales.csv"), lambda asked: asked.results[0])
    await hartline.serve(slack)
    await hartline.run(
        "schedules", "add", "Show it", "--every=1d", "-f", file, f"--channel=slack:{slack.spare_channel()[0]}"
    )
    file.unlink()
    assert "is running now" in (await hartline.run("schedules", "run", "1")).out
    await until(lambda: any("1200.50" in post.text for post in slack.posts))


def test_the_command_makes_edits_pauses_resumes_and_deletes(command, tmp_path):
    def schedules(*arguments):
        return command("schedules", *arguments, HARTLINE_HOME=str(tmp_path / "data"))

    made = json.loads(schedules("add", "Sum up", "--cron", "0 9 * * *", "--timezone", "Asia/Tokyo", "--json").out)
    assert (made["id"], made["state"], made["when"]) == (1, "active", "At 09:00 every day, Asia/Tokyo time")
    assert [due[10:] for due in made["next"]] == ["T09:00:00+09:00"] * 3
    assert datetime.fromisoformat(made["next"][0]) > datetime.now(UTC)
    edited = json.loads(schedules("edit", 1, "--late", "2h", "--criteria", "Short", "--json").out)
    assert edited == made | {"deadline_seconds": 7200, "criteria": ["Short"]}
    assert "is paused" in schedules("pause", 1).out
    assert [(each["state"], each["next"]) for each in json.loads(schedules("--json").out)] == [("paused", [])]
    assert schedules("resume", "--failed").out == "No schedule is paused by a failure.\n"
    assert "is on again" in schedules("resume", 1).out
    assert schedules("history", 1).out == "Schedule 1 has not been due yet.\n"
    refused = schedules("edit", 1, "--cron", "0 25 * * *")
    assert (refused.status, "impossible hour" in refused.error) == (1, True)
    assert "like slack:C012" in schedules("edit", 1, "--channel", "#general").error
    assert schedules("delete", 1).out == "Schedule 1 is deleted.\n"
    assert schedules("show", 1).error == "There is no schedule 1."
