"""Changing an entry of `models`, so that no key goes anywhere that it was not meant for."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bots.api import masks
from bots.http.errors import Refused
from bots.rewriting import Draft
from bots.sections import OVERRIDDEN, model_uses
from bots.settings import assemble
from core.models.settings import provider


def add(draft: Draft, name: str, given: Mapping[str, Any]) -> None:
    with _entries(draft) as entries:
        if name in entries:
            raise Refused(409, f"There is a model named {name} already.")
        entries[name] = {"model": given["model"]}
        _apply(draft, name, given)


def change(draft: Draft, name: str, given: Mapping[str, Any]) -> None:
    with _entries(draft, name) as entries:
        if given.get("enabled") is False:
            _check_spare(draft, name, "disabled")
        settings, order = draft.before.settings, list(entries)
        # With no `model`, the first that is enabled is the default, and enabling one is not meant to change that.
        default = None if settings.model else settings.default_model
        if given.get("enabled") and default and order.index(name) < order.index(default):
            _make_default(draft, default)
        before = dict(entries[name])
        _apply(draft, name, given)
        if _address(entries[name]) != _address(before):
            masks.check_kept(masks.masked(before) | dict(given))


def remove(draft: Draft, name: str) -> None:
    with _entries(draft, name) as entries:
        _check_spare(draft, name, "removed")
        del entries[name]


@contextmanager
def _entries(draft: Draft, needed: str = "") -> Iterator[dict[str, Any]]:
    old = draft.before.settings
    entries = draft.config["models"] = draft.config.get("models") or {}
    # The file may have been edited by hand a moment ago.
    if needed and needed not in entries:
        raise Refused(404, f"The model {needed} is no longer in config.yaml.")
    yield entries
    _forget_keys(draft)
    if not old.default_model:
        return
    # A HARTLINE_MODEL_* setting belongs to whichever model is the default.
    new = assemble(draft.sources.edited(draft.texts())).settings
    before, after = (
        (data.get("models") or {}).get(old.default_model, {}) for data in (draft.sources.config.data, draft.config)
    )
    for field in OVERRIDDEN:
        if getattr(old, f"model_{field}") is None:
            continue
        place = draft.sources.place(f"HARTLINE_MODEL_{field.upper()}")
        if new.default_model != old.default_model or (field == "api_key" and _address(before) != _address(after)):
            meant = f"was meant for {old.default_model} as it is now"
            raise Refused(409, f"{place} {meant}, and would apply to another model. Remove it there first.")
        if before.get(field) != after.get(field):
            raise Refused(409, f"That would have no effect: {place} comes first.")


def _apply(draft: Draft, name: str, given: Mapping[str, Any]) -> None:
    entry = draft.config["models"][name]
    shown = masks.masked(entry)
    known = draft.before.settings.models.get(name)
    for field, value in given.items():
        if field == "is_default":
            if value:
                _make_default(draft, name)
        elif field in ("base_url", "api_key", "options", "description", "model"):
            value = value.strip() if isinstance(value, str) else value
            if value != shown.get(field):
                entry[field] = (
                    _saved(draft, name, field, masks.restored(field, value, shown.get(field), entry.get(field))) or None
                )
        # A number that is as it was keeps its spelling.
        elif not known or value != getattr(known, field):
            entry[field] = None if (field, value) == ("enabled", True) else value
    draft.config["models"][name] = {field: value for field, value in entry.items() if value is not None}


def _make_default(draft: Draft, name: str) -> None:
    if not draft.sources.outranks_config("HARTLINE_MODEL"):
        draft.config["model"] = name
    elif name != draft.before.settings.default_model or not draft.before.settings.model:
        raise Refused(409, f"{draft.sources.place('HARTLINE_MODEL')} decides the default. Remove it there first.")


def _saved(draft: Draft, name: str, field: str, value: Any) -> Any:
    """A typed key goes to the data folder's .env, since config.yaml is often shared or kept in git."""
    if field == "api_key" and value and not masks.REFERENCE.fullmatch(value):
        return _variable(draft, name, value)
    if field == "options" and value and isinstance(headers := value.get("extra_headers"), dict):
        typed = {header: each for header, each in headers.items() if each and isinstance(each, str) and "$" not in each}
        return value | {
            "extra_headers": headers | {h: _variable(draft, f"{name}_{h}", each) for h, each in typed.items()}
        }
    return value


def _variable(draft: Draft, name: str, value: str) -> str:
    """Always a new one, so that a new key is never in use with the old address."""
    stem = masks.SAVED + re.sub("[^A-Z0-9]", "_", name.upper())
    names = (f"{stem}{f'_{number}' * (number > 1)}_KEY" for number in itertools.count(1))
    free = next(each for each in names if each not in draft.sources.variables and each not in draft.variables)
    draft.set_variable(free, value)
    return f"${free}"


def _forget_keys(draft: Draft) -> None:
    before, after = (
        set(re.findall(rf"\$\{{?({masks.SAVED}\w+)", json.dumps([config, draft.extensions])))
        for config in (draft.sources.config.data, draft.config)
    )
    for name in before - after:
        draft.set_variable(name, None)


def _address(entry: Mapping[str, Any]) -> tuple[object, ...]:
    options = entry.get("options") or {}
    elsewhere = map(options.get, ("api_base", "base_url", "custom_llm_provider"))
    return provider(entry.get("model", "")), entry.get("base_url") or None, *elsewhere


def _check_spare(draft: Draft, name: str, verb: str) -> None:
    settings = draft.before.settings
    if name == settings.default_model:
        raise Refused(409, f"{name} is the default, so it cannot be {verb}. Make another model the default first.")
    if verb == "disabled":
        settings = settings.model_copy(update={"fallback_models": ()})
    for place, used in model_uses(settings, draft.sources):
        if used == name:
            raise Refused(409, f"{place} names {name}, so it cannot be {verb}. Change that first.")
