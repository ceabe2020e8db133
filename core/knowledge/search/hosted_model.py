"""An embedding model behind LiteLLM. Its calls count against the budgets."""

import asyncio
from collections.abc import Sequence

import structlog

from core.knowledge.search.errors import NoEmbeddings
from core.knowledge.search.settings import EmbeddingSettings
from core.llm import address, litellm, openai
from core.models import tokens
from core.policy import secrets
from core.policy.budgets import OverBudget
from core.policy.purse import Paying, Quote
from core.telemetry import counts
from storage.records import Amount

log = structlog.get_logger()

BATCH = 64
QUERY_SECONDS, BATCH_SECONDS = 10, 300
SHORTEST_CUT = 200
"""A text of so few characters was not refused for its length."""


class Refused(NoEmbeddings):
    """The request may be too large."""


class HostedModel:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._model = name = settings.embedding_model
        self._address = address(name, settings.embedding_base_url, settings.embedding_api_key)
        listed = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2], {})
        self._price: float | None = listed.get("input_cost_per_token")

    async def embed(self, texts: Sequence[str], paying: Paying, *, is_query: bool) -> Sequence[Sequence[float]]:
        rows: list[Sequence[float]] = []
        try:
            for start in range(0, len(texts), BATCH):
                rows += await self._fitted(secrets.scrubbed(list(texts[start : start + BATCH])), paying, is_query)
        except OverBudget as over:
            # Budgets differ from one payer to the next.
            raise NoEmbeddings(
                f"The embedding model was not called, since {over.cap.name} is used up.", is_lasting=False
            ) from over
        return rows

    async def _fitted(self, texts: list[str], paying: Paying, is_query: bool) -> list[Sequence[float]]:
        """Servers limit a batch and a text differently, and one long passage must not hold up all that follow."""
        try:
            return await self._call(texts, paying, is_query)
        except Refused:
            if half := len(texts) // 2:
                first = await self._fitted(texts[:half], paying, is_query)
                return first + await self._fitted(texts[half:], paying, is_query)
            if len(texts[0]) <= SHORTEST_CUT:
                raise
            return await self._fitted([texts[0][: len(texts[0]) // 2]], paying, is_query)

    async def _call(self, texts: list[str], paying: Paying, is_query: bool) -> list[Sequence[float]]:
        guess = tokens.roughly(texts)
        async with paying(Quote(self._model, "embedding", self._amount(guess), self._amount(2 * guess))) as bill:
            try:
                # LiteLLM tries three times, and takes max_retries=0 for its default.
                async with asyncio.timeout(QUERY_SECONDS if is_query else BATCH_SECONDS):
                    reply = await litellm.aembedding(model=self._model, input=texts, **self._address)
            except openai.OpenAIError as error:
                raise self._explain(error) from None
            except TimeoutError:
                raise NoEmbeddings("The embedding model took too long to answer.") from None
            bill.amount = self._amount(getattr(reply.usage, "prompt_tokens", 0) or guess)
            counts.read(self._model, bill.amount)
        return [each.get("embedding") for each in sorted(reply.data or (), key=lambda each: each.get("index") or 0)]

    def _amount(self, count: int) -> Amount:
        return Amount(count, None if self._price is None else count * self._price)

    def _explain(self, error: Exception) -> NoEmbeddings:
        """The provider's own words may quote a key, so they go only to the log."""
        log.warning("The embedding call failed", model=self._model, error=secrets.scrubbed(str(error))[:1000])
        check = "Whoever runs Hartline should check HARTLINE_EMBEDDING"
        match getattr(error, "status_code", None):
            case 401 | 403:
                return NoEmbeddings(f"The embedding model's provider refused my key. {check}_API_KEY.")
            case 404:
                return NoEmbeddings(f"The embedding model was not found. {check}_MODEL and its address.")
            case 400 | 413 | 422:
                return Refused(f"The embedding model refused my request. {check}_MODEL, and the log for the reason.")
            case 402 | 429:
                return NoEmbeddings("The embedding model's provider is limiting my requests, or my credit is used up.")
        return NoEmbeddings("The embedding model could not be reached, or its server failed.")
