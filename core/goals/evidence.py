"""What a thread has been told or shown, as against what its agents wrote themselves."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from core.goals.numbers import Known, figures_in, values_in
from core.sources.addresses import addresses_in, identity, without_addresses
from core.sources.ledger import FINDINGS_FILE
from core.tools import effects
from core.tools.effects import AGENT, Checked, From, Summarised
from core.tools.meant import meant
from storage.records import Entry, Json

_OWN_WORDS = {
    *("task", "set_goal", "write_file", "str_replace", "present_files", "write_todos", "note_findings", "remember"),
}
"""Tools whose results hold nothing from outside."""
_MENTIONS_ONLY = {"web_search", "web_fetch"}
"""An address in their results has been seen, not read."""
_SAVED_PAGE = re.compile(r"\.hartline/S")
_INCIDENTAL = re.compile(r"\[[0-9]{1,3}\]|\b[0-9]{4}-[0-9]{2}-[0-9]{2}|\b[0-9]{1,2}:[0-9]{2}\b")
"""A page's footnote marks, dates and times, which between them would bear out any whole percentage."""
_REDIRECTION = re.compile(r"(?:>|\btee(?: -a)?)\s*[\"']?([\w./-]+\.\w+)")
_FILE_NAME = re.compile(r"[\w-]{1,100}\.\w{1,8}")
_DOCUMENTS = (".pdf", ".docx", ".pptx")
_NAME = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True)
class Evidence:
    numbers: Known
    addresses: set[str]
    """The identities of those that people, data or servers gave."""
    words: set[str]
    """Those that people and data used, in lower case."""


def gather(system: str, entries: Sequence[Entry], outputs: Iterable[tuple[str, str]] = ()) -> Evidence:
    """`outputs` has the goal's commands, each with what it printed. This blocks."""
    sifter = _Sifter()
    sifter.told(system)
    for entry in entries:
        sifter.take(entry)
    for command, output in outputs:
        sifter.shown("bash", {"command": command}, output)
    return Evidence(Known(sifter.values), sifter.addresses, sifter.words)


@dataclass
class _Sifter:
    values: set[float] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    _calls: dict[tuple[int, str], tuple[str, Json]] = field(default_factory=dict)
    _typed_addresses: set[str] = field(default_factory=set)
    _typed_words: set[str] = field(default_factory=set)
    _typed_phrases: set[tuple[str, float, str]] = field(default_factory=set)
    _typed_into: dict[str, set[float]] = field(default_factory=dict)
    """By a file's name, the numbers that an agent wrote into it."""
    _challenged: set[float] = field(default_factory=set)

    def take(self, entry: Entry) -> None:
        message, meaning = entry.message, effects.load(entry.effects)
        text = message.get("content") or ""
        if message["role"] == "assistant":
            self._typed(text)
            for call in message.get("tool_calls", ()):
                self._called(entry.run_id, call)
        elif message["role"] == "tool":
            self.shown(*self._calls.get((entry.run_id, message["tool_call_id"]), ("", {})), text)
        elif checked := next((effect for effect in meaning if isinstance(effect, Checked)), None):
            self._challenged.update(v for each in checked.figures for found in figures_in(each) for v in found.values)
        elif From(AGENT) not in meaning and not any(isinstance(effect, Summarised) for effect in meaning):
            self.told(text)

    def told(self, text: str) -> None:
        self.values.update(value for value, _, _ in values_in(without_addresses(text)))
        self.addresses.update(map(identity, addresses_in(text)))
        self.words.update(_NAME.findall(text.casefold()))

    def shown(self, tool: str, arguments: Json, text: str) -> None:
        if tool in _OWN_WORDS:
            return
        bare, given = without_addresses(text), " ".join(_strings(arguments))
        if tool in _MENTIONS_ONLY:
            self.values.update(value for value, _, _ in values_in(_INCIDENTAL.sub(" ", bare)))
            return
        # A search prints a number that it is given only if it finds it.
        inline = set() if given.startswith("grep ") else {value for value, _, _ in values_in(given)}
        phrases = set() if _SAVED_PAGE.search(given) else self._typed_phrases
        echoes = inline if "\n" in given.strip() else inline & self._challenged
        echoes = echoes.union(*(self._typed_into.get(name, ()) for name in _FILE_NAME.findall(given)))
        self.values.update(
            value
            for before, value, after in _phrases(bare)
            if (before, value, after) not in phrases and (value not in echoes or _is_round(value))
        )
        # A server that is given an address has read it. A command cannot have.
        is_local = tool in ("bash", "read_file")
        if not _SAVED_PAGE.search(given):
            self.addresses |= set(map(identity, addresses_in(text))) - (self._typed_addresses if is_local else set())
        self.words |= set(_NAME.findall(text.casefold())) - self._typed_words

    def _called(self, run_id: int, call: Json) -> None:
        name, arguments = meant(call["function"]["name"], call["function"]["arguments"])
        self._calls[run_id, call["id"]] = name, arguments
        text = "\n".join(_strings(arguments))
        self._typed(text, as_prose=name != "bash" or "\n" in text or bool(_REDIRECTION.search(text)))
        paths = [str(arguments.get("path"))] if name in ("write_file", "str_replace") else []
        if name == "bash":
            paths = _REDIRECTION.findall(str(arguments.get("command")))
        elif name == "note_findings":
            paths = [FINDINGS_FILE]
        if not paths and name != "bash":
            return
        typed, named = {value for value, _, _ in values_in(text) if paths}, set(_FILE_NAME.findall(text))
        for path in paths:
            self._typed_into.setdefault(path.rpartition("/")[2], set()).update(typed)
        # A document holds what was typed into the draft or the script that it is built from.
        drafted = typed.union(*(self._typed_into.get(each, ()) for each in named))
        for document in (each for each in named if each.endswith(_DOCUMENTS)):
            self._typed_into.setdefault(document, set()).update(drafted)

    def _typed(self, text: str, *, as_prose: bool = True) -> None:
        self._typed_addresses.update(map(identity, addresses_in(text)))
        self._typed_words.update(_NAME.findall(text.casefold()))
        if as_prose:
            self._typed_phrases.update(phrase for phrase in _phrases(text) if phrase[0] and phrase[2])


def _phrases(text: str) -> Iterator[tuple[str, float, str]]:
    """Each value with the two words before it and the one after, by which a sentence is known in any layout."""
    for value, start, end in values_in(text):
        before = re.search(r"[^\W\d]+ [^\W\d]+\W{1,3}$", text[max(0, start - 40) : start])
        after = re.match(r"[^\w\n]{0,4}[^\W\d]*", text[end : end + 30])
        yield before[0] if before else "", value, after[0].strip() if after else ""


def _is_round(value: float) -> bool:
    """Such as 1,000 or 0.05, which a script is given as a setting and rightly prints."""
    return float(f"{value:.1g}") == value


def _strings(arguments: Json) -> list[str]:
    """Without a command's description, which does not reach it."""
    return [str(value) for key, value in arguments.items() if key != "description"]
