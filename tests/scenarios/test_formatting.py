"""What an answer and its files look like in the chat."""

import csv
import io
import os
from dataclasses import replace

import pytest

from tests.emulators.base import until
from tests.emulators.model import call, in_turn
from tests.outcomes import answers
from tests.platforms import adapter_class

OUT = "/mnt/user-data/outputs"
WORDS = [f"w{number}" for number in range(900)]


async def posts_for(bot, *replies, at_least=1):
    """Slack shows a file only some time after it has taken it, so a test that expects one gives a count."""
    bot.model.script = in_turn(*replies)
    chat = await bot.chat.mention("go")
    await bot.answers(chat, at_least)
    await bot.settled()
    assert not [post for post in bot.chat.posts if post.chat != chat or post.pings or post.previews]
    return answers(bot.chat, chat)


@pytest.mark.parametrize(
    "form", ["**{}**", "[{}](https://example.com/a)", "```\n{}\n```"], ids=["bold", "link", "code"]
)
async def test_markup_that_crosses_the_length_limit_loses_no_text(any_bot, form):
    posts = await posts_for(any_bot, form.format(" ".join(WORDS)))
    assert len(posts) > 1
    assert " ".join(post.text for post in posts).split() == WORDS


async def test_9000_characters_with_signs_and_emoji_are_shown_as_written_before_the_file(any_bot):
    words = [f"w_{number:04}<&🙂" for number in range(900)]
    write, present = (
        call("write_file", path=f"{OUT}/a.txt", content="42"),
        call("present_files", filepaths=[f"{OUT}/a.txt"]),
    )
    await posts_for(any_bot, write, present, " ".join(words))
    file = await until(lambda: next((post for post in any_bot.chat.posts if post.files), None))
    *texts, last = answers(any_bot.chat, file.chat)
    assert last is file
    assert " ".join(post.text for post in texts).split() == words
    assert file.files == {"a.txt": b"42"}


async def test_a_table_is_native_or_aligned(any_bot):
    rows = [["City", "Sold", "Trend"], ["Zürich", "12", "up"], ["Rio de Janeiro", "1400", "down"]]
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    [post] = await posts_for(any_bot, "\n".join(["Sales:", "", head, "|-|-|-|", *body]))
    if any_bot.chat.platform == "discord":
        assert len({line.index("|") for line in post.text.splitlines() if "|" in line}) == 1
        assert all(cell in post.text for row in rows for cell in row)
    else:
        assert post.tables == [rows]


async def test_a_huge_table_comes_as_a_file(any_bot):
    rows = [["n", "square", "name"], *([str(n), str(n * n), f"row {n}"] for n in range(400))]
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    text, file = await posts_for(any_bot, "\n".join([head, "|-|-|-|", *body]), at_least=2)
    [(name, content)] = file.files.items()
    assert name in text.text
    assert "row 0" in text.text
    assert list(csv.reader(io.StringIO(content.decode("utf-8-sig")))) == rows


async def test_a_huge_answer_comes_as_its_opening_and_a_file(any_bot):
    answer = "\n\n".join(f"Paragraph {number}. " + "Some words. " * 30 for number in range(200))
    text, file = await posts_for(any_bot, answer, at_least=2)
    assert text.text.startswith("Paragraph 0.")
    assert file.files["answer.md"].decode().strip() == answer.strip()


@pytest.mark.parametrize("refused", [False, True], ids=["marked up", "plain"])
async def test_mentions_are_shown_as_text_and_links_get_no_preview(any_bot, refused):
    bot = any_bot
    bot.chat.inject("post", "bad_markup", times=refused)
    answer = (
        f"@everyone <!channel> <@&1234> <@{bot.chat.user}> https://example.com/?secret=1 ![x](https://example.com/i)"
    )
    [post] = await posts_for(bot, answer)
    assert all(word in post.text for word in ("everyone", "channel", "1234", "https://example.com/?secret=1"))


@pytest.mark.parametrize(("content", "reason"), [(None, "no such file"), ("", "is empty")])
async def test_a_presented_file_that_is_missing_or_empty_is_named_to_the_model_and_the_person(any_bot, content, reason):
    write = call("write_file", path=f"{OUT}/{'other' if content is None else 'a'}.txt", content=content or "")
    _, notice = await posts_for(any_bot, write, call("present_files", filepaths=[f"{OUT}/a.txt"]), "Here it is")
    assert reason in any_bot.model.requests[-1].results[-1]
    assert "“a.txt” was not sent" in notice.text
    assert reason in notice.text


async def test_a_file_over_the_limit_gets_a_notice_and_can_be_fetched_in_pieces(any_bot, monkeypatch):
    bot, content = any_bot, os.urandom(750).hex()
    adapter = adapter_class(bot.chat.platform)
    monkeypatch.setattr(adapter, "limits", replace(adapter.limits, upload_bytes=1024))
    write = call("write_file", path=f"{OUT}/big one.txt", content=content)
    _, notice = await posts_for(bot, write, call("present_files", filepaths=[f"{OUT}/big one.txt"]), "Here it is")
    assert "limit of 1 KB" in bot.model.requests[-1].results[-1]
    assert "limit of 1 KB" in notice.text
    await bot.chat.follow_up(notice.chat, notice.text.rpartition("write: ")[2])
    *_, first, second = await bot.answers(notice.chat, 5)
    assert b"".join([*first.files.values(), *second.files.values()]).decode() == content


async def test_a_failure_that_the_model_mends_gets_no_notice(bot):
    present = call("present_files", filepaths=[f"{OUT}/a.txt"])
    text, file = await posts_for(bot, present, call("write_file", path=f"{OUT}/a.txt", content="1"), present, "Done")
    assert (text.text, file.files) == ("Done", {"a.txt": b"1"})
