"""Reading JSON as models write it. Slips of form are mended. What is cut off, or could mean two things, never is."""

import json
import re
from contextlib import suppress
from typing import Any

import json_repair

_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_STRINGS = re.compile(_STRING, re.S)
_BRACKETS = re.compile(rf"""{_STRING}|[][{{}}"]""", re.S)
_ESCAPE = re.compile(r'\\(u[0-9a-fA-F]{4}|.)|"', re.S)
_PLAIN_VALUE = r"""(?:"\d+"|-?\d[\d.eE+-]*+|true|false|null|True|False|None)"""
_UNAMBIGUOUS = re.compile(rf"""(?:\s|[][{{}},]|(?:"\d+"|\w++)\s*:(?!\s*[,}}])|{_PLAIN_VALUE}(?=\s*[],}}]))*+""")
_FENCED = re.compile(r"\A```\w*+(.*)```\Z", re.S)


def end_of(text: str, start: int) -> int | None:
    """Where the object or list that opens at `start` ends, if it does."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        if token[0] == '"':
            return None
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return token.end()
    return None


def read(text: str) -> Any:
    """The value, or None if there is no being sure of it."""
    text = _FENCED.sub(r"\1", text.strip()).strip()
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    if not text.startswith(("{", "[")) or end_of(text, 0) != len(text):
        return None
    # json-repair guesses inside strings too, and a command or a file must stay exact. So it sees only their numbers.
    strings: list[str] = []

    def numbered(string: re.Match[str]) -> str:
        strings.append(f'"{_ESCAPE.sub(_as_json_escape, string[0][1:-1])}"')
        return f'"{len(strings) - 1}"'

    if _UNAMBIGUOUS.fullmatch(outline := _STRINGS.sub(numbered, text)):
        with suppress(ValueError, IndexError, RecursionError):
            mended = json.dumps(json_repair.loads(outline))
            return json.loads(re.sub(r'"(\d+)"', lambda number: strings[int(number[1])], mended), strict=False)
    return None


def _as_json_escape(escape: re.Match[str]) -> str:
    if escape[0] == '"':
        return '\\"'
    if escape[1] == "'":
        return "'"
    return escape[0] if len(escape[1]) > 1 or escape[1] in '"\\/bfnrt' else f"\\{escape[0]}"


def as_object(value: object) -> dict[str, Any] | None:
    """Arguments, which may have been encoded once or twice."""
    for _ in range(2):
        if isinstance(value, str):
            value = read(value)
    return value if isinstance(value, dict) else None


def are_valid(arguments: str) -> bool:
    try:
        return isinstance(json.loads(arguments), dict)
    except (ValueError, RecursionError):
        return False


def are_portable(arguments: str) -> bool:
    """Python also reads NaN and half an emoji, for which other parsers refuse the whole request."""
    try:
        value = json.loads(arguments)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)


def mended(arguments: str) -> str:
    """What cannot be mended stays as it is, so that the call is refused and the model is asked again."""
    if are_valid(arguments) or (value := as_object(arguments)) is None:
        return arguments
    return json.dumps(value, ensure_ascii=False)
