"""The settings at the top of a source file: `key: value` lines, or lists, between two lines of dashes."""

import re
from dataclasses import dataclass

from skills.kit.documents.tree import DocumentError, Span, Text

_KEY = re.compile(r"([A-Za-z][\w -]{0,30}?)\s*:\s*(.*)")
_FENCE = re.compile(r"-{3,}\s*")
_ALIASES = {
    "authors": "author",
    "parties": "party",
    "organization": "organisation",
    "subject": "title",
    "citation-style": "style",
    "citations": "style",
    "effective-date": "date",
    "effective": "date",
}


@dataclass(frozen=True)
class Front:
    values: dict[str, Text]

    def text(self, key: str, between: str = ", ") -> Text:
        return [part for value in self.values.get(key, ()) for part in (Span(between), value)][1:]

    def choice(self, key: str, patterns: dict[str, str]) -> str:
        """The first of the choices is the default."""
        if not (given := self.values.get(key)):
            return next(iter(patterns))
        for name, pattern in patterns.items():
            if re.search(pattern, given[0].text, re.IGNORECASE):
                return name
        raise DocumentError(f"{key} must be {' or '.join(patterns)}, not {given[0].text!r}.", given[0].line)


def take_front(lines: list[str]) -> Front:
    """Its lines are emptied, so that the others keep their numbers."""
    first = next((at for at, line in enumerate(lines) if line.strip()), 0)
    fenced = bool(_FENCE.fullmatch(lines[first].strip()))
    if not fenced and not lines[first].lower().startswith("title:"):
        return Front({})
    values: dict[str, Text] = {}
    key = ""
    for at in range(first + fenced, len(lines)):
        line, number = lines[at].strip(), at + 1
        pair = None if key and lines[at][:1].isspace() else _KEY.fullmatch(line)
        if _FENCE.fullmatch(line) or not (line or fenced):
            break
        if line.startswith("## "):
            lines[:at] = [""] * at
            return Front(values)
        if pair:
            key = re.sub(r"[ _]", "-", pair[1].lower())
            key = _ALIASES.get(key, key)
            values.setdefault(key, []).extend(_values(pair[2], number))
        elif key and line.startswith("- "):
            values[key] += _values(line[2:], number)
        elif key and lines[at][:1].isspace():
            values[key][-1:] = _values(" ".join([*(each.text for each in values[key][-1:]), line]), number)
        elif line:
            message = f"{line[:40]!r} is not `key: value`. End the front matter with a line of --- before the text."
            raise DocumentError(message, number)
    else:
        raise DocumentError("the front matter never ends. Put a line of --- after it, and then the text.", first + 1)
    lines[: at + 1] = [""] * (at + 1)
    return Front(values)


def _values(written: str, line: int) -> Text:
    value = written.strip()
    if re.fullmatch(r"""\[\s*["'].*["']\s*\]""", value):
        return [Span(each[1], line) for each in re.findall(r"""(["'])(.+?)\1(?=\s*[,\]])""", value)]
    if quoted := re.fullmatch(r"""(["'])(.*)\1""", value):
        value = quoted[2].replace('\\"', '"')
    return [] if value in ("", ">", "|", ">-", "|-") else [Span(value, line)]
