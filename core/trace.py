"""Everything that a run did, put together from its rows. This is the public form that `hartline runs export` prints."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from core.tools import effects
from core.tools.effects import Summarised
from storage.database import Work
from storage.records import Entry, Json, ModelInput, TracedModelCall, TracedRun, TracedToolCall

FORMAT = 1


def overview(run: TracedRun) -> Json:
    return {
        "id": run.id,
        "state": "running" if run.state == "delegated" else run.state,
        **run.address._asdict(),
        "principal": run.principal,
        "name": run.request.get("name", ""),
        "request": run.request.get("text", ""),
        **_span(run.created_at, run.finished_at),
        "steps": run.steps,
        "usage": asdict(run.usage),
    }


async def trace(work: Work, run: TracedRun) -> Json:
    """`run` is a lead's. Messages and prompts stand once, and each call refers to them."""
    model_calls = await work.traces.model_calls(run.id)
    tracer = _Tracer(
        run,
        await work.traces.children(run.id),
        await work.transcript.behind(run.thread_id, run.id),
        model_calls,
        await work.traces.tool_calls(run.id),
    )
    whole = {**overview(run), "events": tracer.events(run.id)}
    return {
        "format": FORMAT,
        "run": whole,
        "messages": {str(entry_id): tracer.entries[entry_id].message for entry_id in sorted(tracer.referred)},
        "prompts": await work.traces.prompts(list({call.given.prompt for call in model_calls})),
    }


class _Tracer:
    def __init__(
        self,
        lead: TracedRun,
        children: Sequence[TracedRun],
        entries: Sequence[Entry],
        model_calls: Sequence[TracedModelCall],
        tool_calls: Sequence[TracedToolCall],
    ) -> None:
        self.entries = {entry.id: entry for entry in entries}
        self.referred: set[int] = set()
        self._children = {(lead.id, child.parent_step, child.parent_index): child for child in children}
        self._model_calls, self._tool_calls = model_calls, tool_calls
        self._summaries: dict[int, Summarised] = {}
        self._replies: dict[tuple[int, int], Json] = {}
        # The lead's context also holds the thread's earlier runs.
        self._contexts: dict[int, list[Entry]] = defaultdict(list)
        child_ids = {child.id for child in children}
        for entry in entries:
            if summaries := [each for each in effects.load(entry.effects) if isinstance(each, Summarised)]:
                self._summaries[entry.id] = summaries[0]
            else:
                self._contexts[entry.run_id if entry.run_id in child_ids else lead.id].append(entry)
            if entry.message.get("tool_calls"):
                self._replies[entry.run_id, entry.step] = entry.message

    def events(self, run_id: int) -> list[Json]:
        """In the order in which they began."""
        replies = {call.reply_id for call in self._model_calls}
        timed = [
            *(
                (entry.created_at, self._message(entry))
                for entry in self._contexts[run_id]
                if entry.run_id == run_id and entry.message["role"] != "tool" and entry.id not in replies
            ),
            *((call.started_at, self._model_call(call)) for call in self._model_calls if call.run_id == run_id),
            *((call.started_at, self._tool_call(call)) for call in self._tool_calls if call.run_id == run_id),
        ]
        return [event for _, event in sorted(timed, key=lambda each: each[0])]

    def _message(self, entry: Entry) -> Json:
        """What people wrote, and the words with which Hartline itself ended a run."""
        return {"type": "message", "at": _time(entry.created_at), "message": entry.message}

    def _model_call(self, call: TracedModelCall) -> Json:
        given = call.given
        self.referred.update(messages := self._input(call.run_id, given))
        return {
            "type": "model",
            "id": f"m{call.id}",
            "purpose": given.purpose,
            "model": given.model,
            **_span(call.started_at, call.finished_at),
            "input": {"prompt": given.prompt, "messages": list(map(str, messages)), "extra": given.extra},
            "output": self.entries[call.reply_id].message if call.reply_id else call.output,
            "error": call.error,
            "usage": asdict(call.usage),
        }

    def _input(self, run_id: int, given: ModelInput) -> list[int]:
        ids = [entry.id for entry in self._contexts[run_id] if entry.id <= given.through_id]
        if given.summary_id is None:
            return ids
        return [given.summary_id, *filter(self._summaries[given.summary_id].leaves, ids)]

    def _tool_call(self, call: TracedToolCall) -> Json:
        function = self._replies[call.run_id, call.step]["tool_calls"][call.index]["function"]
        event = {
            "type": "tool",
            "id": f"t{call.run_id}.{call.step}.{call.index + 1}",
            "tool": function["name"],
            **_span(call.started_at, call.finished_at),
            "input": function["arguments"],
            "output": self.entries[call.result_id].message["content"] if call.result_id else None,
            "tokens": call.tokens,
        }
        if child := self._children.get((call.run_id, call.step, call.index)):
            shown = ("id", "state", "started_at", "seconds", "steps", "usage")
            event["subagent"] = {key: overview(child)[key] for key in shown} | {"events": self.events(child.id)}
        return event


def _span(start: float, end: float | None) -> Json:
    return {"started_at": _time(start), "seconds": None if end is None else round(end - start, 3)}


def _time(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
