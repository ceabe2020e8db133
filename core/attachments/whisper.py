# mypy: disable-error-code="import-not-found,import-untyped"
"""Transcription on this machine. Each recording gets a process, which a stop can kill and whose memory comes back."""

import asyncio
import os
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import structlog

from core.attachments.scripts.report import Refused

log = structlog.get_logger()

MISSING_EXTRA = "HARTLINE_WHISPER_MODEL needs Hartline's `voice` extra. Install it with `make voice`, or as `.[voice]`"


def installed() -> bool:
    return find_spec("faster_whisper") is not None


class LocalTranscriber:
    def __init__(self, model: str, cache: Path) -> None:
        self._command = (sys.executable, "-P", "-m", __name__, model, str(cache / "whisper"))
        # One takes every core that it can use.
        self._turn = asyncio.Lock()

    async def from_samples(self, samples: bytes) -> str:
        if not installed():
            raise Refused(MISSING_EXTRA)
        pipe = asyncio.subprocess.PIPE
        async with self._turn:
            # In a session of its own, since Ctrl-C is for the gateway.
            process = await asyncio.create_subprocess_exec(
                *self._command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
            try:
                words, errors = await process.communicate(samples)
            finally:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode:
            log.warning("Whisper failed", code=process.returncode, error=errors.decode(errors="replace")[-1000:])
            raise Refused("Whisper failed. Whoever runs Hartline should check HARTLINE_WHISPER_MODEL, and the log")
        return words.decode(errors="replace")

    async def from_file(self, name: str, content: bytes) -> str:
        raise Refused("decoding it for Whisper needs a sandbox, and this installation has none")


def _transcribe(name: str, cache: str) -> None:
    parent = os.getppid()
    os.nice(10)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import numpy as np
    from faster_whisper import WhisperModel

    audio = np.frombuffer(sys.stdin.buffer.read(), np.int16).astype(np.float32) / 2**15
    try:
        model = WhisperModel(name, "cpu", compute_type="int8", download_root=cache, local_files_only=True)
    except (OSError, RuntimeError):
        # It has not been downloaded yet, or not all of it.
        model = WhisperModel(name, "cpu", compute_type="int8", download_root=cache)
    # Without the filter, Whisper makes up words for silence.
    segments, _ = model.transcribe(audio, vad_filter=True, condition_on_previous_text=False)
    for segment in segments:
        if os.getppid() != parent:
            return
        sys.stdout.buffer.write(segment.text.encode())


if __name__ == "__main__":
    _transcribe(*sys.argv[1:])
