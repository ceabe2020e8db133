"""Each kind of work as the log, the metrics and a trace see it. Spans follow OpenTelemetry's GenAI conventions."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from structlog.contextvars import bound_contextvars

from core.adapter import PlatformError
from core.telemetry import counts
from core.telemetry.spans import Span, during
from storage.records import LeaseLost, OutboxRow, Run, Usage

_OPERATION = "gen_ai.operation.name"
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
"""Where the conventions' name is not LiteLLM's."""


async def run(claimed: Run, work: Callable[[Run], Awaitable[str]]) -> None:
    """One process's share of a run. The work returns its outcome."""
    trigger, began = "schedule" if claimed.is_scheduled else "chat", time.monotonic()
    span = _agent("lead", run_id=claimed.id, is_root=claimed.fence == 1)
    span.note({"gen_ai.conversation.id": claimed.thread_id, "hartline.run.id": claimed.id})
    span.note({"hartline.platform": claimed.address.platform, "hartline.run.trigger": trigger})
    counts.RUNS_RECOVERED.inc(bool(claimed.crashes))
    outcome = "error"
    with counts.RUNS_ACTIVE.track_inprogress(), during(span):
        try:
            outcome = await work(claimed)
            counts.RUN_SECONDS.labels(trigger).observe(claimed.worked + time.monotonic() - began)
            span.error = outcome if outcome in ("failed", "blocked") else ""
        except (asyncio.CancelledError, LeaseLost):
            outcome = "interrupted"
            raise
        finally:
            counts.RUNS.labels(trigger, outcome).inc()
            span.note({"hartline.run.outcome": outcome})


@contextmanager
def subagent(child_id: int, kind: str | None) -> Iterator[None]:
    """`kind` is one of those in the settings."""
    with bound_contextvars(subagent=child_id), during(_agent(kind or "general")) as span:
        span.note({"hartline.subagent.id": child_id})
        yield


def tool(name: str) -> AbstractContextManager[Span]:
    return during(Span(f"execute_tool {name}", {_OPERATION: "execute_tool", "gen_ai.tool.name": name}))


@contextmanager
def model_call(name: str, provider: str, model: str) -> Iterator[Callable[[Usage], None]]:
    """`name` is the model's in the settings. The block tells what the call has used, also if it then fails."""
    span = Span(f"chat {model}", {_OPERATION: "chat", "gen_ai.request.model": model}, is_outgoing=True)
    span.note({"gen_ai.provider.name": _PROVIDERS.get(provider, provider), "hartline.model": name})

    def used(usage: Usage) -> None:
        counts.used(name, usage)
        span.note(
            {
                "gen_ai.usage.input_tokens": usage.input_tokens,
                "gen_ai.usage.output_tokens": usage.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
                "hartline.usage.estimated": usage.estimated,
                "hartline.usage.dollars": usage.cost,
            }
        )

    outcome, began = "failed", time.monotonic()
    with during(span):
        try:
            yield used
            outcome = "ok"
            counts.MODEL_SECONDS.labels(name).observe(time.monotonic() - began)
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        finally:
            counts.MODEL_CALLS.labels(name, outcome).inc()


@contextmanager
def delivery(platform: str, row: OutboxRow) -> Iterator[Callable[[bool | PlatformError, float], None]]:
    """The block tells how its call ended, and when. False means that there was nothing left to show."""
    span = Span(f"deliver {row.kind}", {"hartline.platform": platform}, is_outgoing=True, run_id=row.run_id)
    span.note({"hartline.run.id": row.run_id, "hartline.outbox.id": row.id})

    def ended(outcome: bool | PlatformError, now: float) -> None:
        counts.DELIVERIES.labels(platform).inc(outcome is not False)
        if isinstance(outcome, PlatformError):
            span.error = counts.label_of(outcome)
            counts.PLATFORM_ERRORS.labels(platform, span.error).inc()
        # A card gives way to answers on purpose, and an edit's row is as old as its first post.
        elif outcome and row.kind != "card" and not row.message_id:
            counts.DELIVERY_LAG.labels(platform).observe(max(now - row.created_at, 0))

    with during(span):
        yield ended


def _agent(name: str, *, run_id: int | None = None, is_root: bool = False) -> Span:
    attributes = {_OPERATION: "invoke_agent", "gen_ai.agent.name": name}
    return Span(f"invoke_agent {name}", attributes, run_id=run_id, is_root=is_root)
