import errno
import os

import pytest

from storage.blobs import Blobs
from tests.bots.jobs import copy_the_words
from tests.emulators.model import Reply, call, echo, in_turn
from tests.outcomes import answers

OUT = "/mnt/user-data/outputs"


async def results_of(bot, *calls, files=None):
    """Make the calls in one reply, and return what the model is told, and the files that arrive."""
    together = Reply(calls=tuple(each for reply in calls for each in reply.calls))
    bot.model.script = lambda request: "Done" if request.results else together
    chat = await bot.chat.mention("go", files=files)
    assert await bot.answer(chat) == "Done"
    await bot.settled()
    delivered = [file for post in answers(bot.chat, chat) for file in post.files.items()]
    return bot.model.requests[-1].results, delivered


async def test_calls_in_one_reply_take_effect_in_the_order_written(bot):
    results, delivered = await results_of(
        bot,
        call("write_file", path=f"{OUT}/notes/a.md", content="one\r\ntwo\r\nthree é\r\n"),
        call("str_replace", path=f"{OUT}/notes/a.md", old_str="two", new_str="2"),
        call("read_file", path=f"{OUT}/notes/a.md", start_line=2, end_line=2),
        call("present_files", filepaths=[f"{OUT}/notes/a.md"]),
    )
    assert results[2] == "2\r\n"
    assert delivered == [("a.md", "one\r\n2\r\nthree é\r\n".encode())]


async def test_a_file_is_delivered_once_as_it_was_when_last_presented(bot):
    _, delivered = await results_of(
        bot,
        call("write_file", path="a.txt", content="draft"),
        call("present_files", filepaths=["a.txt"]),
        call("write_file", path="a.txt", content="final"),
        call("present_files", filepaths=["/mnt/user-data/workspace/a.txt"]),
        call("write_file", path="a.txt", content="scribble"),
    )
    assert delivered == [("a.txt", b"final")]


async def test_the_model_is_told_of_each_file_that_cannot_be_presented(bot):
    results, delivered = await results_of(
        bot,
        call("write_file", path="empty.txt", content=""),
        call("write_file", path="good.txt", content="ok"),
        call("present_files", filepaths=["missing.txt", "empty.txt", f"{bot.home}/hartline.db", "good.txt"]),
    )
    missing, empty, outside, good = results[-1].splitlines()
    assert all(line.startswith("Error") for line in (missing, empty, outside))
    assert "is empty" in empty
    assert "will be sent" in good
    assert delivered == [("good.txt", b"ok")]


async def test_a_file_over_the_platforms_limit_is_refused_to_the_model(bot):
    chat = await bot.chat.direct("hi", files={"a.txt": b"a"})
    await bot.answers(chat)
    [uploads] = bot.home.glob("threads/*/uploads")
    with (uploads / "huge.bin").open("wb") as huge:
        huge.truncate(51 * 2**20)
    bot.model.script = in_turn(call("present_files", filepaths=["../uploads/huge.bin"]), lambda r: r.results[0])
    await bot.chat.direct("send it")
    assert "over this chat's limit of" in await bot.answer(chat, 2)


async def test_each_mistaken_call_is_explained_to_the_model_and_the_run_goes_on(bot):
    mistakes = {
        "no tool named 'bash'": call("bash", command="ls"),
        "Invalid JSON": Reply(calls=(("read_file", '{"path": "a'),)),
        "content: Field required": call("write_file", path="a"),
        "does not occur": call("str_replace", path="../uploads/a.txt", old_str="z", new_str="y"),
        "occurs 2 times": call("str_replace", path="../uploads/a.txt", old_str="a", new_str="y"),
        "/mnt/user-data": call("read_file", path="../../../hartline.db"),
    }
    results, _ = await results_of(bot, *mistakes.values(), files={"a.txt": b"a a"})
    for expected, result in zip(mistakes, results, strict=True):
        assert result.startswith("Error")
        assert expected in result


@pytest.mark.parametrize(
    ("content", "seen"),
    [
        (b"\xef\xbb\xbfname\n", "name\n"),
        ("é".encode("cp1252"), "not UTF-8"),
        (b"ab" * 500_000, "Go on with start_line=1, offset="),
    ],
    ids=["byte-order mark", "other encoding", "long"],
)
async def test_reading_gives_text_of_bounded_length_or_the_reason(bot, content, seen):
    [result], _ = await results_of(bot, call("read_file", path="../uploads/a.dat"), files={"a.dat": content})
    assert seen in result
    assert len(result) < 30_000
    assert "\ufeff" not in result


async def test_without_a_sandbox_the_model_is_offered_no_shell_and_is_told_why(bot):
    await bot.ask("hi")
    [request] = bot.model.requests
    assert "read_file" in request.tools
    assert "bash" not in request.tools
    assert "no sandbox" in request.messages[0]["content"]


async def test_a_call_that_the_time_limit_cut_short_has_a_result_in_the_next_history(stopped_bot, bubblewrap):
    stopped_bot.model.script = in_turn(call("bash", command="sleep 600"))
    async with stopped_bot.serving(**bubblewrap, HARTLINE_MAX_RUN_SECONDS="3") as bot:
        chat = await bot.chat.direct("wait")
        assert "limit of 3 seconds" in await bot.answer(chat)
        bot.model.script = echo
        await bot.chat.direct("hi")
        assert await bot.answer(chat, 2) == "You said: hi"
    assert "interrupted" in str(bot.model.requests[-1].messages)


async def test_people_are_told_of_a_file_that_there_is_no_room_to_keep(bot, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Blobs, "put", full)
    bot.model.script = copy_the_words
    notice = await bot.answer(await bot.chat.mention("hello"), 2)
    assert "“words.txt” was not sent" in notice
    assert "No space left" in notice
