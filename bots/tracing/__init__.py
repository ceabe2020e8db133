"""Switching traces on, by OpenTelemetry's own variables. A fault in them is logged, and the server goes on without."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import unquote

import structlog

from bots import logs
from bots.http.guard import own_token
from bots.variables import secrets_in
from core.policy import secrets
from core.telemetry import spans

log = structlog.get_logger()

PROTOCOL = "http/protobuf"
MISSING_EXTRA = "they need the extra `tracing`. Install it with: pip install 'hartline[tracing]'"


@contextmanager
def traced(home: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if _is_wanted(os.environ) and (fault := _unsupported(os.environ) or _start(stack, home)):
            log.error(f"Traces are off: {fault}")
        yield


def _start(stack: ExitStack, home: Path) -> str:
    hidden = _credentials(os.environ)
    logs.hide(hidden)
    secrets.hide(hidden)
    try:
        from bots.tracing.exporting import Exporter
    except ModuleNotFoundError:
        return MISSING_EXTRA
    try:
        exporter = Exporter(own_token(home))
    except ValueError as error:
        return f"OpenTelemetry refused one of the OTEL_ variables: {error}"
    stack.callback(exporter.close)
    stack.enter_context(spans.recorded_by(exporter.record))
    log.info("Traces are on")
    return ""


def _is_wanted(environment: Mapping[str, str]) -> bool:
    exporter = _word(environment, "OTEL_TRACES_EXPORTER")
    is_off = exporter == "none" or _word(environment, "OTEL_SDK_DISABLED") == "true"
    return not is_off and any([exporter, *(_word(environment, name) for name in _otlp("ENDPOINT"))])


def _unsupported(environment: Mapping[str, str]) -> str:
    if (exporter := _word(environment, "OTEL_TRACES_EXPORTER")) not in ("", "otlp"):
        return f"OTEL_TRACES_EXPORTER is {exporter}, and Hartline has only otlp."
    name = next((name for name in _otlp("PROTOCOL") if _word(environment, name)), "")
    if name and (protocol := _word(environment, name)) != PROTOCOL:
        return f"{name} is {protocol}, and Hartline speaks only {PROTOCOL}. Collectors take that on port 4318."
    name = next((name for name in _otlp("ENDPOINT") if _word(environment, name)), "")
    if name and not _word(environment, name).startswith(("http://", "https://")):
        return f"{name} should start with http:// or https://."
    return ""


def _credentials(environment: Mapping[str, str]) -> list[str]:
    pairs = [pair.partition("=") for name in _otlp("HEADERS") for pair in environment.get(name, "").split(",")]
    headers = {name.strip(): unquote(value.strip()) for name, _, value in pairs}
    # Some vendors' keys go under any name at all, but a short value such as a tenant's name is none.
    keys = [value for value in headers.values() if len(value) >= 20]
    return [*keys, *secrets_in([headers, *(environment.get(name, "") for name in _otlp("ENDPOINT"))])]


def _otlp(setting: str) -> tuple[str, str]:
    """The first wins."""
    return f"OTEL_EXPORTER_OTLP_TRACES_{setting}", f"OTEL_EXPORTER_OTLP_{setting}"


def _word(environment: Mapping[str, str], name: str) -> str:
    return environment.get(name, "").strip().lower()
