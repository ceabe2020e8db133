# mypy: disable-error-code="import-untyped"
"""What a Markdown file says of itself, in YAML or TOML at its top."""

import re
import tomllib
from contextlib import suppress
from datetime import datetime
from typing import Any

import yaml
from dateutil import parser

from .chunk import Chunk

_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.{0,20000}?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_FIELD = re.compile(r"^([\w-]+):[ \t]+(\S.*?)[ \t]*$", re.M)
MOST_CHARACTERS = 100_000
"""Of the other fields as text. YAML's aliases can make a small file deep and wide without end."""
_ISO_DATE = re.compile(r"\d{4}(-(0[1-9]|1[0-2]))?")


def take_front_matter(text: str, remarks: list[str]) -> tuple[Chunk, str]:
    """What it states, with the fields that have no place of their own as text, and the rest of the file."""
    if not (found := _FENCED.match(text)):
        return Chunk(""), text
    source = found[2] or ""
    try:
        # This loader leaves every value as text, so the tag `no` stays a word.
        loaded = tomllib.loads(source) if found[1] == "+++" else yaml.load(source, yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        if _FIELD.search(source) or found[1] == "+++":
            remarks.append("Its front matter is not valid YAML or TOML, so it was read as text.")
        return Chunk(""), text
    if not isinstance(loaded, dict):
        return Chunk(""), text
    fields = {str(key).lower(): value for key, value in loaded.items()}

    def take(*keys: str) -> list[str]:
        return [each for key in keys for each in _values(fields.pop(key, ""))]

    written = next(iter(_values(fields.get("date") or fields.get("created") or fields.get("published"))), "")
    if not (date := date_of(written)) and written not in ("", "true", "false"):
        remarks.append(f"Its date, “{written[:40]}”, is unclear and was not used. Write it as 2024-03-09.")
    if date:
        take("date")
    is_listed = isinstance(fields.get("tags"), list)
    tags = [tag for each in take("tags", "tag") for tag in ([each] if is_listed else _tags(each))]
    tags += [tag for each in take("keywords", "categories") for tag in each.split(",")]
    title, authors = " ".join(take("title")), take("author", "authors")
    address = next((each for key in ("url", "source") for each in _values(fields.get(key)) if "://" in each), "")
    rest = _as_lines(fields, remarks)
    stated = Chunk(
        rest and f"{rest}\n",
        title,
        authors=tuple(author.strip("[]") for author in authors),
        date=date,
        tags=tuple(tag.strip().lstrip("#") for tag in tags),
        address=address,
    )
    return stated, text[found.end() :]


def date_of(written: str) -> str:
    """Nothing unless it can be read in only one way: 01/02/2024 cannot."""
    if _ISO_DATE.fullmatch(written):
        return written
    with suppress(ValueError, OverflowError):
        is_year_first = bool(re.match(r"\d{4}", written))
        one = parser.parse(written, default=datetime(2000, 1, 1), ignoretz=True)
        other = parser.parse(written, default=datetime(2004, 3, 3), ignoretz=True, dayfirst=not is_year_first)
        if re.search(r"\d{4}", written) and (one.year, one.month) == (other.year, other.month):
            return str(one.date())[: 10 if one.day == other.day else 7]
    return ""


def _as_lines(fields: dict[str, Any], remarks: list[str]) -> str:
    lines, room = [], MOST_CHARACTERS
    waiting = list(reversed(fields.items()))
    while waiting and room > 0:
        path, value = waiting.pop()
        room -= len(path) + 1
        if isinstance(value, dict):
            waiting += [(f"{path}.{key}"[-200:], inner) for key, inner in reversed(value.items())]
            room -= len(value)
        elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
            waiting += [(path, each) for each in reversed(value)]
            room -= len(value)
        else:
            values = value if isinstance(value, list) else [value]
            if text := ", ".join(filter(None, (str(each).strip() for each in values))):
                lines.append(f"{path}: {text[: max(room, 0)]}\n")
            room -= len(text) + len(values)
    if waiting or room < 0:
        remarks.append("Its front matter is too large, and only the start was read.")
    return "".join(lines)


def _tags(text: str) -> list[str]:
    return text.split("," if "," in text else None)


def _values(value: Any, depth: int = 2) -> list[str]:
    """Of a field that has a place of its own, such as the authors' names."""
    if isinstance(value, dict):
        value = [value["name"]] if "name" in value else list(value.values())
    if isinstance(value, list):
        return [each for item in value[:100] for each in _values(item, depth - 1)][:100] if depth else []
    return [str(value).strip()] if value not in (None, "") else []
