"""What a provider's error means for us, in plain words. Its own words may quote a key, so they go only to the log."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from core.llm import exceptions
from core.models.errors import Declined, KeyRefused, ModelFailed, Overflow, TryAgain
from core.models.settings import NamedModel
from core.models.transport import REPLY_BYTES, was_too_large
from core.wording import size

_OVERFLOW = re.compile(
    r"maximum context length|context_length_exceeded|prompt is too long|exceed context limit|maximum model length"
    r"|exceeds the (?:available )?context (?:size|length|window)|exceed_context_size|context size has been exceeded"
    r"|context length is only|input is too long|request too large",
    re.I,
)
_WINDOW = re.compile(
    r"(?:context length is(?: only)?|context length of|maximum model length(?: of| is)?|available context size"
    r"|tokens allowed|configured limit of|n_ctx\W*:|\d(?: tokens)? >) ?\(?(\d[\d,]{2,})",
    re.I,
)
_NO_CREDIT = re.compile(
    r"insufficient[_ ](?:quota|credits|balance)|credit balance is too low|reached your specified .{0,20}usage limits",
    re.I,
)
_WAIT = re.compile(r"(?:(?:retry|try again) in |retryDelay\W+)(\d+(?:\.\d+)?) ?(ms|s)", re.I)
_NO_TOOLS = {
    "does not support tools": "choose a model that can call tools",
    "--enable-auto-tool-choice": "start vLLM with --enable-auto-tool-choice and --tool-call-parser",
    "--jinja": "start llama-server with --jinja",
}
_OPERATOR = "Whoever runs Hartline should"


def explain(error: Exception, settings: NamedModel) -> ModelFailed:
    words, status = str(error), getattr(error, "status_code", None)
    if was_too_large(error):
        return ModelFailed(f"The model's reply is larger than the limit of {size(REPLY_BYTES)}, so I ended it.")
    if isinstance(error, exceptions.ContextWindowExceededError) or status == 413 or _OVERFLOW.search(words):
        overflow = Overflow("This is too long for the model's context window. Try less at once, or send it as a file.")
        if window := _WINDOW.search(words):
            overflow.window = int(window[1].replace(",", ""))
        return overflow
    if isinstance(error, exceptions.ContentPolicyViolationError):
        return Declined()
    wait = _wait(error)
    # Gemini has the same words for a limit by the minute, but then says how long to wait.
    if status == 402 or _NO_CREDIT.search(words) or ("exceeded your current quota" in words and wait is None):
        return ModelFailed(f"The model's quota or credit is used up. {_OPERATOR} check the account with its provider.")
    for sign, remedy in _NO_TOOLS.items():
        if sign in words:
            return ModelFailed(f"The model's server would not take my tools. {_OPERATOR} {remedy}.")
    check = f"{_OPERATOR} check"
    if status in (401, 403) or isinstance(error, exceptions.AuthenticationError):
        return KeyRefused(f"The model's provider refused my key. {check} {settings.where('api_key')}.")
    if status == 404:
        pulled = ", and that Ollama has pulled it" if settings.model.startswith("ollama") else ""
        return ModelFailed(f"The model was not found. {check} {settings.where('model', 'base_url')}{pulled}.")
    if status in (400, 405, 422):
        where = settings.where("model", *(["options"] if settings.options else []))
        return ModelFailed(f"The model refused my request. {check} {where}, and the log for the reason.")
    if status == 429:
        passing = TryAgain("The model's provider is limiting my requests. Please try again in a while.")
    elif isinstance(error, exceptions.Timeout):
        passing = TryAgain("The model took too long to reply. Please try again.")
    else:
        passing = TryAgain("The model could not be reached, or its server failed. Please try again in a while.")
    passing.seconds = wait
    return passing


def _wait(error: Exception) -> float | None:
    given = getattr(error, "litellm_response_headers", None) or getattr(getattr(error, "response", None), "headers", {})
    headers = {name.lower(): value for name, value in given.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    said = _WAIT.search(str(error))
    return float(said[1]) / (1000 if said[2] == "ms" else 1) if said else None
