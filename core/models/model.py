"""One streamed call to the model, through LiteLLM, and its failures in plain words."""

from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import structlog

from core.llm import address, exceptions, litellm, openai
from core.models.errors import Declined, Empty, ModelFailed, Overflow, TryAgain
from core.models.settings import NamedModel
from storage.records import Json, Usage

log = structlog.get_logger()

UNKNOWN_WINDOW = 32_000
DECLINED = "The model's provider declined this request under its content policy."


@dataclass(frozen=True)
class Reply:
    message: Json
    """For the transcript. It has text or tool calls, and its `content` never holds reasoning."""
    usage: Usage
    cut_off: bool = False
    """It stopped at the output limit."""


class Model:
    def __init__(self, name: str, settings: NamedModel) -> None:
        self.name = name
        self._name = name = settings.model
        self._options = address(name, settings.base_url, settings.api_key)
        self._options["timeout"] = settings.timeout_seconds
        known = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2], {})
        self.window: int = settings.context_tokens or known.get("max_input_tokens") or UNKNOWN_WINDOW
        self.sees = bool(known.get("supports_vision")) if settings.vision is None else settings.vision
        if name.startswith("ollama") and settings.context_tokens:
            self._options["num_ctx"] = settings.context_tokens

    async def reply(self, messages: Sequence[Json], tools: Sequence[Json], write: Callable[[str], None]) -> Reply:
        """The model's next message, from one call. Raises ModelFailed.

        `write` is given the text so far, until it is known to be no answer.
        """
        try:
            stream = await litellm.acompletion(
                self._name, list(messages), tools=list(tools) or None, stream=True, max_retries=0, **self._options
            )
            try:
                chunks = await _collect(stream, write)
            finally:
                await stream.aclose()
        except openai.OpenAIError as error:
            # The provider's own words may quote a key or an address, so they go only to the log, which is redacted.
            log.warning("The model call failed", model=self._name, error=str(error)[:1000])
            raise _explain(getattr(error, "original_exception", None) or error) from error
        response: Any = litellm.stream_chunk_builder(chunks)
        if response is None:
            raise Empty
        usage = Usage(response.usage.prompt_tokens, response.usage.completion_tokens)
        return Reply(_message(response.choices[0]), usage, response.choices[0].finish_reason == "length")


async def _collect(stream: AsyncIterable[Any], write: Callable[[str], None]) -> list[Any]:
    chunks, text, calling = [], "", False
    try:
        async for chunk in stream:
            chunks.append(chunk)
            for choice in chunk.choices[:1]:
                text += choice.delta.content or ""
                calling = calling or bool(choice.delta.tool_calls)
                write("" if calling else text)
    except Exception:
        write("")
        raise
    return chunks


def _message(choice: Any) -> Json:
    said = choice.message
    message: Json = {"role": "assistant", "content": said.content or None}
    if choice.finish_reason == "content_filter":
        raise Declined(DECLINED)
    if said.tool_calls:
        message["tool_calls"] = [call.model_dump(exclude_none=True, exclude={"index"}) for call in said.tool_calls]
    elif choice.finish_reason == "tool_calls":
        raise TryAgain("The model asked for a tool in a form that I cannot read. Please try again.")
    elif not (said.content or "").strip():
        raise Empty
    if blocks := getattr(said, "thinking_blocks", None):
        message["thinking_blocks"] = blocks
    return message


def _explain(error: Exception) -> ModelFailed:
    operator = "Whoever runs Hartline should check"
    match error:
        case exceptions.ContextWindowExceededError():
            return Overflow("This is too long for the model's context window. Try less at once, or send it as a file.")
        case exceptions.ContentPolicyViolationError():
            return Declined(DECLINED)
        case exceptions.AuthenticationError() | exceptions.PermissionDeniedError():
            return ModelFailed(f"The model's provider refused my key. {operator} HARTLINE_MODEL_API_KEY.")
        case exceptions.NotFoundError():
            return ModelFailed(f"The model was not found. {operator} HARTLINE_MODEL and HARTLINE_MODEL_BASE_URL.")
        case exceptions.BadRequestError() | exceptions.UnprocessableEntityError():
            return ModelFailed(f"The model refused my request. {operator} HARTLINE_MODEL, and the log for the reason.")
        case exceptions.RateLimitError():
            return TryAgain("The model's provider is limiting my requests, or the quota is used up. Please try later.")
        case exceptions.Timeout():
            return TryAgain("The model took too long to reply. Please try again.")
        case _:
            return TryAgain("The model could not be reached, or its server failed. Please try again in a while.")
