"""Turning texts into vectors, with whichever model the settings name."""

import asyncio
import importlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from core.knowledge.search.errors import NoEmbeddings
from core.knowledge.search.local_model import DEFAULT, LocalModel
from core.knowledge.search.settings import LOCAL, NONE, EmbeddingSettings
from core.policy.purse import Paying

if TYPE_CHECKING:
    from storage.knowledge.vectors import Matrix

__all__ = ["Embedder", "Embedders", "NoEmbeddings"]

REMEMBER_SECONDS = 30
MOST_CHARACTERS = 4000
"""Of each text. The rest is not embedded."""


class Model(Protocol):
    async def embed(self, texts: Sequence[str], paying: Paying, *, is_query: bool) -> Sequence[Sequence[float]]: ...


class Embedder:
    """One model. Work that must not mix two models holds on to one of these."""

    def __init__(self, cache: Path, settings: EmbeddingSettings, clock: Callable[[], float]) -> None:
        self.settings, self._cache, self._clock = settings, cache, clock
        self._model: Model | None = None
        self._failure: tuple[str, float] | None = None
        self._named = f"{LOCAL}:{DEFAULT}" if settings.embedding_model == LOCAL else settings.embedding_model
        self.is_off = self._named == NONE
        url = settings.embedding_base_url if settings.is_embedding_hosted else None
        prefix = "" if self.is_off else settings.embedding_passage_prefix.strip()
        self.name = self._named + (f"@{url.host}:{url.port}" if url else "") + (f" ({prefix})" if prefix else "")
        """Vectors can be compared if they were made under the same."""

    @property
    def trouble(self) -> str:
        """Why `embed` would fail at once, if it would."""
        if self.is_off:
            return "Embeddings are turned off: HARTLINE_EMBEDDING_MODEL is `none`."
        return self._failure[0] if self._failure and self._clock() < self._failure[1] else ""

    async def embed(self, texts: Sequence[str], paying: Paying, *, is_query: bool = False) -> "Matrix":
        """A unit vector for each. Raises NoEmbeddings."""
        if trouble := self.trouble:
            raise NoEmbeddings(trouble)
        prefix = self.settings.embedding_query_prefix if is_query else self.settings.embedding_passage_prefix
        whole = (f"{prefix.strip()} {text[:MOST_CHARACTERS]}".replace("\0", " ").strip() for text in texts)
        # Tokenizers refuse half a surrogate pair, and servers an empty text.
        given = [text.encode(errors="replace").decode() or "." for text in whole]
        try:
            rows = await (await self._loaded()).embed(given, paying, is_query=is_query) if given else []
            return await asyncio.to_thread(_unit, rows, len(given))
        except NoEmbeddings as failure:
            if failure.is_lasting:
                self._failure = str(failure), self._clock() + REMEMBER_SECONDS
            raise

    async def _loaded(self) -> Model:
        if not self.settings.is_embedding_hosted:
            self._model = self._model or LocalModel(self._named.partition(":")[2], self._cache)
        elif self._model is None:
            hosted = await asyncio.to_thread(importlib.import_module, "core.knowledge.search.hosted_model")
            self._model = hosted.HostedModel(self.settings)
        assert self._model
        return self._model


class Embedders:
    """One for each process. It follows the settings."""

    def __init__(
        self, cache: Path, settings: Callable[[], EmbeddingSettings], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.cache, self._settings, self.clock = cache, settings, clock
        self._current: Embedder | None = None

    @property
    def current(self) -> Embedder:
        given = self._settings()
        ours = EmbeddingSettings.model_construct(
            **{name: getattr(given, name) for name in EmbeddingSettings.model_fields}
        )
        if self._current is None or self._current.settings != ours:
            self._current = Embedder(self.cache, ours, self.clock)
        return self._current

    @property
    def name(self) -> str:
        return self.current.name

    async def embed(self, texts: Sequence[str], paying: Paying, *, is_query: bool = False) -> "Matrix":
        """A unit vector for each. Raises NoEmbeddings."""
        return await self.current.embed(texts, paying, is_query=is_query)


def _unit(rows: Sequence[Sequence[float]], count: int) -> "Matrix":
    import numpy as np

    if not count:
        return np.empty((0, 0), np.float32)
    unusable = NoEmbeddings(
        "The embedding model did not give one vector for each text. Check HARTLINE_EMBEDDING_MODEL."
    )
    try:
        matrix = np.array(rows, np.float32)
    except (TypeError, ValueError):
        raise unusable from None
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise unusable
    matrix /= np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    return matrix
