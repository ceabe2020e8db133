"""A receiver of OTLP over HTTP, which decodes with OpenTelemetry's own protocol definitions."""

from dataclasses import dataclass

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from tests.emulators.base import Server

KEY = "key-of-the-collector-0123456789"
PROTOBUF = "application/x-protobuf"


@dataclass
class Received:
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict
    resource: dict
    has_failed: bool


class Collector(Server):
    def __init__(self):
        self.spans = []
        self.bytes = b""

    @property
    def env(self):
        return {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url, "OTEL_EXPORTER_OTLP_HEADERS": f"x-team={KEY}"}

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def routes(self):
        return [web.post("/v1/traces", self._receive)]

    async def _receive(self, request):
        if request.headers.get("x-team") != KEY or request.content_type != PROTOBUF:
            raise web.HTTPUnauthorized
        body = await request.read()
        self.bytes += body
        for source in ExportTraceServiceRequest.FromString(body).resource_spans:
            for span in (span for scope in source.scope_spans for span in scope.spans):
                ids = (each.hex() for each in (span.trace_id, span.span_id, span.parent_span_id))
                has_failed = span.status.code == span.status.STATUS_CODE_ERROR
                self.spans.append(Received(span.name, *ids, _values(span), _values(source.resource), has_failed))
        return web.Response(body=ExportTraceServiceResponse().SerializeToString(), content_type=PROTOBUF)


def _values(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}
