"""Reads the JSON file that describes an API's resources."""

import json
import keyword
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from skills.kit.prototypes import PrototypeError

MOST_BYTES = 200_000
MOST_RESOURCES = 20
MOST_FIELDS = 50
SHAPE = '{"name": "To-do API", "resources": {"todo": {"title": "string required", "done": "boolean"}}}'

_SPELLINGS = {
    "string": "string str varchar enum url uuid",
    "text": "text",
    "email": "email",
    "integer": "integer int",
    "number": "number float decimal real double",
    "boolean": "boolean bool",
    "date": "date",
    "datetime": "datetime date-time timestamp",
}
_KINDS = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_GENERATED = ("id", "created_at", "updated_at")
_PAGING = ("limit", "offset")
_TAKEN_PATHS = ("docs", "static")
_OPTIONS = {"name", "type", "required", "default", "enum", "choices", "description", "minimum", "maximum"}


@dataclass(frozen=True)
class Field:
    name: str
    kind: str
    required: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    minimum: float | None = None
    maximum: float | None = None
    target: str = ""
    """The plural of the resource whose id this holds."""
    description: str = ""

    @property
    def nullable(self) -> bool:
        return not self.required and self.default is None

    @property
    def filters(self) -> bool:
        return bool(self.kind == "boolean" or self.choices or self.target) and self.name not in _PAGING

    @property
    def longest(self) -> int | None:
        return None if self.choices else {"string": 255, "email": 255, "text": 10_000}.get(self.kind)


@dataclass(frozen=True)
class Resource:
    singular: str
    plural: str
    fields: tuple[Field, ...] = ()
    description: str = ""

    @property
    def path(self) -> str:
        return "/" + self.plural.replace("_", "-")

    @property
    def schema(self) -> str:
        return self.singular.title().replace("_", "")


@dataclass(frozen=True)
class Api:
    name: str
    description: str
    resources: tuple[Resource, ...]


def read_api(path: Path) -> Api:
    if path.stat().st_size > MOST_BYTES:
        raise PrototypeError(f"{path.name} is over {MOST_BYTES // 1000} KB.")
    try:
        given = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise PrototypeError(f"{path.name} is not JSON: {error}. Write it like {SHAPE}") from error
    if not isinstance(given, dict) or not given.get("resources"):
        raise PrototypeError(f'{path.name} has no "resources". Write it like {SHAPE}')
    entries = _entries(given["resources"], "resources", MOST_RESOURCES)
    named = [_named(name, body) for name, body in entries]
    for names in ([each.plural for each in named], [each.singular for each in named]):
        _refuse_repeats(names, "resources")
    resources = [_filled(resource, body, named) for resource, (_, body) in zip(named, entries, strict=True)]
    needs = {each.plural: {f.target for f in each.fields if f.target and f.required} for each in resources}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        circle = " -> ".join(error.args[1])
        raise PrototypeError(f"Required references go in a circle ({circle}). Make one optional.") from error
    name = _line(given.get("name") or given.get("title") or f"{resources[0].schema} API")
    return Api(name, _line(given.get("description") or ""), tuple(resources))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _refuse_repeats([key for key, _ in pairs], "one JSON object")
    return dict(pairs)


def _refuse_repeats(names: list[str], where: str) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise PrototypeError(f"{name!r} is given twice in {where}.")
        seen.add(name.lower())


def _line(text: object) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\ud800-\udfff]", " ", str(text)).split())


def _entries(given: Any, what: str, most: int) -> list[tuple[str, Any]]:
    """Takes an object keyed by name, or a list of objects that each have a name."""
    if isinstance(given, list) and all(isinstance(each, dict) and "name" in each for each in given):
        entries = [(str(each["name"]), each) for each in given]
    elif isinstance(given, dict):
        entries = list(given.items())
    else:
        raise PrototypeError(f"Give the {what} by name, like {SHAPE}")
    if len(entries) > most:
        raise PrototypeError(f"There are {len(entries)} {what}. The most is {most}.")
    return entries


def _slug(name: str) -> str:
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    plain = unicodedata.normalize("NFKD", parted).encode("ascii", "ignore").decode()
    return "_".join(re.findall(r"[a-z0-9]+", plain.lower()))


def _named(name: str, body: Any) -> Resource:
    slug = _slug(name)
    if re.search(r"[^sui]s$", slug):
        singular, plural = re.sub(r"(?<=ss|sh|ch)es$|(?<=x)es$|s$", "", re.sub(r"(?<!ov|ok)ies$", "y", slug)), slug
    else:
        stem = re.sub(r"(?<=[^aeiou])y$", "ie", slug)
        singular, plural = slug, stem + ("es" if re.search(r"(s|x|z|sh|ch)$", stem) else "s")
    if isinstance(body, dict) and "fields" in body and body.get("plural"):
        singular, plural = slug, _slug(str(body["plural"]))
    if not all(re.fullmatch(r"(?!sqlite_)[a-z]\w{0,49}", each) for each in (singular, plural)):
        raise PrototypeError(f"Resource {name!r}: its name becomes code. Use up to 50 Latin letters and digits.")
    if plural in _TAKEN_PATHS or keyword.iskeyword(plural):
        raise PrototypeError(f"Resource {name!r}: the name {plural} is taken. Choose another.")
    return Resource(singular, plural)


def _filled(resource: Resource, body: Any, named: list[Resource]) -> Resource:
    long_form = isinstance(body, dict) and isinstance(body.get("fields"), dict | list)
    where = f"fields of {resource.singular}"
    fields = []
    for name, given in _entries(body["fields"] if long_form else body, where, MOST_FIELDS):
        if _slug(name) not in _GENERATED:
            try:
                fields.append(_field(name, given, named))
            except ValueError as error:
                raise PrototypeError(f"Field {name!r} of {resource.singular}: {error}.") from error
    if not fields:
        raise PrototypeError(f"Resource {resource.singular} needs a field besides {', '.join(_GENERATED)}.")
    _refuse_repeats([field.name for field in fields], f"the {where}")
    return replace(resource, fields=tuple(fields), description=_line(body.get("description", "")) if long_form else "")


def _options(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        return {"choices": given}
    if isinstance(given, dict):
        if unknown := sorted(given.keys() - _OPTIONS):
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(sorted(_OPTIONS))}")
        return given
    head, *default = re.split(r"\bdefault\b\s*[=:]?\s*", str(given), maxsplit=1)
    words = re.findall(r"[\w-]+", head.lower())
    if not isinstance(given, str) or not words or set(words[1:]) - {"required", "optional"}:
        raise ValueError(f'write a type such as "string required" or "integer default 1", not {json.dumps(given)}')
    return {"type": words[0], "required": "required" in words, "default": default[0] if default else None}


def _field(name: str, given: Any, named: list[Resource]) -> Field:
    name = re.sub(r"[\s-]+", "_", name.strip())
    if not name.isidentifier() or len(name) > 50:
        raise ValueError("a name has up to 50 letters, digits and _, and starts with a letter")
    options = _options(given)
    spelled = str(options.get("type", "string")).lower()
    target = next((each.plural for each in named if _slug(spelled) in (each.singular, each.plural)), "")
    if spelled not in _KINDS and not target:
        raise ValueError(f"{spelled!r} is not a type. Use {', '.join(_SPELLINGS)}, or a resource's name")
    kind, choices = _KINDS.get(spelled, "integer"), options.get("choices") or options.get("enum") or []
    if not isinstance(choices, list) or (choices and (kind != "string" or {type(each) for each in choices} != {str})):
        raise ValueError("choices are a list of strings. For numbers, give a minimum and a maximum")
    if spelled == "enum" and not choices:
        raise ValueError('list its choices, as in ["low", "high"]')
    limits = [options.get(key) for key in ("minimum", "maximum")]
    if limits != [None, None] and _KINDS.get(spelled) not in ("integer", "number"):
        raise ValueError("only numbers have a minimum or a maximum")
    low, high = (_value(kind, limit) for limit in limits)
    if low is not None and high is not None and low > high:
        raise ValueError("the minimum is above the maximum")
    default = _value(kind, options.get("default"))
    required = bool(_value("boolean", options.get("required"))) and default is None
    if kind == "boolean" and default is None and not required:
        default = False
    target = "" if spelled in _KINDS else target
    choices, description = tuple(dict.fromkeys(choices)), _line(options.get("description", ""))
    field = Field(name, kind, required, default, choices, low, high, target, description)
    if default is not None and (
        target
        or (choices and default not in choices)
        or (low is not None and default < low)
        or (high is not None and default > high)
    ):
        raise ValueError(f"{default!r} cannot be its default")
    return field


def _value(kind: str, given: Any) -> Any:
    if given is None:
        return None
    text = str(given).strip()
    with suppress(KeyError, ValueError):
        match kind:
            case "boolean":
                return {"true": True, "yes": True, "false": False, "no": False}[text.lower()]
            case "integer":
                return int(text.removesuffix(".0"))
            case "number" if math.isfinite(float(text)):
                return float(text)
            case "date":
                return date.fromisoformat(text).isoformat()
            case "datetime":
                return datetime.fromisoformat(text).isoformat()
            case "string" | "text" | "email":
                return str(given)
    raise ValueError(f"{given!r} is not of the type {kind}")
