"""Where settings come from: the environment, then .env, then config.yaml in the data folder."""

import io
import os
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

import platformdirs
from dotenv.parser import parse_stream
from pydantic import ValidationError

from bots import documents
from bots.documents import Document, Key
from bots.entries import Model, complaint, nearest, unknown_key
from bots.platforms import PLATFORMS
from bots.problem import Problem
from bots.variables import secrets_in, with_secret_files
from core.systems.settings import SystemSettings

CONFIG = "config.yaml"
EXTENSIONS = "extensions_config.json"
SECTIONS = (
    *("models", "subagents", "channels", "schedules", "roles", "approvals", "budgets", "services", "mounts"),
    *SystemSettings.model_fields,
)
"""Only config.yaml can hold these."""
_PROSE = frozenset(["instructions", "prompt", "description", "goal", "title", "criteria", "check", "moderation_policy"])
_PLATFORMS = [platform.name for platform in PLATFORMS]


@dataclass(frozen=True)
class Value:
    text: str
    place: str
    """Its name as it was written, and where: the start of a sentence."""


class Sources:
    """Every setting, under the name of its environment variable. An empty value means the default."""

    def __init__(
        self,
        environment: Mapping[str, str],
        folder: Path,
        known: Collection[str],
        read: Callable[[Path], str] = documents.read,
        home: Path | None = None,
    ) -> None:
        environment = with_secret_files(environment, known)
        self._environment, self._folder, self._known = environment, folder.absolute(), known
        self.warnings: list[str] = []
        first = self._folder / ".env"
        self.texts = {first: read(first)}
        """Each file as it was read."""
        given = {name: Value(text, f"{name}, in the environment,") for name, text in environment.items()}
        self._files = {first: self._dotenv(first)}
        self._values = ChainMap(given, self._files[first])
        named = self.get("HARTLINE_HOME")
        self.named_home = Path(named).expanduser().absolute() if named else platformdirs.user_data_path("hartline")
        self.home = home or self.named_home

        second, config = self.home / ".env", self.home / CONFIG
        self.texts |= {path: read(path) for path in (second, config, self.home / EXTENSIONS) if path != first}
        if second != first:
            self._files[second] = self._dotenv(second)
        self.variables = {name: value.text.strip() for name, value in ChainMap(given, *self._files.values()).items()}
        """What `$VAR` can name."""
        self.config = self.parse_config(self.texts[config])
        self._files[config] = self._yaml(self.config)
        self.warnings += [
            f"{self.config.place(key)} ends at its #, which starts a comment. To keep the rest, put it all in quotes."
            for key in self.config.cut
            if not _PROSE.isdisjoint(key)
        ]
        self._values = ChainMap(given, *self._files.values())
        for section in SECTIONS:
            if self.get(name := f"HARTLINE_{section.upper()}"):
                self.warnings.append(f"{self.place(name)} is ignored: `{section}` is a section of {config}.")

    def edited(self, texts: Mapping[Path, str]) -> "Sources":
        """The same sources, with other text in some of the files."""
        return Sources(self._environment, self._folder, self._known, {**self.texts, **texts}.__getitem__, self.home)

    def parse_config(self, text: str) -> Document:
        return documents.parse_yaml(self.home / CONFIG, text, typed=_is_an_option)

    def get(self, name: str) -> str:
        return self._values[name].text.strip() if name in self._values else ""

    def place(self, name: str) -> str:
        return self._values[name].place if name in self._values else name

    def outranks_config(self, name: str) -> bool:
        """Whether the environment or a .env sets it, so that config.yaml has no say."""
        return any(name in values for values in self._values.maps[:-1])

    def build(self, model: type[Model], prefix: str, sections: Mapping[str, object] = {}) -> Model:
        given: dict[str, object] = {}
        for name, field in model.model_fields.items():
            if text := self.get(f"{prefix}_{name.upper()}"):
                given[name] = listed(text) if get_origin(field.annotation) is tuple else text
        try:
            return model.model_validate({**given, **sections})
        except ValidationError as error:
            faults = [("_".join([prefix, *map(str, fault["loc"][:1])]).upper(), fault) for fault in error.errors()]
            raise Problem(" ".join(f"{self.place(name)} {complaint(fault)}" for name, fault in faults)) from None

    def export(self, before: Mapping[str, str]) -> dict[str, str]:
        """Let libraries see what .env holds for them, such as a provider's own key. Returns what it put there."""
        now = {
            name: self._values[name].text
            for name in self.variables
            if name not in self._known and name not in self._environment and (name in before or name not in os.environ)
        }
        for name in before.keys() - now.keys():
            os.environ.pop(name, None)
        os.environ.update(now)
        return now

    def hidden(self, before: "Sources") -> Iterator[str]:
        """A warning for each edited value over which an earlier source wins."""
        for path, values in self._files.items():
            for name, value in values.items():
                old, winner = before._files[path].get(name), self._values[name]
                if (not old or old.text != value.text) and winner.text != value.text:
                    yield f"{value.place} has no effect: {winner.place} comes first."

    def secrets(self) -> list[str]:
        """Variables that are named as secrets are, and the passwords and keys in addresses."""
        marks = ("_TOKEN", "_KEY", "_SECRET", "_PASSWORD")
        values = [(name, value.text.strip()) for each in self._values.maps for name, value in each.items()]
        addresses = [text for name, text in values if name.upper().endswith(("_URL", "_PROXY", "_BASE"))]
        return [*(text for name, text in values if name.endswith(marks)), *secrets_in(addresses)]

    def _dotenv(self, path: Path) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for binding in parse_stream(io.StringIO(self.texts[path])):
            # A binding's text starts with the blank lines before it.
            name, text = binding.key, binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            if binding.error or (name and (binding.value is None or "\0" in text or "=" in name)):
                raise Problem(f"{path}, line {line}, is not of the form NAME=value.")
            if not name:
                continue
            place = f"{name}, in {path}, line {line},"
            if name in values:
                self.warnings.append(f"{values[name].place} is ignored: line {line} sets it a second time.")
            prefix, _, rest = name.lower().partition("_")
            if prefix in ("hartline", *_PLATFORMS) and name not in self._known and rest not in SECTIONS:
                near = nearest(name, self._known, 0.75)
                self.warnings.append(f"{place} is not a setting.{f' Did you mean {near}?' if near else ''}")
            values[name] = Value(binding.value or "", place)
        return values

    def _yaml(self, document: Document) -> dict[str, Value]:
        values: dict[str, Value] = {}
        lines: dict[str, int] = {}
        for key, name, value in _settings_in(document):
            if name not in self._known:
                self.warnings.append(unknown_key(document, key, self._spellings(key)))
                continue
            if name in lines:
                raise document.twice(key, lines[name], document.lines[key])
            items = value if isinstance(value, list) else [value]
            if any(isinstance(item, dict | list) for item in items):
                raise Problem(
                    f"{document.place(key)} should have a value or a list of values, not a section. "
                    "Put quotes around text that holds `: `."
                )
            text = ("\n" if name in ("HARTLINE_INSTRUCTIONS", "HARTLINE_MODERATION_POLICY") else ",").join(
                filter(None, items)
            )
            if re.fullmatch(r"\$\{?[A-Z_][A-Z0-9_]*\}?", text):
                self.warnings.append(
                    f"{document.place(key)} is taken as written. To use a variable, set {name} in .env."
                )
            values[name], lines[name] = Value(text, document.place(key)), document.lines[key]
        return values

    def _spellings(self, key: Key) -> dict[str, str]:
        """What might have been meant in that place of config.yaml, and how it is written."""
        spellings = {name: f"`{name}`" for name in (*SECTIONS, *_PLATFORMS) if len(key) == 1}
        for variable in self._known:
            prefix, _, name = variable.lower().partition("_")
            if prefix == (key[0] if len(key) > 1 else "hartline"):
                spellings[name] = f"`{name}`"
                if str(key[-1]).lower().startswith(prefix):
                    spellings[variable] = f"`{name}`"
            elif len(key) == 1 and str(key[0]).lower().startswith(prefix):
                spellings[variable] = f"`{name}` under `{prefix}`"
        return spellings


def listed(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def _is_an_option(key: Key) -> bool:
    return key[:1] == ("models",) and key[2:3] == ("options",)


def _settings_in(document: Document) -> Iterator[tuple[Key, str, Any]]:
    """Each key that stands for a variable. One that starts with `x-` is only a place for anchors."""
    for name, value in document.data.items():
        if name in _PLATFORMS:
            for inner, each in document.section((name,), value).items():
                yield (name, inner), f"{name}_{inner}".upper(), each
        elif name not in SECTIONS and not name.startswith("x-"):
            yield (name,), f"HARTLINE_{name}".upper(), value
