"""The `key: value` lines of a fenced block, and the table that may follow them."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from markdown_it.rules_block.table import escapedSplit

from skills.kit.slides import DeckError

_PAIR = re.compile(r"[-*\s]*\"?([A-Za-z][A-Za-z _-]{0,20}?)\"?\s*[:=]\s*(.*?),?")
_ALIASES = {
    **dict.fromkeys(("kind", "chart", "chart type", "simulation"), "type"),
    **dict.fromkeys(("file", "csv", "path"), "data"),
    **dict.fromkeys(("xlabel", "x axis", "x title"), "x label"),
    **dict.fromkeys(("ylabel", "y axis", "y title"), "y label"),
    **dict.fromkeys(("series", "group", "group by", "hue"), "by"),
    **dict.fromkeys(("sample size", "sample sizes", "sizes"), "n"),
    "categories": "labels",
    "distribution": "population",
    "samples": "trials",
}


@dataclass(frozen=True)
class Settings:
    values: dict[str, str]
    rows: list[list[str]]

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key) or default

    def several(self, key: str) -> list[str]:
        value = self.get(key)
        try:
            parts = json.loads(value) if value.startswith("[") else value.split(",")
        except ValueError:
            parts = value.strip("[]").split(",")
        return [_unquoted(str(part)) for part in parts] if value else []

    def wholes(self, key: str, default: list[int], least: int, most: int) -> list[int]:
        parts = self.several(key)
        # One number with a thousands separator, and no list.
        if re.fullmatch(r"\d{1,3}(,000)+", self.get(key)):
            parts = ["".join(parts)]
        if not all(re.fullmatch(r"[0-9]{1,12}", part) and least <= int(part) <= most for part in parts):
            raise DeckError(f"{key} must be a whole number from {least:,} to {most:,}, not {self.get(key)!r}")
        return [int(part) for part in parts] or default

    def whole(self, key: str, default: int, least: int, most: int) -> int:
        first, *others = self.wholes(key, [default], least, most)
        if others:
            raise DeckError(f"{key} must be one number without separators, not {self.get(key)!r}")
        return first

    def flag(self, key: str) -> bool:
        value = self.get(key, "no").lower()
        if value not in ("yes", "true", "no", "false"):
            raise DeckError(f"{key} must be yes or no, not {value!r}")
        return value in ("yes", "true")


def read_settings(source: str, keys: Collection[str]) -> Settings:
    values: dict[str, str] = {}
    rows = []
    for line in _lines(source):
        if pair := _PAIR.fullmatch(line):
            written = re.sub(r"[_-]", " ", pair[1].lower())
            key = _ALIASES.get(written, written)
            if key not in keys:
                raise DeckError(f"{pair[1]!r} is not a setting here. Use {', '.join(keys)}")
            if key in values:
                raise DeckError(f"{key} is given twice")
            values[key] = _unquoted(pair[2])
        elif "|" in line:
            if not re.fullmatch(r"[-|: ]+", line):
                rows.append(cells_of(line))
        elif line:
            raise DeckError(f"{line[:40]!r} is neither `key: value` nor a table's row such as `| Q1 | 12 |`")
    return Settings(values, rows)


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in escapedSplit(re.sub(r"^\||(?<!\\)\|$", "", line.strip()))]


def _lines(source: str) -> list[str]:
    if not source.lstrip().startswith("{"):
        return [line.strip() for line in source.splitlines()]
    try:
        return [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in json.loads(source).items()]
    except ValueError as error:
        raise DeckError(f"write the block as `key: value` lines. As JSON it is broken: {error}") from error


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])([^"]*)\1$""", r"\2", value.strip())
