# mypy: disable-error-code="import-not-found,import-untyped"
"""Writes a Flask project from an API's description and a folder of Jinja templates."""

import json
import re
import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from skills.kit.prototypes import PrototypeError
from skills.kit.prototypes.description import Api, Field
from skills.kit.prototypes.openapi import openapi

_EACH_RESOURCE = "RESOURCE"
_COLUMNS = {"integer": "INTEGER", "number": "REAL", "boolean": "BOOLEAN"}
_SAMPLES: dict[str, tuple[Any, Any]] = {
    "string": ("First example", "Café's 例"),
    "text": ("A longer text.", "Two\nlines"),
    "email": ("first@example.com", "second@example.com"),
    "integer": (1, 2),
    "number": (1.5, 2.25),
    "boolean": (True, False),
    "date": ("2030-01-15", "2030-02-20"),
    "datetime": ("2030-01-15T09:30:00+00:00", "2030-02-20T17:00:00+00:00"),
}


def scaffold(api: Api, templates: Path, folder: Path, *, force: bool = False) -> list[str]:
    """Returns the files' names. Unless forced, a file that has other content stops it before anything is written."""
    files = _rendered(api, templates) | {
        "app/openapi.json": json.dumps(openapi(api), indent=2, ensure_ascii=False) + "\n"
    }
    changed = [
        name for name in files if (folder / name).exists() and (folder / name).read_bytes() != files[name].encode()
    ]
    if changed and not force:
        raise PrototypeError(f"{folder} already has a different {', '.join(changed)}. Add --force to replace them.")
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return sorted(files)


def _rendered(api: Api, templates: Path) -> dict[str, str]:
    jinja = Environment(
        loader=FileSystemLoader(templates),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters |= {"py": _python, "md": _markdown, "sample": _sample, "faults": _faults, "rule": _rule}
    jinja.filters["column"] = lambda field: _COLUMNS.get(field.kind, "TEXT")
    jinja.globals |= {
        "api": api,
        "version": version,
        "by_plural": {resource.plural: resource for resource in api.resources},
        "curl_example": _curl_example(api),
    }
    return {
        name.removesuffix(".j2")
        .replace(_EACH_RESOURCE, resource.plural)
        .replace("gitignore", ".gitignore"): jinja.get_template(name).render(resource=resource)
        for name in jinja.list_templates(["j2"])
        for resource in (api.resources if _EACH_RESOURCE in name else api.resources[:1])
    }


def _python(value: Any) -> str:
    """A literal, in double quotes where that is safe."""
    if isinstance(value, list):
        return f"[{', '.join(map(_python, value))}]"
    return f'"{repr(value)[1:-1]}"' if isinstance(value, str) and '"' not in value else repr(value)


def _markdown(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~]|^[-+=]", r"\\\g<0>", " ".join(str(text).split()))


def _rule(field: Field) -> str:
    options = {
        "required": field.required or None,
        "default": field.default,
        "choices": list(field.choices) or None,
        "minimum": field.minimum,
        "maximum": field.maximum,
        "references": field.target or None,
    }
    given = [f"{key}={_python(value)}" for key, value in options.items() if value is not None]
    return f"Field({', '.join([_python(field.kind), *given])})"


def _sample(field: Field, which: int) -> Any:
    """One of two valid values, which differ where the field allows it."""
    if field.choices:
        return field.choices[-which]
    limits = [limit for limit in (field.minimum, field.maximum) if limit is not None]
    if len(limits) == 1:
        limits.append(limits[0] + (1 if field.maximum is None else -1))
    return (limits or _SAMPLES[field.kind])[which]


def _faults(field: Field) -> list[Any]:
    """Values that the field must refuse."""
    wrong: list[Any] = [{"integer": 1.5, "number": "1", "boolean": "yes"}.get(field.kind, 7)]
    if field.kind in ("date", "datetime", "email") or field.choices:
        wrong.append("not " + max(field.choices, key=len, default="valid"))
    if field.required and field.kind in ("string", "text") and not field.choices:
        wrong.append(" ")
    if field.minimum is not None:
        wrong.append(field.minimum - 1)
    if field.maximum is not None:
        wrong.append(field.maximum + 1)
    return wrong + [999] * bool(field.target) + [None] * (not field.nullable)


def _curl_example(api: Api) -> str:
    resource = next(each for each in api.resources if not any(f.required and f.target for f in each.fields))
    body = json.dumps({field.name: _sample(field, 0) for field in resource.fields if field.required})
    return f"curl http://127.0.0.1:5000{resource.path} -H 'Content-Type: application/json' -d {shlex.quote(body)}"
