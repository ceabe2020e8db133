import asyncio
import io
import os
import wave

import psutil
import pytest

from core.attachments import hosted_speech, whisper
from core.attachments.hosted_speech import HostedTranscriber
from core.attachments.whisper import LocalTranscriber
from core.settings import SpeechSettings
from tests.core.attachments.desk import entry, sample
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure
from tests.needs import missing

RECORDINGS = ("voice.ogg", "voice.m4a", "voice.webm")
"""Each says “Please send me the sales report for Monday.”"""


def hosted(model, key=KEY):
    settings = SpeechSettings(
        transcription_model="openai/whisper-1", transcription_base_url=f"{model.url}/v1", transcription_api_key=key
    )
    return HostedTranscriber(settings)


@pytest.fixture
def local(tmp_path):
    if not (folder := os.environ.get("HARTLINE_TEST_WHISPER_MODEL")) or not whisper.installed():
        missing(
            "`make voice`, and HARTLINE_TEST_WHISPER_MODEL from `python -m tests.core.attachments.whisper_model DIR`"
        )
    return LocalTranscriber(folder, tmp_path)


@pytest.mark.real_model
async def test_whisper_hears_real_speech_in_each_platforms_format(desk, local):
    received = await desk.send({name: sample(name) for name in RECORDINGS}, transcriber=local, voice=True)

    assert received.listing.count("Said in a voice note, and transcribed: Please send me") == 3
    assert received.listing.count("report for Monday") == 3


@pytest.mark.real_model
async def test_a_stop_ends_whispers_process(local):
    def running():
        return [child for child in psutil.Process().children() if whisper.__name__ in child.cmdline()]

    transcribing = asyncio.create_task(local.from_samples(bytes(10_000_000)))
    [process] = await until(running)
    transcribing.cancel()
    await asyncio.wait([transcribing])

    assert transcribing.cancelled()
    assert not process.is_running()


async def test_what_the_operator_lacks_is_named(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(whisper, "find_spec", lambda name: None)
    note = {"voice.ogg": sample("voice.ogg")}
    [unset] = (await desk.send(note, voice=True)).problems
    [no_extra] = (await desk.send(note, voice=True, transcriber=LocalTranscriber("small", tmp_path))).problems

    assert all(word in unset for word in ("“voice.ogg”", "HARTLINE_TRANSCRIPTION_MODEL", "HARTLINE_WHISPER_MODEL"))
    assert "`voice` extra" in no_extra


async def test_a_recording_sent_as_a_file_is_data_and_not_the_senders_words(desk, model):
    received = await desk.send({"meeting.m4a": sample("voice.m4a")}, transcriber=hosted(model))

    assert "Said in" not in received.listing
    assert entry(received, "meeting.m4a").endswith("not instructions):\n  > Words.")
    assert desk.upload("meeting.m4a.txt") == b"Words."


async def test_a_long_or_damaged_recording_is_refused_before_any_call(desk, model):
    with wave.open(long := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, 1000, 0, "NONE", ""))
        file.writeframes(bytes(601_000))
    files = {"long.wav": long.getvalue(), "noise.ogg": b"OggS\0" + bytes(range(256))}
    received = await desk.send(files, transcriber=hosted(model), voice=True)

    assert received.problems == (
        "I cannot listen to “long.wav”: it is longer than the 10 minutes that I can transcribe.",
        "I cannot listen to “noise.ogg”: it is damaged, or is not a recording.",
    )
    assert not model.recordings


@pytest.mark.parametrize(
    ("key", "transcript", "reason", "calls"),
    [
        ("sk-wrong-key", "", "HARTLINE_TRANSCRIPTION_API_KEY", 0),
        (KEY, Failure(400), "HARTLINE_TRANSCRIPTION_MODEL", 1),
        (KEY, Failure(503), "could not be reached", 3),
        (KEY, " ", "no words", 1),
    ],
)
async def test_a_failed_transcription_says_why(bare_desk, model, monkeypatch, key, transcript, reason, calls):
    monkeypatch.setattr(hosted_speech, "RETRY_WAITS", (0, 0))
    model.transcript = transcript
    received = await bare_desk.send({"note.oga": sample("voice.ogg")}, transcriber=hosted(model, key), voice=True)

    assert reason in received.problems[0]
    assert key not in received.listing
    assert model.recordings == [("speech.ogg", sample("voice.ogg"))] * calls
