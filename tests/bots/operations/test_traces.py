import asyncio
import json
import signal
import sys

import pytest
from structlog.testing import capture_logs

from bots.tracing import traced
from core.telemetry.spans import Span, during
from tests.databases import empty_database
from tests.emulators import collector as otlp
from tests.emulators.base import until
from tests.emulators.model import KEY, Failure, Reply, call, in_turn
from tests.outcomes import answers

PRIVATE = "aardvark"


@pytest.fixture
async def collector():
    async with otlp.Collector() as collector:
        yield collector


@pytest.fixture
def tracing(collector, tmp_path, monkeypatch):
    """Runs a block as a server would, with those variables, and returns what was logged."""

    async def run(block, home=tmp_path, **env):
        def within():
            with capture_logs() as lines, traced(home):
                block()
            return [line["event"] for line in lines]

        home.mkdir(exist_ok=True)
        for name, value in (collector.env | env).items():
            monkeypatch.setenv(name, value)
        return await asyncio.to_thread(within)

    return run


def spans(name, **options):
    def block():
        for run_id in range(1, 41):
            with during(Span(name, run_id=run_id, **options)):
                pass

    return block


async def test_a_run_is_one_trace_across_replicas_and_its_log_lines_carry_its_id(hartline, chat, model, collector):
    outage = [Failure(500, f"No {PRIVATE} for {KEY}", {"Retry-After": "0"})]
    lead = in_turn(
        call("task", description=PRIVATE, prompt=PRIVATE),
        call(PRIVATE),
        call("use_tool", name="read_file", arguments={"path": f"{PRIVATE}.txt"}),
        Reply(f"The {PRIVATE} is well.", usage=(1000, 100, 400)),
    )

    def script(request):
        if "Your task" in request.texts[0]:
            return outage.pop() if outage else f"One {PRIVATE}."
        return lead(request)

    model.script = script
    async with empty_database("postgresql", migrated=True) as url:
        hartline.env |= chat.env | collector.env | {"HARTLINE_DATABASE_URL": url, "HARTLINE_LOG_FORMAT": "json"}
        servers = []
        for role in ("ingress", "worker"):
            hartline.env["OTEL_SERVICE_NAME"] = role
            servers.append(await hartline.start("serve", role))
        await until(lambda: chat.connections, timeout=120, what=lambda: servers[0].log)
        chat.inject("post", "unavailable")
        place = await chat.mention(f"How is the {PRIVATE}?")
        await until(lambda: answers(chat, place), timeout=120)
        # The spans that are still in a batch leave as the servers stop.
        assert await asyncio.gather(*(each.end(signal.SIGTERM) for each in servers)) == [0, 0]

    [root], [task], [child] = map(collector.named, ("invoke_agent lead", "execute_tool task", "invoke_agent general"))
    assert {span.trace for span in collector.spans} == {root.trace}
    assert (root.parent, task.parent, child.parent) == ("", root.id, task.id)
    assert (root.attributes["hartline.run.id"], root.attributes["hartline.run.outcome"]) == (1, "done")
    calls = collector.named("chat scripted")
    assert [span.parent for span in calls] == [root.id, child.id, child.id, root.id, root.id, root.id]
    assert [span.attributes.get("error.type") for span in calls if span.has_failed] == ["TryAgain"]
    assert {name: value for name, value in calls[-1].attributes.items() if name.startswith("gen_ai.")} == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 100,
        "gen_ai.usage.cache_read.input_tokens": 400,
    }
    for name in ("execute_tool unknown", "execute_tool read_file"):
        assert [(span.parent, span.has_failed) for span in collector.named(name)] == [(root.id, True)]
    sends = [span for span in collector.spans if span.name.startswith("deliver ")]
    assert {(span.parent, span.resource["service.name"]) for span in sends} == {(root.id, "ingress")}
    assert [span.attributes["error.type"] for span in sends if span.has_failed] == ["unavailable"]
    assert not [word for word in (PRIVATE, KEY, chat.user, place.channel) if word.encode() in collector.bytes]

    lines = {line["message"]: line for each in servers for line in map(json.loads, each.log.splitlines())}
    failure = lines["The model call failed"]
    assert (failure["run"], failure["subagent"], failure["span_id"]) == (1, 2, calls[1].id)
    assert f"No {PRIVATE} for ***" in failure["error"]
    assert (lines["Run done"]["run"], lines["Run done"]["trace_id"]) == (1, root.trace)
    assert lines["Delivery will be tried again"]["run"] == 1
    assert "run" not in lines["Stopping"]


async def test_processes_sample_the_same_runs_and_two_installations_share_no_trace(tracing, collector, tmp_path):
    half = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.5"}
    await tracing(spans("run", is_root=True), **half)
    await tracing(spans("later"), **half)
    await tracing(spans("elsewhere", is_root=True), tmp_path / "other", **half)
    roots = {(span.trace, span.id) for span in collector.named("run")}
    assert 0 < len(roots) < 40
    assert {(span.trace, span.parent) for span in collector.named("later")} == roots
    assert roots.isdisjoint((span.trace, span.id) for span in collector.named("elsewhere"))
    assert {span.resource["service.name"] for span in collector.spans} == {"hartline"}


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("OTEL_SDK_DISABLED", "True", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "OTEL_TRACES_EXPORTER is zipkin"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "OTEL_EXPORTER_OTLP_PROTOCOL is grpc"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "127.0.0.1", "should start with http://"),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "-1", "max_queue_size must be a positive integer"),
    ],
)
async def test_a_variable_that_keeps_traces_off_stops_nothing_else(tracing, collector, name, value, said):
    lines = await tracing(spans("run"), **{name: value})
    assert [line.startswith("Traces are off") and said in line for line in lines] == [True] * bool(said)
    assert not collector.spans


async def test_without_the_extra_the_log_names_it(tracing, monkeypatch):
    monkeypatch.delitem(sys.modules, "bots.tracing.exporting", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.trace", None)
    [line] = await tracing(spans("run"))
    assert "hartline[tracing]" in line


async def test_with_traces_off_a_server_imports_no_opentelemetry(hartline):
    program = (
        "import sys, pathlib, bots.serve\n"
        "with bots.serve.traced(pathlib.Path()): print([name for name in sys.modules if name == 'opentelemetry'])"
    )
    process = await hartline.start("-c", program, program=sys.executable)
    assert (await process.end(), process.out) == (0, "[]\n")
