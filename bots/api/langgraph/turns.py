"""One run of ours as messages. Its words come from the outbox, which holds only what people may see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import from_json

from bots.api.langgraph.shapes import AIMessage, Message, ToolMessage, Values
from core.cards import Todo
from core.gateway import parts, said
from core.tools.effects import From
from storage.records import Entry, Json, OutboxRow
from storage.web_runs import UNFINISHED, WebRun


@dataclass(frozen=True)
class Turn:
    requests: Sequence[WebRun]
    """Those that it has taken, or one that still waits."""
    entries: Sequence[Entry]
    posts: Sequence[OutboxRow]
    is_moderated: bool

    @property
    def has_ended(self) -> bool:
        return self.requests[0].status not in UNFINISHED

    @property
    def card(self) -> OutboxRow | None:
        return next((post for post in self.posts if post.kind == "card"), None)

    @property
    def todos(self) -> list[Todo]:
        return list(parts.card(self.card.payload).plan) if self.card else []

    @property
    def artifacts(self) -> list[str]:
        return [post.payload["path"] for post in self.posts if post.kind == "file" and "path" in post.payload]

    @cached_property
    def steps(self) -> list[Message]:
        """All before the answer. The calls' arguments are the model's words too, and moderation does not check them."""
        is_hidden = self.is_moderated or self.requests[0].is_withheld
        unplaced = [_human(run) for run in self.requests if _is_said(run)]
        notices = [post for post in self.posts if post.kind == "text" and not self._is_of_the_end(post)]
        messages, tools = list[Message](), dict[str, str]()
        items: list[Entry | OutboxRow] = [*self.entries, *notices]
        for item in sorted(items, key=lambda each: each.created_at):
            if isinstance(item, OutboxRow):
                messages.append(AIMessage(id=f"notice-{item.id}", content=text_of(item)))
            elif unplaced and any(effect["kind"] == From.kind for effect in item.effects):
                messages.append(unplaced.pop(0))
            elif not is_hidden:
                messages += _tool_use(item, tools)
        return [*messages, *unplaced]

    @cached_property
    def answer(self) -> AIMessage | None:
        """All that the run's end has posted, as one message. Until then, the preview.

        A preview can be discarded. A text that goes on from it keeps its id, and any other gets the next.
        """
        drafts = [post for post in self.posts if post.kind in ("preview", "discarded")]
        number, known = 0, ""
        for text in (post.payload["markdown"].rstrip() for post in drafts):
            if not known.startswith(text):
                number, known = number + (not text.startswith(known)), text
        if self.has_ended:
            final = "\n\n".join(text_of(post) for post in self.posts if self._is_of_the_end(post))
            number, known = number + (not final.startswith(known)), final
        elif not any(post.kind == "preview" for post in drafts):
            return None
        return AIMessage(id=f"answer-{self.requests[0].request.run_id}-{number}", content=known) if known else None

    @property
    def messages(self) -> list[Message]:
        return [*self.steps, self.answer] if self.has_ended and self.answer else self.steps

    def _is_of_the_end(self, post: OutboxRow) -> bool:
        """The only text that is ever revised is a preview that has become the answer."""
        if post.kind == "text":
            return bool(post.revision) or (self.has_ended and post.created_at == self.requests[0].updated_at)
        return post.kind in ("question", "answered", "panel") and not post.payload.get("is_optional")


def values_of(turns: Sequence[Turn], title: str) -> Values:
    return Values(
        messages=[message for turn in turns for message in turn.messages],
        title=title,
        todos=next((turn.todos for turn in reversed(turns) if turn.todos), []),
        artifacts=list(dict.fromkeys(path for turn in turns for path in turn.artifacts)),
    )


def text_of(post: OutboxRow) -> str:
    return str(post.payload.get("body") or post.payload["markdown"])


def _is_said(run: WebRun) -> bool:
    return run.request.state != "refused" and not said.load(run.request).approval


def _human(run: WebRun) -> Message:
    own_id = run.details.get("message_id") or f"human-{run.request.id}"
    return Message(type="human", id=own_id, content=said.load(run.request).text)


def _tool_use(entry: Entry, tools: dict[str, str]) -> Iterator[Message]:
    """`tools` has the name for each call's id. What the model wrote beside a call may be its unchecked answer."""
    message, own_id = entry.message, f"step-{entry.id}"
    if calls := [_call(each) for each in message.get("tool_calls", ())]:
        tools |= {each["id"]: each["name"] for each in calls}
        valid = [each for each in calls if each["type"] == "tool_call"]
        yield AIMessage(id=own_id, tool_calls=valid, invalid_tool_calls=[each for each in calls if each not in valid])
    elif call_id := message.get("tool_call_id"):
        yield ToolMessage(id=own_id, content=message["content"], name=tools.get(call_id), tool_call_id=call_id)


def _call(stored: Json) -> Json:
    written, call = stored["function"]["arguments"], {"id": stored["id"], "name": stored["function"]["name"]}
    try:
        arguments = from_json(written, allow_inf_nan=False)
    except ValueError:
        arguments = None
    if isinstance(arguments, dict):
        return call | {"type": "tool_call", "args": arguments}
    return call | {"type": "invalid_tool_call", "args": written, "error": None}
