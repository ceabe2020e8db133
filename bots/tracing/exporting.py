"""Sending spans over OTLP. Only a server whose traces are on imports this."""

import hmac
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from structlog.contextvars import bound_contextvars

from core.telemetry.spans import Span

LAST_CALL_SECONDS = 1.5


class _Ids(RandomIdGenerator):
    """The SDK has no other way to be told a span's ids."""

    given: tuple[int, int] | None = None

    def generate_trace_id(self) -> int:
        return self.given[0] if self.given else super().generate_trace_id()

    def generate_span_id(self) -> int:
        return self.given[1] if self.given else super().generate_span_id()


class Exporter:
    """The ids of a run's trace and of its root follow from its number, so every replica knows them without a query.

    The provider is not made the global one, since libraries would put errors' texts into spans of their own.
    """

    def __init__(self, key: str) -> None:
        """The `key` is the same on every replica, and keeps two installations' traces apart."""
        self._key, self._ids, version = key.encode(), _Ids(), metadata.version("hartline")
        ours = {"service.name": "hartline", "service.version": version, "host.name": socket.gethostname()}
        resource = Resource.create(ours).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, id_generator=self._ids, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("hartline", version)

    @contextmanager
    def record(self, span: Span) -> Iterator[None]:
        started = self._start(span)
        ids = started.get_span_context()
        in_log = (
            {"trace_id": f"{ids.trace_id:032x}", "span_id": f"{ids.span_id:016x}"} if started.is_recording() else {}
        )
        current = trace.use_span(started, end_on_exit=True, record_exception=False, set_status_on_exception=False)
        with current, bound_contextvars(**in_log):
            try:
                yield
            finally:
                started.set_attributes(_attributes(span))
                if span.error:
                    started.set_attribute("error.type", span.error)
                    started.set_status(trace.StatusCode.ERROR)

    def close(self) -> None:
        """A collector that is down must not hold the process up."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(LAST_CALL_SECONDS)

    def _start(self, span: Span) -> trace.Span:
        parent = None
        if span.run_id is not None:
            digest = hmac.digest(self._key, f"trace of run {span.run_id}".encode(), "sha256")
            ids = int.from_bytes(digest[:16]), int.from_bytes(digest[16:24])
            self._ids.given, parent = (ids, Context()) if span.is_root else (None, self._under(*ids))
        kind = trace.SpanKind.CLIENT if span.is_outgoing else trace.SpanKind.INTERNAL
        try:
            return self._tracer.start_span(span.name, parent, kind, _attributes(span))
        finally:
            self._ids.given = None

    def _under(self, trace_id: int, span_id: int) -> Context:
        """The standard samplers go by the trace's id, so asking again gives the root's own verdict."""
        is_sampled = (
            self._provider.sampler.should_sample(Context(), trace_id, "").decision is Decision.RECORD_AND_SAMPLE
        )
        flags = trace.TraceFlags(trace.TraceFlags.SAMPLED if is_sampled else trace.TraceFlags.DEFAULT)
        root = trace.NonRecordingSpan(trace.SpanContext(trace_id, span_id, is_remote=True, trace_flags=flags))
        return trace.set_span_in_context(root, Context())


def _attributes(span: Span) -> dict[str, str | int | float | bool]:
    return {name: value for name, value in span.attributes.items() if value is not None}
