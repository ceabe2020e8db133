"""Choosing the model. It is saved once it has made a tool call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bots.doctor import models
from bots.problem import Problem
from bots.settings import Configuration
from bots.setup import Flags
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files
from bots.setup.model_entry import (
    KEY,
    NAME,
    URL,
    VARIABLES,
    Values,
    is_in_variables,
    making_default,
    plain,
    replaceable,
    values_of,
)
from core.checkup import Finding

STARTER = "starter"
_ADDRESS = re.compile("https?://.", re.IGNORECASE)


@dataclass(frozen=True)
class Provider:
    label: str
    prefix: str = ""
    keys: str = ""
    """Where a hosted provider gives them out."""
    address: str = ""
    """Where a server of one's own usually is."""
    naming: str = "as the provider spells it"


PROVIDERS = (
    Provider("Anthropic", "anthropic/", "https://console.anthropic.com/settings/keys"),
    Provider("OpenAI", "openai/", "https://platform.openai.com/api-keys"),
    Provider("Google Gemini", "gemini/", "https://aistudio.google.com/apikey"),
    Provider("OpenRouter", "openrouter/", "https://openrouter.ai/keys"),
    Provider("Ollama", "ollama_chat/", address="http://localhost:11434", naming="as `ollama list` shows it"),
    Provider(
        "A server with OpenAI's API, such as vLLM or llama.cpp",
        "openai/",
        address="http://localhost:8000/v1",
        naming="as the server knows it",
    ),
    Provider("Another, by its LiteLLM name", naming="as PROVIDER/NAME, or one of `models` in config.yaml"),
)
STARTER_LABEL = "The starter model: it needs no key, but is a large download, slow and often wrong"


def choose_model(talk: Dialogue, files: Files, flags: Flags) -> None:
    talk.heading("Model")
    values = _given(files, flags)
    if not (values[NAME] or flags.model or talk.prompts):
        raise Problem(
            "No model is set. Give --model PROVIDER/NAME, with its key in HARTLINE_MODEL_API_KEY, or --model starter."
        )
    preferred = flags.model
    if not ((values[NAME] or flags.model) and talk.agrees(f"Use {values[NAME] or 'the starter model'}?", default=True)):
        values, preferred = _asked(talk, files, values)
    while not _is_saved(talk, files, values, preferred):
        if not talk.agrees("Try again?", default=True):
            talk.say("The model is left as it was.")
            return
        values, preferred = _asked(talk, files, values)
    # A service does not inherit the provider's own variable from this shell.
    own = _own_variable(values[NAME])
    if files.is_in_environment(own) and not (values[KEY] or files.written(own)):
        files.save({own: files.get(own)})


def _given(files: Files, flags: Flags) -> Values:
    if flags.model == STARTER:
        return dict.fromkeys(VARIABLES, "")
    settings = plain(files).settings
    default = settings.default_model or ""
    current = values_of(settings, default) | {name: files.get(name) for name in (URL, KEY) if files.get(name)}
    if flags.model != default and flags.model in settings.models:
        current = values_of(settings, flags.model)
    name = current[NAME] if flags.model in (None, *settings.models) else flags.model or ""
    is_same = _provider(name) == _provider(current[NAME]) or files.is_in_environment(URL)
    url = flags.model_base_url or (current[URL] if is_same else "")
    return {NAME: name, URL: url, KEY: files.get(KEY) if files.is_in_environment(KEY) else _key_for(name, url, current)}


def _asked(talk: Dialogue, files: Files, before: Values) -> tuple[Values, str | None]:
    """Also gives the entry of `models`, if one was named."""
    labels = [each.label for each in PROVIDERS]
    # With `models` in config.yaml, the first of them is used in the starter's place.
    labels += [STARTER_LABEL] * (not _has_other_entries(files))
    usual = _position(before)
    if (chosen := talk.choice("Which", labels, usual)) == len(PROVIDERS):
        return dict.fromkeys(before, ""), None
    provider, last = PROVIDERS[chosen], before if chosen == usual else dict.fromkeys(before, "")
    url = ""
    if not provider.keys:
        question = "The server's address" + ", if it needs one" * (not provider.address)
        while not _ADDRESS.match(url := talk.text(question, last[URL] or provider.address)):
            if not (url or provider.address):
                break
            talk.refuse("An address starts with http:// or https://.")
    while not (name := talk.text(f"The model's name, {provider.naming}", last[NAME].removeprefix(provider.prefix))):
        talk.refuse("A name is needed.")
    if not provider.prefix and name in (settings := plain(files).settings).models:
        return values_of(settings, name), name
    name = provider.prefix + name.removeprefix(provider.prefix)
    if provider.keys:
        talk.say(f"Keys are at:\n{provider.keys}")
    own = _own_variable(name)
    key = talk.secret("API key", _key_for(name, url, before), f"uses {own}" if files.get(own) else "for none")
    return {NAME: name, URL: url, KEY: key}, None


def _position(values: Values) -> int:
    fits = (values[NAME].startswith(each.prefix) and bool(values[URL]) == bool(each.address) for each in PROVIDERS)
    return next((index for index, does in enumerate(fits) if does), len(PROVIDERS) - 1) if values[NAME] else 0


def _key_for(name: str, url: str, before: Values) -> str:
    """A key is never sent to another provider or address than the one that it was given for."""
    is_same = (_provider(name), url) == (_provider(before[NAME]), before[URL])
    return before[KEY] if is_same else ""


def _provider(name: str) -> str:
    return name.partition("/")[0]


def _own_variable(name: str) -> str:
    return f"{_provider(name).upper()}_API_KEY"


def _is_saved(talk: Dialogue, files: Files, values: Values, preferred: str | None) -> bool:
    """It is tried exactly as it would be saved."""
    try:
        config = files.with_values(values)
        if not values[NAME] and _has_other_entries(files):
            raise Problem("The starter model is used only while config.yaml has no `models`. Take those out first.")
        if change := None if is_in_variables(files) else making_default(values, preferred):
            config = files.changed(change, VARIABLES)
        else:
            config = files.with_values(values := _as_variables(files, values, preferred))
        if not talk.passes(_tried(talk, config)):
            return False
        if change:
            files.change(change, values)
        else:
            files.save(values)
    except Problem as problem:
        talk.refuse(problem)
        return False
    return True


def _as_variables(files: Files, values: Values, preferred: str | None) -> Values:
    """An entry that is meant as it stands goes by its name."""
    settings = plain(files).settings
    if (name := preferred or settings.default_model or "") in settings.models:
        own = values_of(settings, name)
        if (own[NAME], own[URL] or values[URL]) == (values[NAME], values[URL]) and (values[KEY] or not own[KEY]):
            others = {each: values[each] * (values[each] != own[each]) for each in (URL, KEY)}
            return others | {NAME: name if files.get(NAME) or name != settings.default_model else ""}
    return values


def _has_other_entries(files: Files) -> bool:
    config = plain(files)
    return bool({*config.settings.enabled_models} - {None if is_in_variables(files) else replaceable(config)})


def _tried(talk: Dialogue, config: Configuration) -> Sequence[Finding]:
    if not (name := config.settings.default_model):
        return [models.starter(config)]
    model = config.settings.named(name)
    [finding] = talk.wait(f"Asking {model.model} for a tool call", models.check(model.model, model))
    # Nothing is saved yet, so there is no setting to point to.
    remedy = finding.remedy
    for fields, words in (
        (("model", "base_url"), "the model's name and address"),
        (("api_key",), "the key" if talk.prompts else KEY),
        (("model",), "the model's name"),
    ):
        remedy = re.sub(rf"{re.escape(model.where(*fields))}\b", words, remedy)
    return [replace(finding, remedy=remedy)]
