"""One streamed call to the model, through LiteLLM, and its failures in plain words."""

from collections.abc import AsyncIterable, Callable, Sequence
from typing import Any

import structlog

from core.agent.context import RunFailed
from core.llm import address, exceptions, litellm, openai
from core.settings import ModelSettings
from storage.records import Json

log = structlog.get_logger()

UNKNOWN_WINDOW = 32_000
DECLINED = "The model's provider declined this request under its content policy."
CUT_OFF = "\n\n*(The model reached its output limit here. Ask me to continue.)*"


class TryAgain(RunFailed):
    """The same call may well work in a moment."""


class Empty(TryAgain):
    def __init__(self) -> None:
        super().__init__("The model returned nothing. Please try again.")


class Overflow(RunFailed):
    """The call may work with less history."""


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self._name = name = settings.model or ""
        self._options = address(name, settings.model_base_url, settings.model_api_key)
        self._options["timeout"] = settings.model_timeout_seconds
        known = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2], {})
        self.window: int = settings.model_context_tokens or known.get("max_input_tokens") or UNKNOWN_WINDOW
        self.sees = bool(known.get("supports_vision")) if settings.model_vision is None else settings.model_vision
        if name.startswith("ollama") and settings.model_context_tokens:
            self._options["num_ctx"] = settings.model_context_tokens

    async def reply(self, messages: Sequence[Json], tools: Sequence[Json], write: Callable[[str], None]) -> Json:
        """The model's next message, which has text or tool calls. Raises RunFailed.

        `write` is given the text so far, until it is known to be no answer.
        """
        try:
            stream = await litellm.acompletion(
                self._name, list(messages), tools=list(tools), stream=True, max_retries=0, **self._options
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
        return _message(response.choices[0])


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
        raise RunFailed(DECLINED)
    if said.tool_calls:
        message["tool_calls"] = [call.model_dump(exclude_none=True, exclude={"index"}) for call in said.tool_calls]
    elif choice.finish_reason == "tool_calls":
        raise TryAgain("The model asked for a tool in a form that I cannot read. Please try again.")
    elif not (said.content or "").strip():
        raise Empty
    elif choice.finish_reason == "length":
        message["content"] += CUT_OFF
    if blocks := getattr(said, "thinking_blocks", None):
        message["thinking_blocks"] = blocks
    return message


def _explain(error: Exception) -> RunFailed:
    operator = "Whoever runs Hartline should check"
    match error:
        case exceptions.ContextWindowExceededError():
            return Overflow("This is too long for the model's context window. Try less at once, or send it as a file.")
        case exceptions.ContentPolicyViolationError():
            return RunFailed(DECLINED)
        case exceptions.AuthenticationError() | exceptions.PermissionDeniedError():
            return RunFailed(f"The model's provider refused my key. {operator} HARTLINE_MODEL_API_KEY.")
        case exceptions.NotFoundError():
            return RunFailed(f"The model was not found. {operator} HARTLINE_MODEL and HARTLINE_MODEL_BASE_URL.")
        case exceptions.BadRequestError() | exceptions.UnprocessableEntityError():
            return RunFailed(f"The model refused my request. {operator} HARTLINE_MODEL, and the log for the reason.")
        case exceptions.RateLimitError():
            return TryAgain("The model's provider is limiting my requests, or the quota is used up. Please try later.")
        case exceptions.Timeout():
            return TryAgain("The model took too long to reply. Please try again.")
        case _:
            return TryAgain("The model could not be reached, or its server failed. Please try again in a while.")
