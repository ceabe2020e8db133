"""A reply as it streams in: what may be shown of it so far, and the message that it comes to."""

import secrets
import unicodedata
from collections.abc import Callable
from typing import Any

from core.llm import litellm
from core.models import arguments, repetition
from core.models.errors import Declined, Empty, ModelFailed, Unusable
from core.models.markup import settled
from core.models.quirks import Quirks
from core.models.reasoning import without_reasoning
from core.models.written_calls import CallReader
from storage.records import Json

MOST_CHARACTERS = 2_000_000
"""Several times what any model can write at once. The text is read on the event loop."""
_LOOP_CHECK_CHUNKS = 64
_SIGNATURES = ("provider_specific_fields", "extra_content")
_STRUCTURED = ("thinking_blocks", "reasoning_items", "provider_specific_fields")


class Draft:
    def __init__(self, reader: CallReader, quirks: Quirks, write: Callable[[str], None]) -> None:
        self._reader, self._quirks, self._write = reader, quirks, write
        self._text = self._reasoning = self._arguments = self._shown = ""
        self._structured: list[Any] = []
        self._details: list[Json] = []
        self._calls: list[Json] = []
        self._chunks = self._read_to = 0
        self.finish: str | None = None
        self.usage: Any = None

    @property
    def output(self) -> str:
        """All that the model has been paid to write."""
        return self._reasoning + self._text + self._arguments

    def add(self, chunk: Any) -> None:
        self.usage = getattr(chunk, "usage", None) or self.usage
        if not chunk.choices:
            return
        delta = chunk.choices[0].delta
        fields = {**vars(delta), **(delta.model_extra or {})}
        self.finish = chunk.choices[0].finish_reason or self.finish
        self._text += delta.content or ""
        self._reasoning += fields.get("reasoning_content") or fields.get("reasoning") or ""
        for detail in fields.get("reasoning_details") or ():
            self._add_detail(detail)
        if any(map(fields.get, _STRUCTURED)):
            self._structured.append(chunk)
        for piece in delta.tool_calls or ():
            self._add_call(piece)
        if len(self._text) + len(self._reasoning) + len(self._arguments) > MOST_CHARACTERS:
            raise ModelFailed(f"The model's reply passed the limit of {MOST_CHARACTERS:,} characters, so I ended it.")
        if delta.tool_calls:
            self.show("")
        # Each reading takes in the whole text, so a long text is read less often.
        elif delta.content and not self._calls and len(self._text) > self._read_to * 1.01:
            self._read_to = len(self._text)
            self.show(self._preview())
        self._chunks += 1
        if self._chunks % _LOOP_CHECK_CHUNKS == 0:
            self._refuse_a_loop(repetition.WORDS)

    def show(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self._write(text)

    def message(self) -> Json:
        """Raises ModelFailed if the reply is of no use."""
        cut_off = self.finish == "length"
        if self.finish == "content_filter":
            raise Declined
        if cut_off and self._chunks >= _LOOP_CHECK_CHUNKS:
            self._refuse_a_loop(repetition.AT_THE_LIMIT)
        built: Any = litellm.stream_chunk_builder(self._structured) if self._structured else None
        said: Json = built.choices[0].message.model_dump(exclude_none=True) if built else {}
        written = self._reader.read(self._answer(), ended=True)
        calls = [_finished(call, mend=not cut_off) for call in self._calls if call["name"]]
        calls = calls or [{"id": _new_id(), "type": "function", "function": call} for call in written.calls]
        if not calls and (written.unreadable or self._calls or self.finish == "tool_calls"):
            raise _unreadable_call(cut_off)
        if not calls and _is_blank(written.prose):
            raise _only_reasoning() if cut_off and self.output.strip() else Empty()
        self.show("" if calls else written.prose)
        message: Json = {"role": "assistant", "content": written.prose if written.prose.strip() else None}
        return message | ({"tool_calls": calls} if calls else {}) | self._wanted_back(said, bool(calls))

    def _preview(self) -> str:
        answer = without_reasoning(settled(self._text), ended=False)
        self._quirks.starts_thinking |= answer.unopened
        if self._maybe_thinking and not answer.marked:
            return ""
        prose = self._reader.read(answer.text, ended=False).prose
        return prose if prose.strip() else ""

    @property
    def _maybe_thinking(self) -> bool:
        return not self._reasoning and (self._quirks.starts_thinking or self._quirks.may_start_thinking)

    def _answer(self) -> str:
        answer = without_reasoning(self._text, ended=True)
        self._quirks.starts_thinking |= answer.unopened
        if self._maybe_thinking and not answer.marked:
            if self.finish == "length" or self._calls:
                return ""
            if answer.text.strip():
                self._quirks.may_start_thinking = False
        return answer.text

    def _wanted_back(self, said: Json, calling: bool) -> Json:
        kept = {key: said[key] for key in ("thinking_blocks", "reasoning_items") if said.get(key)}
        if self._details:
            kept["reasoning_details"] = self._details
        if self._reasoning and not kept and (calling or self._quirks.wants_reasoning):
            kept["reasoning_content"] = self._reasoning
        if signatures := said.get("provider_specific_fields", {}).get("thought_signatures"):
            kept["provider_specific_fields"] = {"thought_signatures": signatures}
        return kept

    def _add_call(self, piece: Any) -> None:
        """LiteLLM's own builder loses a call that has no id, as Ollama's has when it takes no arguments."""
        name, text = getattr(piece.function, "name", None), getattr(piece.function, "arguments", None) or ""
        call = next((each for each in reversed(self._calls) if each["index"] == piece.index), None)
        # Some servers give every call the index 0.
        if call is None or (name and call["name"] and piece.id and piece.id != call["id"]):
            self._calls.append(call := {"index": piece.index, "id": None, "name": None, "arguments": ""})
        call["id"], call["name"] = call["id"] or piece.id, call["name"] or name
        call["arguments"] += text
        call |= {key: value for key in _SIGNATURES if (value := getattr(piece, key, None))}
        self._arguments += text

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams each block in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not same or "data" in detail or last.get("signature"):
            self._details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _refuse_a_loop(self, most: int) -> None:
        streams = (self._text, most), (self._reasoning, most), (self._arguments, repetition.DATA)
        if any(repetition.is_looping(*each) for each in streams):
            raise Unusable(
                "The model kept repeating itself, so I stopped it. Please try again, perhaps in other words.",
                "Your last reply repeated itself without end, and was dropped. Say each thing once. "
                "If long or repetitive output is needed, produce it with code.",
            )


def _finished(call: Json, *, mend: bool) -> Json:
    identity = call["id"] or _new_id()
    if call.get("provider_specific_fields", {}).get("thought_signature"):
        # LiteLLM puts a second copy of the signature in the id, which the result would repeat.
        identity = identity.partition("__thought__")[0]
    # Some servers leave gpt-oss's own markup in the name.
    name = call["name"].partition("<|")[0].strip().removeprefix("functions.") or call["name"]
    function = {"name": name, "arguments": arguments.mended(call["arguments"]) if mend else call["arguments"]}
    signed = {key: call[key] for key in _SIGNATURES if key in call}
    return {"id": identity, "type": "function", "function": function, **signed}


def _is_blank(text: str) -> bool:
    """A model that wants to say nothing may write a character of no width."""
    return all(each.isspace() or unicodedata.category(each) in ("Cc", "Cf") for each in text)


def _new_id() -> str:
    return f"call_{secrets.token_hex(8)}"


def _unreadable_call(cut_off: bool) -> Unusable:
    advice = (
        "Your last tool call was cut off by your output limit, and was not run. Do the work in smaller pieces."
        if cut_off
        else "Your last tool call could not be read, and was not run. Make it again, with the tool's name and with "
        "arguments that are one valid JSON object."
    )
    return Unusable("The model asked for a tool in a form that I cannot read. Please try again.", advice)


def _only_reasoning() -> Unusable:
    return Unusable(
        "The model used up its output limit on reasoning, and gave no answer. Try asking for less at once.",
        "Your reasoning used up your output limit. Think briefly, then take the next step or give your answer.",
    )
