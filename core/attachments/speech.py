"""From a recording to its words."""

import asyncio
from typing import Protocol

from core.attachments.sandboxed import read_in_sandbox
from core.attachments.scripts.report import PAYLOAD_BYTES, Refused
from core.tools.tool import Workbench
from core.wording import duration, size
from sandbox.folders import ThreadFolders

PATIENCE = 600.0
"""Seconds for one recording, its wait for others and a first download of the model included."""
MOST_CHARACTERS = 15_000
"""More than anyone says in the longest recording."""


class Transcriber(Protocol):
    """Both raise Refused."""

    async def from_samples(self, samples: bytes) -> str: ...

    async def from_file(self, name: str, content: bytes) -> str:
        """For when there is no sandbox to decode it."""


async def transcribe(transcriber: Transcriber | None, bench: Workbench, path: str) -> str:
    if transcriber is None:
        raise Refused(
            "speech to text is not set up. Whoever runs Hartline can set HARTLINE_TRANSCRIPTION_MODEL, "
            "or HARTLINE_WHISPER_MODEL to do it on their own machine"
        )
    try:
        async with asyncio.timeout(PATIENCE):
            if bench.sandboxes.backend:
                words = await transcriber.from_samples((await read_in_sandbox(bench, "audio", path)).payload)
            else:
                words = await transcriber.from_file(path, await asyncio.to_thread(_content, bench.folders, path))
    except TimeoutError:
        raise Refused(f"transcribing it took more than {duration(PATIENCE)}") from None
    if not (words := words.strip()):
        raise Refused("I heard no words in it")
    return words if len(words) <= MOST_CHARACTERS else f"{words[:MOST_CHARACTERS]} [The rest is cut off.]"


def _content(folders: ThreadFolders, path: str) -> bytes:
    with folders.open(path) as file:
        content = file.read(PAYLOAD_BYTES + 1)
    if len(content) > PAYLOAD_BYTES:
        raise Refused(f"it is larger than the {size(PAYLOAD_BYTES)} that I can transcribe")
    return content
