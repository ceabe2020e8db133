"""One streamed call to one model, through LiteLLM."""

import json
import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import structlog

from core.llm import address, litellm, openai
from core.models import history, ollama, tokens
from core.models.discovery import Served
from core.models.draft import Draft
from core.models.errors import ModelFailed, TryAgain
from core.models.failures import explain
from core.models.quirks import Quirks
from core.models.settings import NamedModel
from core.models.written_calls import CallReader
from core.policy import secrets
from core.telemetry import counts, observing
from storage.records import Amount, Json, Usage

log = structlog.get_logger()

UNKNOWN_WINDOW = 32_000
_SELF_HOSTED = ("ollama_chat", "hosted_vllm", "llamafile", "lm_studio")
_NEED_CACHE_MARKERS = ("anthropic", "bedrock", "vertex_ai", "openrouter", "azure_ai")
_THINKING_REFUSED = re.compile(r"expected `?thinking`? or|invalid `?signature`? in|thinking.{0,60}cannot be modi", re.I)
_MOST_ADAPTATIONS = 5


@dataclass(frozen=True)
class Reply:
    message: Json
    """For the transcript. It has text or tool calls, and its `content` never holds reasoning."""
    usage: Usage
    cut_off: bool = False
    """It stopped at the output limit."""


class Model:
    def __init__(self, name: str, settings: NamedModel) -> None:
        self.name, self._settings, self._model = name, settings, settings.model
        self._options = address(settings.model, settings.base_url, settings.api_key)
        self._options = {key: value for key, value in self._options.items() if value is not None}
        self._options |= {"timeout": settings.timeout_seconds, **settings.options}
        self._ollama = settings.model.startswith(ollama.PREFIXES)
        if self._ollama:
            self._model = ollama.chat_name(settings.model)
            self._options["api_base"] = ollama.root(settings)
            ollama.enlist(self._model)
        provider, _, bare = self._model.partition("/")
        self._listed = next((each for each in (self._model, bare) if each in litellm.model_cost), None)
        known = litellm.model_cost.get(self._listed, {})
        self._priced = "input_cost_per_token" in known and provider not in _SELF_HOSTED
        provider = provider if bare else known.get("litellm_provider", "anthropic")
        self._provider = provider
        is_claude = "claude" in self._model.lower() or self._model.startswith("anthropic/")
        self._caches = is_claude and provider.startswith(_NEED_CACHE_MARKERS)
        if provider.startswith("bedrock") and known and not known.get("supports_prompt_caching"):
            self._caches = False
        host = f"@{settings.base_url.host}:{settings.base_url.port}" if settings.base_url else ""
        self._identity = self._model + host
        self._quirks = Quirks.of(self._model)
        self.window: int = ollama.WINDOW if self._ollama else known.get("max_input_tokens") or UNKNOWN_WINDOW
        if not (self._priced or provider in _SELF_HOSTED or settings.input_price or settings.output_price):
            log.info("No price is known for this model, so only budgets in tokens hold it", model=name)
        self._longest: int | None = known.get("max_output_tokens")
        self.sees = bool(known.get("supports_vision"))
        self.learn(Served())
        counts.expect_model(name)

    def learn(self, served: Served) -> None:
        """What the operator says comes first, then what the server says, then LiteLLM's table."""
        chosen = self._options.get("num_ctx") if self._ollama else None
        chosen = chosen if isinstance(chosen, int) else None
        self.window = self._settings.context_tokens or chosen or served.window or self.window
        self.sees = next(each for each in (self._settings.vision, served.sees, self.sees) if each is not None)
        self._quirks.may_start_thinking |= served.may_start_thinking

    async def reply(self, messages: Sequence[Json], tools: Sequence[Json], write: Callable[[str], None]) -> Reply:
        """The model's next message, from one call. Raises ModelFailed.

        `write` is given the text so far, until it is known to be no answer.
        """
        with observing.model_call(self.name, self._provider, self._model.split("/", 1)[-1]) as used:
            try:
                reply = await self._reply(messages, tools, write)
            except ModelFailed as failure:
                if failure.usage:
                    used(failure.usage)
                raise
            used(reply.usage)
        return reply

    async def _reply(self, messages: Sequence[Json], tools: Sequence[Json], write: Callable[[str], None]) -> Reply:
        draft = Draft(CallReader(tools, messages), self._quirks, write)
        try:
            await self._read(await self._open(messages, tools), draft)
            message = draft.message()
        except (ModelFailed, openai.OpenAIError) as error:
            draft.show("")
            failure = error if isinstance(error, ModelFailed) else self._explain(error)
            if draft.output or draft.finish:
                failure.usage = self._usage(draft, messages, tools)
            raise failure from None
        if message.keys() > {"role", "content"}:
            message[history.MADE_BY] = self._identity
        return Reply(message, self._usage(draft, messages, tools), draft.finish == "length")

    def bounds(self, messages: Sequence[Json], tools: Sequence[Json]) -> tuple[Amount, Amount]:
        """About what sending this costs, and the most that the call can cost with the longest possible reply."""
        sent = tokens.roughly(messages, tools)
        limits = (self._options.get(name) for name in ("max_completion_tokens", "max_tokens", "num_predict"))
        longest = next((each for each in limits if isinstance(each, int) and each > 0), self._longest or self.window)
        guess, most = Usage(min(sent, self.window), 0), Usage(min(2 * sent, self.window), longest)
        return Amount(guess.amount.tokens, self._cost(guess, None)), Amount(most.amount.tokens, self._cost(most, None))

    def price(self, usage: Usage) -> float | None:
        """Of one such call, in dollars. None where no price is known."""
        return self._cost(usage, None)

    async def _open(self, messages: Sequence[Json], tools: Sequence[Json]) -> Any:
        """A request that is refused for its form costs nothing, and goes again in the form that the server asks for."""
        to = history.Recipient(self._identity, replace(self._quirks))
        for _ in range(_MOST_ADAPTATIONS):
            try:
                return await litellm.acompletion(**self._request(messages, tools, to))
            except openai.OpenAIError as error:
                self._quirks.adapt(str(error), sent=to.quirks)
                # Claude cannot take up, with thinking on, a turn that was begun without it.
                thinking = to.thinking and not _THINKING_REFUSED.search(str(error))
                following = replace(to, quirks=replace(self._quirks), thinking=thinking)
                if following == to:
                    raise
                to = following
        return await litellm.acompletion(**self._request(messages, tools, to))

    def _request(self, messages: Sequence[Json], tools: Sequence[Json], to: history.Recipient) -> Json:
        # LiteLLM edits what it is given, for some providers.
        sent, offered, options = history.prepared(messages, to), json.loads(json.dumps(tools)), deepcopy(self._options)
        if self._caches:
            history.mark_for_caching(sent, offered)
        if self._ollama:
            options = ollama.with_window(options, self.window)
        unwanted = [] if to.thinking else ["thinking", "reasoning_effort"]
        unwanted += [] if tools else ["tool_choice", "parallel_tool_calls"]
        options = {key: value for key, value in options.items() if key not in unwanted}
        if not to.quirks.refuses_usage:
            options["stream_options"] = {"include_usage": True}
        ours = {"model": self._model, "messages": sent, "tools": offered or None, "stream": True, "max_retries": 0}
        return options | ours

    async def _read(self, stream: Any, draft: Draft) -> None:
        try:
            if self._ollama:
                ollama.read_verbatim(stream)
            async for chunk in stream:
                draft.add(chunk)
        finally:
            await stream.aclose()
        # LiteLLM makes up a "stop" for a stream that just ends.
        if not (stream.received_finish_reason or stream.intermittent_finish_reason):
            raise TryAgain("The model's reply broke off. Please try again.")

    def _explain(self, error: Exception) -> ModelFailed:
        log.warning("The model call failed", model=self.name, error=secrets.scrubbed(str(error))[:1000])
        return explain(getattr(error, "original_exception", None) or error, self._settings)

    def _usage(self, draft: Draft, messages: Sequence[Json], tools: Sequence[Json]) -> Usage:
        reported = draft.usage if draft.usage and draft.usage.prompt_tokens else None
        if reported:
            cached = getattr(reported.prompt_tokens_details, "cached_tokens", None) or 0
            usage = Usage(reported.prompt_tokens, reported.completion_tokens, cached)
        else:
            read = sum(map(tokens.of_message, messages)) + (tokens.of_json(tools) if tools else 0)
            usage = Usage(read, tokens.count(draft.output), estimated=True)
        return replace(usage, cost=self._cost(usage, reported))

    def _cost(self, usage: Usage, reported: Any) -> float | None:
        read, written = self._settings.input_price, self._settings.output_price
        listed = self._listed_cost(usage, reported) if read is None or written is None else None
        if listed is None and read is None and written is None:
            return None
        for_input, for_output = listed or (0, 0)
        for_input = for_input if read is None else usage.input_tokens * read / 1e6
        return for_input + (for_output if written is None else usage.output_tokens * written / 1e6)

    def _listed_cost(self, usage: Usage, reported: Any) -> tuple[float, float] | None:
        if not self._priced or not self._listed:
            return None
        provider = litellm.model_cost[self._listed].get("litellm_provider")
        try:
            return litellm.cost_per_token(
                self._listed,
                usage.input_tokens,
                usage.output_tokens,
                usage_object=reported,
                custom_llm_provider=provider if provider in litellm.provider_list else None,
            )
        except Exception:  # noqa: BLE001 - It raises just that for a few names in its own table. The reply is good.
            log.warning("LiteLLM has no price for the model. Set its input_price and output_price", model=self.name)
            self._priced = False
            return None
