"""`$VAR` in the values of a file, and which values are secrets."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from bots.documents import Document, Key, read
from bots.problem import Problem

_REFERENCE = re.compile(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?:env:)?(?P<braced>[^${}]+?)(?::-(?P<default>[^${}]*))?\})", re.ASCII
)
_SECRET_NAME = re.compile(
    r"token(?!s|_url|_type|_field)|key|secret|passw|credential|(?<!o)auth|cookie|headers|(?:\b|_)(?:pat|pass)\b", re.I
)
_PUBLIC = ("HOME", "PATH", "PWD", "USER", "LANG", "TMPDIR", "HARTLINE_HOME")
"""Taking these out of the log would garble its paths."""


@dataclass
class Filler:
    """Fills in values, and remembers what it used and what it lacked. `$$` is a plain `$`."""

    document: Document
    variables: Mapping[str, str]
    used: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    """A sentence for each variable that is not set."""

    def fill(self, key: Key, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self.fill((*key, name), each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.fill((*key, index), each) for index, each in enumerate(value)]
        return _REFERENCE.sub(lambda found: self._value(key, found), value) if isinstance(value, str) else value

    def _value(self, key: Key, found: re.Match[str]) -> str:
        if not (name := found["bare"] or found["braced"]):
            return "$"
        if value := self.variables.get(name, ""):
            if name not in _PUBLIC:
                self.used.append(value)
            return value
        if found["default"] is not None:
            return found["default"]
        # What follows a $ in the middle of a word may be the rest of a password.
        is_inside = found["bare"] and found.string[: found.start()][-1:].isalnum()
        self.lacking.append(
            f"{self.document.place(key)} needs {'a variable that' if is_inside else f'{name}, which'} is not set. "
            "Set it in .env, or write $$ for a plain $."
        )
        return found[0]


def with_secret_files(environment: Mapping[str, str], settings: Collection[str]) -> dict[str, str]:
    """NAME_FILE gives NAME a file's text, which is how containers are handed secrets. NAME itself comes first."""
    filled = dict(environment)
    for name in settings:
        if not filled.get(name) and (path := filled.get(f"{name}_FILE")):
            filled[name] = read(Path(path)).strip()
            if not filled[name]:
                raise Problem(f"{name}_FILE names {path}, which is missing or empty.")
    return filled


def passwords(text: str) -> list[str]:
    """Those of the addresses in the text."""
    found = re.findall(r"://[^:/@]*:(.+)@", text[: text.rfind("@") + 1])
    return [*found, *map(unquote, found)]


def secrets_in(value: object, is_secret: bool = False) -> Iterator[str]:
    """Every header, whatever stands under a name such as `API_KEY` or after a flag such as `--token`, and passwords."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from secrets_in(each, is_secret or bool(_SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for before, each in zip(["", *map(str, value)], value, strict=False):
            is_flagged = re.fullmatch(r"-[\w-]+", before) and _SECRET_NAME.search(before)
            yield from secrets_in(each, is_secret or bool(is_flagged))
    elif isinstance(value, str):
        yield from passwords(value)
        pairs = re.findall(r"(?<![\w-])([\w-]++)=([^&\s]+)", value)
        yield from (each for name, each in pairs if _SECRET_NAME.search(name))
        if is_secret:
            yield from (value, re.sub(r"(?i)^(bearer|basic|token) +", "", value))
