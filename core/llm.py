"""LiteLLM, set up to contact nothing but the models that it is given. Importing it takes seconds."""

import logging
import os
import sys

from pydantic import HttpUrl, SecretStr

from storage.records import Json

# LiteLLM reads these as it is imported. Without them it downloads tables, and loads any .env that it can find.
for _table in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"):
    os.environ.setdefault(f"LITELLM_LOCAL_{_table}", "True")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
# HARTLINE_MAX_RUNS bounds the connections. A call that waited for one would use up its timeout.
# With 0, LiteLLM would leave aiohttp at its own limit of 100.
for _limit in ("AIOHTTP_CONNECTOR_LIMIT", "AIOHTTP_CONNECTOR_LIMIT_PER_HOST"):
    os.environ.setdefault(_limit, "65536")

import litellm  # noqa: E402
import openai  # noqa: E402
from litellm import exceptions  # noqa: E402
from litellm.litellm_core_utils.litellm_logging import Logging  # noqa: E402

from core.models.transport import bound_replies  # noqa: E402

__all__ = ["address", "exceptions", "litellm", "openai"]

# Its own handlers would write each line a second time, in their own format, and with our secrets in.
for _logger in ("LiteLLM", "LiteLLM Proxy", "LiteLLM Router"):
    logging.getLogger(_logger).handlers.clear()
litellm.suppress_debug_info = True
litellm.disable_hf_tokenizer_download = True
# With these two, counts that a server did not report stay at zero, and a table of zeros is not taken for a loop.
litellm.disable_token_counter = True
litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # type: ignore[attr-defined]
bound_replies()


def _for_callbacks_alone(method: str, otherwise: object) -> None:
    """LiteLLM prices each call three times over and writes a record of it, which is half of all that a call costs here.

    Hartline keeps its own accounts, so only a callback in a model's `options` would read those.
    """
    own = getattr(Logging, method, None)

    def if_wanted(call: Logging, *given: object, **named: object) -> object:
        is_wanted = call.dynamic_success_callbacks or call.dynamic_async_success_callbacks or litellm.callbacks
        return own(call, *given, **named) if own and (is_wanted or not call.stream) else otherwise

    setattr(Logging, method, if_wanted)


_for_callbacks_alone("response_cost_calculator", None)
_for_callbacks_alone("claim_stream_success", False)


def address(model: str, base_url: HttpUrl | None, api_key: SecretStr | None) -> Json:
    """The arguments that say where a model is."""
    key = api_key.get_secret_value() if api_key else None
    if base_url and not key and model.startswith("openai/") and "OPENAI_API_KEY" not in os.environ:
        key = "unused"  # A local server needs none, but the client will not call without one.
    return {"api_base": str(base_url).rstrip("/") if base_url else None, "api_key": key}
