"""Transcription by a provider or a server, through LiteLLM."""

import asyncio
import io
import posixpath
import wave

import structlog

from core.attachments.scripts.report import SAMPLE_RATE, Refused
from core.llm import address, litellm, openai
from core.policy import secrets
from core.settings import SpeechSettings

log = structlog.get_logger()

RETRY_WAITS = (1.0, 4.0)


class HostedTranscriber:
    def __init__(self, settings: SpeechSettings) -> None:
        self._name = settings.transcription_model or ""
        self._options = address(self._name, settings.transcription_base_url, settings.transcription_api_key)

    async def from_samples(self, samples: bytes) -> str:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            file.writeframes(samples)
        return await self.from_file("speech.wav", buffer.getvalue())

    async def from_file(self, name: str, content: bytes) -> str:
        # Providers go by the suffix, and several know Ogg by this one alone.
        suffix = ".ogg" if content.startswith(b"OggS") else posixpath.splitext(name)[1].lower()
        waits = iter(RETRY_WAITS)
        while True:
            try:
                reply = await litellm.atranscription(
                    model=self._name, file=(f"speech{suffix}", content), max_retries=0, **self._options
                )
                return str(reply.text or "")
            except openai.OpenAIError as error:
                # The provider's own words may quote a key, so they go only to the log, which is redacted.
                log.warning("The transcription failed", model=self._name, error=secrets.scrubbed(str(error))[:1000])
                status = getattr(error, "status_code", 500)
                if not (status in (408, 429) or status >= 500) or (wait := next(waits, None)) is None:
                    raise Refused(_reason(status)) from None
            await asyncio.sleep(wait)


def _reason(status: int) -> str:
    operator = "Whoever runs Hartline should check"
    if status in (401, 403):
        return f"the transcription service refused my key. {operator} HARTLINE_TRANSCRIPTION_API_KEY"
    if status in (408, 429) or status >= 500:
        return "the transcription service is busy, or could not be reached. Please send it again in a while"
    return f"the transcription service refused it. {operator} HARTLINE_TRANSCRIPTION_MODEL, and the log for the reason"
