"""Tool calls that a model wrote as text, since its server did not recognise them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from core.models.arguments import as_object, end_of, read
from core.models.examples import Examples
from core.models.markup import CODE, is_mention
from storage.records import Json

_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "tool_input", "action_input")
_WRAPPER_KEYS = ("tool_calls", "tool_call", "function_call", "function")
_KEYS = frozenset([*_NAME_KEYS, *_ARGUMENT_KEYS, *_WRAPPER_KEYS, "id", "type", "index"])

_MARKER = r"<tool_calls?>|\[TOOL_CALLS\]|<function=|<\|python_tag\|>|<\|tool_call\|>|<function_calls>|<invoke name="
_MARKER += r"|<\|tool_calls?_(?:section_)?begin\|>|<｜tool▁calls?▁begin｜>"
_TOKEN = re.compile(rf"""(?=[`~<\[{{])(?:{CODE}|(?P<marker>{_MARKER})|(?P<json>(?:\[\s*)?\{{\s*["']))""", re.S)
_MARKERS = re.compile(_MARKER)
_OPENING = re.compile(r"""(?:```\w*\s*|`{1,2}\Z)?(?:\[\s*)?(?:\{\s*)?\Z""")
_FIRST_KEY = re.compile(r"""\s*(?:\[\s*)?\{\s*["'](\w*)(["']|\Z)""")
_NAMED = re.compile(rf"""["'](?:{"|".join(_NAME_KEYS)})["']\s*:\s*["']([^"']*)["']""")
_HAS_ARGUMENTS = re.compile(rf"""["'](?:{"|".join(_ARGUMENT_KEYS)})["']\s*:""")
_END_OF_A_MARKED_CALL = re.compile(r"\}\s*\}|</(?:function|invoke|tool_call)>")
_BETWEEN_CALLS = re.compile(r"[\s,;]*")

_ELEMENT = re.compile(r'(?:<function=|<invoke name=")([\w.-]+)"?>(.*?)</(?:function|invoke)>', re.S)
_PARAMETER = re.compile(r'\s*<parameter(?:=| name=")([\w.-]+)"?>\n?(.*?)\n?</parameter>', re.S)
_KEYED = re.compile(r"<tool_call>\s*([\w.-]+)\s*((?:<arg_key>.*?)?)</tool_call>", re.S)
_KEY_AND_VALUE = re.compile(r"\s*<arg_key>(?>(.*?)</arg_key>\s*<arg_value>)(.*?)</arg_value>", re.S)
_BEFORE_JSON = re.compile(r"[\s;]*(?:```\w*\s*)?(?=\{|\[\s*\{)")
_NAME_THEN_JSON = re.compile(
    r"\s*(?:function<｜tool▁sep｜>|functions\.)?([\w.-]+)(?::\d+)?"
    r"(?:\[CALL_ID\]\w+)?(?:>|\[ARGS\]|<\|tool_call_argument_begin\|>|<｜tool▁sep｜>)?\s*(?:```json\s*)?(?=\{)"
)


@dataclass(frozen=True)
class Written:
    prose: str
    """What comes before the first call, or before what may yet become one."""
    calls: list[Json] = field(default_factory=list)
    """Each with a `name`, and its `arguments` as JSON."""
    unreadable: bool = False


class CallReader:
    def __init__(self, tools: Sequence[Json], messages: Sequence[Json]) -> None:
        self._tools = {tool["function"]["name"]: tool["function"].get("parameters") or {} for tool in tools}
        self._examples = Examples(messages)

    def read(self, text: str, *, ended: bool) -> Written:
        if not self._tools:
            return Written(text)
        calls: list[Json] = []
        prose, at, plain_until, last_call_end = None, 0, 0, 0
        while token := _TOKEN.search(text, at):
            at = token.end()
            found: list[Json] | None = []
            if token["marker"] and not _is_mention(token):
                found = self._marked(text, token.start()) if ended else None
                at = close.end() if (close := _END_OF_A_MARKED_CALL.search(text, at)) else len(text)
            elif token["json"] and token.start() >= plain_until:
                end = end_of(text, token.start())
                found, at, plain_until = self._plain(text[token.start() : end], ended), end or at, end or len(text)
            elif token["fence"]:
                found = self._fenced(token["body"].rstrip("`~"), ended or bool(token["closed"]))
            if found == [] or self._examples.include(token["body"] or text[token.start() : at], text[: token.start()]):
                continue
            if calls and not _BETWEEN_CALLS.fullmatch(text, last_call_end, token.start()):
                break  # What follows a call and some prose was written without its result.
            prose = text[: token.start()].rstrip() if prose is None else prose
            if found is None:
                return Written(prose, unreadable=True)
            calls, last_call_end = calls + found, at
            if token["marker"]:
                break  # All the marked calls have been read.
        if prose is None and not ended and (opening := _OPENING.search(text, max(0, len(text) - 40))):
            return Written(text[: opening.start()])
        return Written(text if prose is None else prose, calls)

    def _fenced(self, body: str, ended: bool) -> list[Json] | None:
        if _MARKERS.match(body := body.strip()):
            return self._marked(body, 0) if ended else None
        calls: list[Json] = []
        while _FIRST_KEY.match(body):
            end = end_of(body, 0) or len(body)
            if not (found := self._plain(body[:end], ended)):
                return found
            calls, body = calls + found, body[end:].lstrip(" \n,;")
        if not ended and _OPENING.fullmatch(body):
            return None
        return [] if body else calls

    def _plain(self, text: str, ended: bool) -> list[Json] | None:
        """The calls in JSON with no marker. Empty if it is other JSON, and None if it is unfinished or broken."""
        key = _FIRST_KEY.match(text)
        if not key or (key[2] and key[1] not in _KEYS):
            return []
        if (value := read(text)) is not None:
            calls = _calls_in(value)
            return calls if calls and all(call["name"] in self._tools for call in calls) else []
        name = _NAMED.search(text)
        offered = name is not None and name[1] in self._tools
        if not ended and end_of(text, 0) is None:
            return None if offered or (not name and (len(text) < 200 or key[1] in _ARGUMENT_KEYS)) else []
        return None if offered and _HAS_ARGUMENTS.search(text) else []

    def _marked(self, text: str, at: int) -> list[Json] | None:
        """A marker leaves no doubt, so the name is not checked: the tools may know more names than they offer."""
        calls: list[Json] = []
        while marker := _MARKERS.search(text, at):
            if _MARKERS.match(text[marker.end() : marker.end() + 60].lstrip()):
                at = marker.end()
                continue
            found, at = self._after(marker)
            if not found:
                return None
            calls += found
        return calls

    def _after(self, marker: re.Match[str]) -> tuple[list[Json], int]:
        text = marker.string
        if element := _ELEMENT.match(text, marker.start()) or _KEYED.match(text, marker.start()):
            name, body = element.groups()
            if body.lstrip().startswith("{"):
                return _calls_in({"name": name, "arguments": body}), element.end()
            pair = _PARAMETER if element.re is _ELEMENT else _KEY_AND_VALUE
            arguments, at = {}, 0
            while given := pair.match(body, at):
                arguments[given[1]], at = self._typed(name, given[1], given[2]), given.end()
            whole = not body[at:].strip()
            return _calls_in({"name": name, "arguments": arguments}) if whole else [], element.end()
        named = _NAME_THEN_JSON.match(text, marker.end())
        calls: list[Json] = []
        at = named.end() if named else marker.end()
        while opening := _BEFORE_JSON.match(text, at):
            if not (end := end_of(text, opening.end())):
                return [], at
            value = read(text[opening.end() : end])
            if not (found := _calls_in({"name": named[1], "arguments": value} if named else value, lax=True)):
                return [], at
            calls, at = calls + found, end
        return calls, at

    def _typed(self, tool: str, key: str, text: str) -> Any:
        """In XML everything is text, and only the tool's schema tells 5 from "5"."""
        kind = self._tools.get(tool, {}).get("properties", {}).get(key, {}).get("type")
        return text if kind == "string" or (value := read(text)) is None else value


def _is_mention(marker: re.Match[str]) -> bool:
    return is_mention(marker) and not marker.string[marker.end() : marker.end() + 9].lstrip().startswith(("{", "["))


def _calls_in(value: Any, *, lax: bool = False) -> list[Json]:
    """Empty unless all of the value has the shape of calls. A lax reading needs no more than a name."""
    if isinstance(value, list):
        calls = [_calls_in(each, lax=lax) for each in value]
        return [call for each in calls for call in each] if all(calls) else []
    if not isinstance(value, dict) or not (lax or value.keys() <= _KEYS):
        return []
    for key in _WRAPPER_KEYS:
        if isinstance(value.get(key), dict | list):
            return _calls_in(value[key], lax=lax)
    name = next((value[key] for key in _NAME_KEYS if key in value), None)
    beside = {key: each for key, each in value.items() if key not in _NAME_KEYS} if lax else None
    arguments = as_object(next((value[key] for key in _ARGUMENT_KEYS if key in value), beside))
    if not isinstance(name, str) or not name or arguments is None:
        return []
    return [{"name": name.removeprefix("functions."), "arguments": json.dumps(arguments, ensure_ascii=False)}]
