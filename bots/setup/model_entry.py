"""Where the model is kept: as an entry of `models`, which the console can edit, unless variables decide it already."""

import re
from collections.abc import Callable

from bots.api import model_entries
from bots.api.masks import SAVED
from bots.http.errors import Refused
from bots.problem import Problem
from bots.rewriting import Draft
from bots.sections import model_uses
from bots.settings import Configuration, Settings
from bots.setup.files import Files
from core.models.settings import NO_MODEL

NAME, URL, KEY = VARIABLES = "HARTLINE_MODEL", "HARTLINE_MODEL_BASE_URL", "HARTLINE_MODEL_API_KEY"

Values = dict[str, str]
"""A model, as those variables would give it."""


def plain(files: Files) -> Configuration:
    """It loads also if there is a key but no model, which is for setup to mend."""
    return files.with_values({URL: "", KEY: ""})


def is_in_variables(files: Files) -> bool:
    """They come before an entry, so the model stays in them."""
    if files.written(URL) or files.written(KEY):
        return True
    name = files.get(NAME)
    return bool(name) and (files.sources.outranks_config(NAME) or name not in plain(files).settings.models)


def values_of(settings: Settings, name: str) -> Values:
    """Those of an entry, or a LiteLLM name alone."""
    if not (entry := settings.models.get(name)):
        return {NAME: name, URL: "", KEY: ""}
    key = entry.api_key.get_secret_value() if entry.api_key else ""
    # Parsing gives an address without a path a slash that nobody typed.
    url = re.sub(r"(://[^/]+)/$", r"\1", str(entry.base_url or ""))
    return {NAME: entry.model, URL: url, KEY: key}


def replaceable(config: Configuration) -> str | None:
    """The only entry, if it is as setup makes them and nothing else names it."""
    entries = config.sources.config.data.get("models") or {}
    if len(entries) != 1:
        return None
    [(name, entry)] = entries.items()
    is_ours = name == _entry_name(entry["model"]) and entry.keys() <= {"model", "base_url", "api_key"}
    has_own_key = entry.get("api_key") and not entry["api_key"].startswith(f"${SAVED}")
    uses = model_uses(config.settings.model_copy(update={"model": None}), config.sources)
    return name if is_ours and not has_own_key and name not in (used for _, used in uses) else None


def making_default(values: Values, preferred: str | None) -> Callable[[Draft], None]:
    """`preferred` is the entry that is meant, if several are of that model."""

    def change(draft: Draft) -> None:
        try:
            _make_default(draft, values, preferred)
        except Refused as refused:
            raise Problem(str(refused)) from None

    return change


def _make_default(draft: Draft, values: Values, preferred: str | None) -> None:
    settings = draft.before.settings
    fitting = [name for name, entry in settings.models.items() if entry.model == values[NAME]]
    name = next((each for each in (preferred, settings.default_model) if each in fitting), next(iter(fitting), ""))
    given: dict[str, object] = {"base_url": values[URL].replace("$", "$$"), "api_key": values[KEY]}
    if name:
        # What is as it was keeps its $VAR. A key goes to a new address only if it was given for that one.
        old = values_of(settings, name)
        if old[URL] == values[URL]:
            given = {} if old[KEY] == values[KEY] else {"api_key": values[KEY]}
        if name != settings.default_model:
            given |= {"enabled": True, "is_default": True}
        model_entries.change(draft, name, given)
        return
    if last := replaceable(draft.before):
        if key := draft.config["models"].pop(last).get("api_key"):
            draft.set_variable(key.removeprefix("$"), None)
        draft.config.pop("model", None)
    others = draft.config.get("models") or {}
    if values[NAME]:
        name = _entry_name(values[NAME])
        while name in others or name == NO_MODEL:
            name += "-2"
        model_entries.add(draft, name, {"model": values[NAME], **given, "is_default": bool(others)})
    elif not others:
        draft.config.pop("models", None)


def _entry_name(model: str) -> str:
    """What people type after /model."""
    return re.sub(r"[^\w.:-]+", "-", model.rpartition("/")[2], flags=re.ASCII).strip(".:-")[:50] or "main"
