"""How one model and its server differ from the rest: guessed from its name, then learnt from what it does."""

import re
from dataclasses import dataclass

_MISTRAL = re.compile(r"(?:mi[sx]|minis|magis|devs|codes|pix)tral", re.I)
_THINKS_UNASKED = re.compile(r"\br1\b|qwq|think|reason|qwen-?3\.[5-9]|glm-?[4-9z]|minimax|nemotron|exaone", re.I)
_DOES_NOT_THINK = re.compile(r"\bnon?-?(?:think|reason)", re.I)
_ORDER = re.compile(r"roles must alternate|role '?user'? after role '?tool|unexpected role", re.I)
_IDS = re.compile(r"tool.call.ids?\b.{0,120}(?:length (?:of )?9|alphanumeric)", re.I)
_UNKNOWN_FIELD = r"unsupported|not (?:permitted|allowed|supported)|unrecognized|unknown|extra_forbidden"


@dataclass
class Quirks:
    alternates: bool = False
    """Only the model may speak after a tool's result."""
    no_tool_role: bool = False
    """Its template knows only the user and the model, turn about."""
    short_ids: bool = False
    """A call's id must be nine letters and digits."""
    wants_reasoning: bool = False
    """Each of the model's messages must come back with a `reasoning_content`."""
    refuses_reasoning: bool = False
    refuses_usage: bool = False
    """It does not know `stream_options`."""
    starts_thinking: bool = False
    """It has been seen to close reasoning that it never opened."""
    may_start_thinking: bool = False
    """Models of its kind do that, and it has not yet been seen to answer outright."""

    @classmethod
    def of(cls, model: str) -> "Quirks":
        mistral = bool(_MISTRAL.search(model)) and not model.startswith("ollama")
        return cls(
            alternates=mistral or ("gemma" in model.lower() and not model.startswith("ollama")),
            short_ids=mistral,
            wants_reasoning=model.startswith(("deepseek/", "moonshot/")),
            may_start_thinking=thinks_unasked(model),
        )

    def adapt(self, refusal: str, sent: "Quirks") -> None:
        """Learn from the words in which a server refused a request, which was made to suit `sent`."""
        if _IDS.search(refusal):
            self.short_ids = True
        elif _ORDER.search(refusal):
            self.no_tool_role |= sent.alternates
            self.alternates = True
        elif "reasoning_content" in refusal and re.search(r"is missing|missing `?reasoning|passed back", refusal, re.I):
            self.wants_reasoning = True
        elif "reasoning_content" in refusal and re.search(_UNKNOWN_FIELD, refusal, re.I):
            self.refuses_reasoning = True
        elif "stream_options" in refusal and re.search(_UNKNOWN_FIELD, refusal, re.I):
            self.refuses_usage = True


def thinks_unasked(name: str) -> bool:
    name = name.replace("_", "-")
    return bool(_THINKS_UNASKED.search(name) and not _DOES_NOT_THINK.search(name))
