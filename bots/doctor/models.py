"""Whether each model answers, and can call a tool."""

import asyncio
import importlib
import json
import secrets
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from bots.doctor.limits import limited
from bots.settings import Configuration
from core.checkup import Finding
from core.models.errors import KeyRefused, ModelFailed, TryAgain
from core.models.settings import NO_MODEL, NamedModel, provider
from core.policy.secrets import scrubbed
from core.wording import one_line
from storage.records import Usage

SECONDS = 120
"""A local server may have to load the model first."""
TOOL = {
    "name": "report_number",
    "description": "Report the number that you were given.",
    "parameters": {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
}
NAME_ONE = "Run `hartline setup` to name a model."


async def check_all(config: Configuration) -> list[Finding]:
    settings = config.settings
    if not settings.default_model:
        return [starter(config)]
    others = (settings.summary_model, settings.memory_model, settings.moderation_judge)
    used = [
        *settings.choices,
        *settings.fallback_models,
        *others,
        *(kind.model for kind in settings.subagents.values()),
    ]
    names = dict.fromkeys(name for name in used if name and name != NO_MODEL)
    found = await asyncio.gather(*(check(name, settings.named(name)) for name in names))
    return [finding for each in found for finding in each]


def starter(config: Configuration) -> Finding:
    """It is not tried: that takes gigabytes, which a running server already holds."""
    if find_spec("mistralrs") is None:
        return Finding("model", "failure", "No model is set, and the `starter` extra is not installed.", NAME_ONE)
    name = config.settings.starter_model
    is_here = Path(name).expanduser().is_dir() or (config.cache / "models" / name).is_dir()
    state = "It was not tried." if is_here else "Its several gigabytes are downloaded at the first start."
    detail = f"No model is set, so the starter model {name} answers, which is slow and often wrong. {state}"
    return Finding("model", "warning", detail, NAME_ONE)


async def check(name: str, settings: NamedModel) -> Sequence[Finding]:
    if settings.api_key and not settings.api_key.get_secret_value().isascii():
        detail = f"{name}: Its key holds a character that no key has, which may be invisible."
        return [Finding("model", "failure", detail, f"Check {settings.where('api_key')}, and copy it again.")]
    # LiteLLM takes seconds to import, which are not the model's.
    await asyncio.to_thread(importlib.import_module, "core.models.catalogue")
    remedy = f"Check {settings.where('model', 'base_url')}, and that its server is up and can be reached from here."
    return await limited(
        "model", _call(name, settings, remedy), min(SECONDS, settings.timeout_seconds or SECONDS), remedy
    )


async def _call(name: str, settings: NamedModel, if_unreachable: str) -> list[Finding]:
    from core.models.catalogue import Models

    model, number, began = await Models().get(name, settings), 1000 + secrets.randbelow(9000), time.monotonic()
    asked = [
        {"role": "system", "content": "You do as you are asked."},
        {"role": "user", "content": f"Call the tool {TOOL['name']} with the number {number}."},
    ]
    try:
        reply = await model.reply(asked, [{"type": "function", "function": TOOL}], lambda _: None)
    except ModelFailed as failure:
        return [_explained(name, settings, failure, if_unreachable)]
    calls = [call["function"] for call in reply.message.get("tool_calls") or ()]
    if not any(call["name"] == TOOL["name"] and str(number) in json.dumps(call["arguments"]) for call in calls):
        remedy = "Choose a model that can call tools. A server of your own may need tool calls turned on."
        return [
            Finding(
                "model", "failure", f"{name} answered, but did not make the tool call that it was asked for.", remedy
            )
        ]
    unpriced = " No price is known, so only budgets in tokens hold it." * (model.price(Usage(1, 1)) is None)
    seconds = time.monotonic() - began
    return [
        Finding(
            "model", "ok", f"{name} made a tool call in {seconds:.1f} s. Window: {model.window:,} tokens.{unpriced}"
        )
    ]


def _explained(name: str, settings: NamedModel, failure: ModelFailed, if_unreachable: str) -> Finding:
    """Its message is for a chat, where the provider's own words are kept back. A refusal's may quote the key."""
    cause, _, advice = str(failure).partition(" Whoever runs Hartline should ")
    said = (
        failure.__context__
        and not isinstance(failure, KeyRefused)
        and one_line(scrubbed(str(failure.__context__)), 300)
    )
    if isinstance(failure, TryAgain):
        cause = cause.partition(" Please try again")[0]
    remedy = advice[:1].upper() + advice[1:].replace(", and the log for the reason", "") or if_unreachable
    is_like_openai = provider(settings.model) in ("openai", "hosted_vllm") and settings.base_url
    if is_like_openai and "not found" in cause and not str(settings.base_url).rstrip("/").endswith("/v1"):
        remedy += " The address of such a server usually ends in /v1."
    return Finding("model", "failure", f"{name}: {cause}{f' ({said})' if said else ''}", remedy)
