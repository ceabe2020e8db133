"""What Ollama needs beyond LiteLLM's defaults."""

import os
from typing import Any

from core.llm import litellm
from core.models.settings import NamedModel
from storage.records import Json

WINDOW = 16_384
"""The most that is asked for unless the operator says more. Ollama reserves memory for all of it: 2 GB for 8B."""
PREFIXES = ("ollama/", "ollama_chat/")


def chat_name(model: str) -> str:
    """Under `ollama/`, LiteLLM would flatten the messages into one prompt and imitate tools."""
    return f"ollama_chat/{model.partition('/')[2]}"


def root(settings: NamedModel) -> str:
    url = str(settings.base_url or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434")
    return url.rstrip("/").removesuffix("/v1").removesuffix("/api")


def enlist(model: str) -> None:
    """LiteLLM asks about a model that is not in its table: with blocking calls, and at times of the default address."""
    litellm.model_cost.setdefault(model, {"litellm_provider": "ollama_chat", "mode": "chat"})


def with_window(options: Json, window: int) -> Json:
    """Left to itself, Ollama uses a small window, and silently drops what does not fit."""
    return options | {"num_ctx": window, "extra_body": {"truncate": False, **options.get("extra_body", {})}}


def read_verbatim(stream: Any) -> None:
    """LiteLLM takes any `<think>` for the start of reasoning, even in code, and a server's fault for a bad request."""
    lines = stream.completion_stream
    parse = lines.chunk_parser

    def verbatim(chunk: Json) -> Any:
        if "error" in chunk:
            raise litellm.exceptions.InternalServerError(str(chunk["error"]), "ollama_chat", stream.model)
        text = chunk.get("message", {}).pop("content", None)
        parsed = parse(chunk)
        parsed.choices[0].delta.content = text or None
        return parsed

    lines.chunk_parser = verbatim
