"""Asking an operator's own server what its model can take."""

import json
import os
import re
from dataclasses import dataclass
from typing import Any

import aiohttp
import structlog

from core.models import ollama
from core.models.quirks import thinks_unasked
from core.models.settings import NamedModel
from core.web.download import read_body
from storage.records import Json

log = structlog.get_logger()

TIMEOUT_SECONDS = 2
MOST_BYTES = 8 * 2**20
_OPENAI_STYLE = ("openai", "hosted_vllm", "llamafile", "openai_like")


@dataclass(frozen=True)
class Served:
    window: int | None = None
    sees: bool | None = None
    may_start_thinking: bool = False


async def discover(settings: NamedModel) -> Served | None:
    """None if the server could not say just now."""
    provider, _, name = settings.model.partition("/")
    is_ollama = settings.model.startswith(ollama.PREFIXES)
    if not is_ollama and not (settings.base_url and provider in _OPENAI_STYLE):
        return Served()
    if settings.context_tokens and settings.vision is not None:
        return Served()
    key = settings.api_key.get_secret_value() if settings.api_key else None
    key = key or os.environ.get(f"{'OLLAMA' if is_ollama else provider.upper()}_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    timeout = aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)
    try:
        async with aiohttp.ClientSession(headers=headers, timeout=timeout, trust_env=True) as http:
            if is_ollama:
                return await _ask_ollama(http, ollama.root(settings), name)
            return await _ask_openai_style(http, str(settings.base_url).rstrip("/"), name)
    except (aiohttp.ClientError, TimeoutError) as error:
        log.warning("The model's server did not say how large its window is", model=name, error=type(error).__name__)
        return None
    except (ValueError, TypeError, AttributeError, RecursionError):
        return Served()  # It is some other kind of server, with answers of another shape.


async def _ask_ollama(http: aiohttp.ClientSession, root: str, name: str) -> Served:
    # A model that is not found may be pulled in a moment, so that is a reason to ask again too.
    request = http.post(f"{root}/api/show", json={"model": name}, allow_redirects=False, raise_for_status=True)
    async with request as response:
        shown = await _json(response)
    facts = shown.get("model_info") or {}
    trained = _size(facts.get(f"{facts.get('general.architecture')}.context_length"))
    chosen = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M)
    wanted = int(chosen[1]) if chosen else trained if shown.get("remote_host") else ollama.WINDOW
    window = min(filter(None, [trained, wanted]), default=None)
    abilities = shown.get("capabilities") or ()
    return Served(window, "vision" in abilities, "<think>" in shown.get("template", "") and "thinking" not in abilities)


async def _ask_openai_style(http: aiohttp.ClientSession, base: str, name: str) -> Served:
    models = (await _get(http, f"{base}/models")).get("data") or []
    # llama.cpp serves its one model under any name.
    entry: Json = next((each for each in models if each.get("id") == name), models[0] if len(models) == 1 else {})
    if entry.get("owned_by") == "library":
        log.warning("This looks like Ollama, which drops what does not fit its window. Name the model ollama_chat/NAME")
    if entry.get("owned_by") != "llamacpp":
        return Served(_size(entry.get("max_model_len")), None, thinks_unasked(entry.get("root") or ""))
    props = await _get(http, f"{base.removesuffix('/v1')}/props", model=entry.get("id", name))
    window = _size(props.get("default_generation_settings", {}).get("n_ctx"))
    return Served(window, props.get("modalities", {}).get("vision"), "<think>" in props.get("chat_template", ""))


async def _get(http: aiohttp.ClientSession, url: str, **query: str) -> Json:
    async with http.get(url, params=query, allow_redirects=False) as response:
        if response.status >= 500 or response.status == 429:
            response.raise_for_status()
        return await _json(response) if response.status == 200 else {}


async def _json(response: aiohttp.ClientResponse) -> Json:
    """One that is too large is as one that cannot be read."""
    return dict(json.loads(await read_body(response, MOST_BYTES) or b""))


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
