"""The Prometheus metrics that count what this process has done since it started.

Labels come from the code or the settings. A series starts at zero, or `increase()` would miss its first event.
"""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics

from core.adapter import GiveUp, OutcomeUnknown, PlatformError, Reformat, Repost, RetryAfter, StreamEnded
from storage.records import Amount, FiringOutcome, Usage

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()

_OUTCOMES = {
    "chat": ("done", "unmet", "asked", "waiting", "failed"),
    "schedule": tuple(each for each in get_args(FiringOutcome) if each != "stopped"),
}
_ERRORS: dict[type[PlatformError], str] = {
    RetryAfter: "unavailable",
    OutcomeUnknown: "unconfirmed",
    GiveUp: "refused",
    Reformat: "markup",
    Repost: "not_editable",
    StreamEnded: "stream_ended",
}
_QUICK = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900)
_SLOW = (1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"hartline_{name}_total", meaning, labels, registry=REGISTRY)


def _histogram(name: str, meaning: str, label: str, buckets: tuple[float, ...]) -> Histogram:
    return Histogram(f"hartline_{name}_seconds", meaning, [label], registry=REGISTRY, buckets=buckets)


RUNS = _counter("runs", "Runs that this process has let go of.", "trigger", "outcome")
RUNS_ACTIVE = Gauge("hartline_runs_active", "Runs that this process is working on.", registry=REGISTRY)
RUNS_RECOVERED = _counter("runs_recovered", "Runs taken up after the death of a process that held them.")
RUN_SECONDS = _histogram("run_duration", "The working time of runs that ended here.", "trigger", _SLOW)
MODEL_CALLS = _counter("model_calls", "Calls to chat models.", "model", "outcome")
MODEL_SECONDS = _histogram("model_call_duration", "Calls to chat models that were answered.", "model", _QUICK)
TOKENS = _counter("tokens", "Tokens. The kinds do not overlap.", "model", "kind")
DOLLARS = _counter("cost_dollars", "The cost of calls whose price is known.", "model")
DELIVERIES = _counter("deliveries", "Attempts to post, edit or delete a message.", "platform")
DELIVERY_LAG = _histogram("delivery_lag", "From a message's entering the outbox to its post.", "platform", _QUICK)
PLATFORM_ERRORS = _counter("platform_errors", "Attempts at a delivery that met an error.", "platform", "error")
DISCONNECTS = _counter("platform_disconnects", "Connections that were lost, or could not be made.", "platform")

for _trigger, _outcomes in _OUTCOMES.items():
    RUN_SECONDS.labels(_trigger)
    for _outcome in (*_outcomes, "interrupted", "error"):
        RUNS.labels(_trigger, _outcome)


def expect_platform(platform: str) -> None:
    for metric in (DELIVERIES, DELIVERY_LAG, DISCONNECTS):
        metric.labels(platform)
    for error in ("rate_limited", *_ERRORS.values()):
        PLATFORM_ERRORS.labels(platform, error)


def expect_model(model: str) -> None:
    MODEL_SECONDS.labels(model)
    used(model, Usage(0, 0))
    for outcome in ("ok", "failed", "cancelled"):
        MODEL_CALLS.labels(model, outcome)


def label_of(error: PlatformError) -> str:
    if isinstance(error, RetryAfter) and error.seconds:
        return "rate_limited"
    return next((label for kind, label in _ERRORS.items() if isinstance(error, kind)), _ERRORS[GiveUp])


def used(model: str, usage: Usage) -> None:
    kinds = {
        "input": usage.input_tokens - usage.cached_tokens,
        "cached": usage.cached_tokens,
        "output": usage.output_tokens,
    }
    # The counts are a server's word, and a counter refuses to go down.
    for kind, count in kinds.items():
        TOKENS.labels(model, kind).inc(max(count, 0))
    DOLLARS.labels(model).inc(max(usage.cost or 0, 0))


def read(model: str, amount: Amount) -> None:
    """For a model that writes no tokens: one that embeds, or transcribes."""
    used(model, Usage(amount.tokens, 0, cost=amount.cost))
