"""Counting a hosted transcription against the budgets of its run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from core.attachments.scripts.report import SAMPLE_RATE
from core.attachments.speech import Transcriber
from core.llm import litellm
from core.policy.purse import Paying, Quote
from core.telemetry import counts
from storage.records import Amount

SAMPLE_BYTES = 2
VOICE_BYTES_A_SECOND = 4000
"""Of a voice note, whose true length only a sandbox can tell."""
TOKENS_A_SECOND = 25


@dataclass(frozen=True)
class PaidTranscriber:
    """It goes by LiteLLM's price for a second. Where that has none, the call is counted in tokens."""

    hosted: Transcriber
    model: str
    paying: Paying

    async def from_samples(self, samples: bytes) -> str:
        return await self._paid(len(samples) / SAMPLE_BYTES / SAMPLE_RATE, lambda: self.hosted.from_samples(samples))

    async def from_file(self, name: str, content: bytes) -> str:
        return await self._paid(len(content) / VOICE_BYTES_A_SECOND, lambda: self.hosted.from_file(name, content))

    async def _paid(self, seconds: float, call: Callable[[], Awaitable[str]]) -> str:
        listed = litellm.model_cost.get(self.model) or litellm.model_cost.get(self.model.partition("/")[2], {})
        price = listed.get("input_cost_per_second")
        amount = Amount(0, price * seconds) if price else Amount(round(seconds * TOKENS_A_SECOND))
        async with self.paying(Quote(self.model, "transcription", amount, amount)) as bill:
            words, bill.amount = await call(), amount
            counts.read(self.model, amount)
        return words
