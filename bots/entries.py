"""Checking one named entry of a file, such as a model or an MCP server, against the class that it fills."""

import copy
import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from bots.documents import Document, Key, dotted
from bots.problem import Problem

Model = TypeVar("Model", bound=BaseModel)


def nearest(name: str, names: Iterable[str], cutoff: float = 0.7) -> str | None:
    folded = {each.lower(): each for each in names}
    return next((folded[each] for each in difflib.get_close_matches(name.lower(), folded, 1, cutoff)), None)


def unknown_key(document: Document, key: Key, known: Mapping[str, str] | Iterable[str]) -> str:
    """`known` may map what someone might type to the words for what to write."""
    advice = known if isinstance(known, Mapping) else {name: f"`{name}`" for name in known}
    # With no space after its colon, a value becomes part of its key, and it may be a secret.
    name = re.split("[:=]", str(key[-1]))[0]
    near = nearest(name, advice)
    hint = f" Did you mean {advice[near]}?" if near else ""
    if "\N{NO-BREAK SPACE}" in name:
        hint = " It holds a no-break space. Type a plain one."
    return f"`{dotted((*key[:-1], name))}`, in {document.origin(key)}, is not a setting, so it is ignored.{hint}"


def complaint(fault: ErrorDetails) -> str:
    """Pydantic's message never holds the value, unlike the rest of its error."""
    if fault["type"] == "missing":
        return "is missing."
    words = {"tuple_type": "It should be a list", "dict_type": "It should hold names, each with a value"}
    reason = words.get(fault["type"], fault["msg"]).removeprefix("Value error, ").rstrip(".")
    return f"is not valid: {reason}" + "." * (not reason.endswith("?"))


def checked(
    model: type[Model],
    document: Document,
    key: Key,
    entry: Mapping[str, Any],
    warnings: list[str],
    advice: Mapping[str, str] = {},
) -> Model:
    """An unknown key is a warning. The class says which those are, since it may accept other spellings.

    `advice` has the words for what to write in place of another program's key.
    """
    given, unknown = copy.deepcopy(dict(entry)), list[str]()
    while True:
        try:
            valid = model.model_validate(given)
        except ValidationError as error:
            faults = error.errors()
        else:
            warnings += unknown
            return valid
        extra = [fault["loc"] for fault in faults if fault["type"] == "extra_forbidden"]
        if not extra:
            said = [f"{document.place((*key, *fault['loc']))} {complaint(fault)}" for fault in faults]
            raise Problem(" ".join([*said, *unknown]))
        for *way, name in extra:
            section = given
            owner: type[BaseModel] = model
            for step in map(str, way):
                section, owner = section[step], _class_of(owner, step)
            del section[str(name)]
            known = {**advice, **{each: f"`{each}`" for each in owner.model_fields}}
            unknown.append(unknown_key(document, (*key, *way, name), known))


def _class_of(model: type[BaseModel], field: str) -> type[BaseModel]:
    """That of a section within an entry, which may be optional, or hold entries under names of the operator's."""
    if field not in model.model_fields:
        return model
    annotation = model.model_fields[field].annotation
    choices = (annotation, *get_args(annotation))
    return next(each for each in choices if isinstance(each, type) and issubclass(each, BaseModel))
