"""Real files, from each platform to the model, through a real sandbox."""

import io
import re
import wave

import pytest

from tests.core.attachments.desk import sample
from tests.core.bot import Bot
from tests.emulators.model import call, in_turn


@pytest.fixture
async def bot(emulator, model, tmp_path, bubblewrap):
    env = bubblewrap | model.transcription_env | {"HARTLINE_MODEL_VISION": "true"}
    async with Bot(emulator, model, tmp_path).serving(**env) as bot:
        yield bot


@pytest.mark.parametrize("emulator", ["discord"], indirect=True)
async def test_a_pdf_and_a_spreadsheet_reach_the_agent(bot):
    bot.model.script = in_turn(
        lambda request: call(
            "read_file", path=re.search(r"Markdown copy .* is (.*pdf\.md)", "\n".join(request.said))[1]
        ),
        lambda request: request.results[0].splitlines()[1],
    )
    answer = await bot.ask("Do these agree?", files={name: sample(name) for name in ("report.pdf", "sales.xlsx")})

    assert answer == "Revenue rose to 2,100 euros in Zürich."
    told = "\n".join(bot.model.requests[0].said)
    for fact in (
        "- /mnt/user-data/uploads/report.pdf (",
        "> Quarterly report",
        "/mnt/user-data/uploads/sales.xlsx.md",
        "> Sales, first quarter",
        "I took row 3 as the header",
        "I left out the last row, `Total`",
        "'amount': float64, from 99.25 to 1200.5",
        "> Name: Targets",
    ):
        assert fact in told


async def test_a_photo_is_shown_to_the_agent(bot):
    bot.model.script = in_turn(
        lambda request: call("view_image", image_path=re.search(r"- (/\S+) .*\n  An image", request.said[0])[1]),
        "A receipt.",
    )
    assert await bot.answer(await bot.chat.photo(sample("photo.jpg"), "What is this?")) == "A receipt."

    request = bot.model.requests[-1]
    assert request.said[0].startswith("What is this?")
    assert "895 by 1342 pixels" in request.results[0]
    assert len(request.images) == 1


async def test_a_voice_note_reaches_the_agent_as_the_persons_words(bot):
    bot.model.transcript = "Please send me the sales report for Monday."
    await bot.answer(await bot.chat.voice(sample("voice.m4a" if bot.chat.platform == "slack" else "voice.ogg")))

    assert f"Said in a voice note, and transcribed: {bot.model.transcript}" in bot.model.requests[0].said[0].split("\n")
    [(_, recording)] = bot.model.recordings
    with wave.open(io.BytesIO(recording)) as file:
        assert 2 < file.getnframes() / file.getframerate() < 5


@pytest.mark.parametrize("emulator", ["slack"], indirect=True)
async def test_a_file_that_cannot_be_read_gets_a_notice_and_the_text_is_still_answered(bot):
    bot.model.script = lambda request: "Here you are."
    chat = await bot.chat.mention("Sum this up", files={"locked.pdf": sample("locked.pdf")})
    notice, answer = await bot.answers(chat, 2)

    assert "“locked.pdf”: it is protected by a password" in notice.text
    assert "protected by a password" in bot.model.requests[0].said[0]
    assert answer.text == "Here you are."
