"""Telling a tool call that a model shows from one that it makes. What is only shown must not be run."""

import re
from collections.abc import Sequence
from functools import cached_property

from storage.records import Json

_ASKS_FOR_ONE = re.compile(
    r"\b(?:example|sample|look like|show me|what is|explain)\b[^.\n]{0,80}\b(?:tool|function)[ _-]?call"
    r"|\b(?:tool|function)[ _-]?calls?\b[^.\n]{0,80}\b(?:json|look like|example)"
    r"|\bjson\b[^.\n]{0,80}\b(?:(?:tool|function)[ _-]?call|would (?:send|use|call))",
    re.I,
)
_INTRODUCTION = re.compile(
    r"\b(?:(?:for|an|one) example(?: (?:of a |tool |function )*call)?(?: is| would be)?"
    r"|e\.g\.|for instance|looks? like(?: this)?)[:,]?\s*\Z",
    re.I,
)


class Examples:
    def __init__(self, messages: Sequence[Json]) -> None:
        self._messages = messages

    def include(self, call: str, before: str) -> bool:
        """Whether it was asked for, is introduced as an example, or is quoted from a file or a page."""
        if self._asked_for or _INTRODUCTION.search(before[-100:]):
            return True
        squeezed = "".join(call.split())
        return squeezed.endswith(("}", "]", ">")) and len(squeezed) > 20 and squeezed in self._results

    @cached_property
    def _asked_for(self) -> bool:
        asked = next((str(each["content"]) for each in reversed(self._messages) if each["role"] == "user"), "")
        return bool(_ASKS_FOR_ONE.search(asked))

    @cached_property
    def _results(self) -> str:
        return "".join("".join(str(each["content"]).split()) for each in self._messages if each["role"] == "tool")
