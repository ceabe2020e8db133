"""Choosing the model. It is saved once it has made a tool call."""

from dataclasses import dataclass

from bots.doctor import models
from bots.problem import Problem
from bots.setup import Flags
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files

NAME, URL, KEY = "HARTLINE_MODEL", "HARTLINE_MODEL_BASE_URL", "HARTLINE_MODEL_API_KEY"
STARTER = "starter"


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

Values = dict[str, str]


def choose_model(talk: Dialogue, files: Files, flags: Flags) -> None:
    talk.heading("Model")
    values = _given(files, flags)
    is_named = bool(flags.model or values[NAME] or files.with_values({URL: "", KEY: ""}).settings.default_model)
    if not (is_named or talk.prompts):
        raise Problem(
            "No model is set. Give --model PROVIDER/NAME, with its key in HARTLINE_MODEL_API_KEY, or --model starter."
        )
    if not (is_named and talk.agrees(f"Use {_shown(files, values)}?", default=True)):
        values = _asked(talk, files, values)
    while not _works(talk, files, values):
        if not talk.agrees("Try again?", default=True):
            talk.say("The model is left as it was.")
            return
        values = _asked(talk, files, values)
    # A service does not inherit the provider's own variable from this shell.
    own = f"{values[NAME].partition('/')[0].upper()}_API_KEY"
    is_needed = files.is_in_environment(own) and not (values[KEY] or files.written(own))
    files.save(values | ({own: files.get(own)} if is_needed else {}))


def _shown(files: Files, values: Values) -> str:
    name = values[NAME] or files.with_values({NAME: "", URL: "", KEY: ""}).settings.default_model
    return name or "the starter model"


def _given(files: Files, flags: Flags) -> Values:
    current = {name: files.get(name) for name in (NAME, URL, KEY)}
    if flags.model == STARTER:
        return dict.fromkeys(current, "")
    name = flags.model or current[NAME]
    is_same = _provider(name) == _provider(current[NAME]) or files.is_in_environment(URL)
    url = flags.model_base_url or (current[URL] if is_same else "")
    return {NAME: name, URL: url, KEY: current[KEY] if files.is_in_environment(KEY) else _key_for(name, url, current)}


def _asked(talk: Dialogue, files: Files, before: Values) -> Values:
    labels = [each.label for each in PROVIDERS]
    # With `models` in config.yaml, the first of them is used in the starter's place.
    labels += [STARTER_LABEL] * (not files.sources.config.data.get("models"))
    usual = _position(before)
    if (chosen := talk.choice("Which", labels, usual)) == len(PROVIDERS):
        return dict.fromkeys(before, "")
    provider, last = PROVIDERS[chosen], before if chosen == usual else dict.fromkeys(before, "")
    url = ""
    if not provider.keys:
        url = talk.text(
            "The server's address" + ", if it needs one" * (not provider.address), last[URL] or provider.address
        )
    while not (name := talk.text(f"The model's name, {provider.naming}", last[NAME].removeprefix(provider.prefix))):
        talk.refuse("A name is needed.")
    name = provider.prefix + name.removeprefix(provider.prefix)
    if provider.keys:
        talk.say(f"Keys are at:\n{provider.keys}")
    own = f"{_provider(name).upper()}_API_KEY"
    key = talk.secret("API key", _key_for(name, url, before), f"uses {own}" if files.get(own) else "for none")
    return {NAME: name, URL: url, KEY: key}


def _position(values: Values) -> int:
    fits = (values[NAME].startswith(each.prefix) and bool(values[URL]) == bool(each.address) for each in PROVIDERS)
    return next((index for index, does in enumerate(fits) if does), len(PROVIDERS) - 1) if values[NAME] else 0


def _key_for(name: str, url: str, before: Values) -> str:
    """A key is never sent to another provider or address than the one that it was given for."""
    is_same = (_provider(name), url) == (_provider(before[NAME]), before[URL])
    return before[KEY] if is_same else ""


def _provider(name: str) -> str:
    return name.partition("/")[0]


def _works(talk: Dialogue, files: Files, values: Values) -> bool:
    try:
        config = files.with_values(values)
    except Problem as problem:
        talk.refuse(problem)
        return False
    if not (name := config.settings.default_model):
        return talk.passes([models.starter(config)])
    return talk.passes(talk.wait(f"Asking {name} for a tool call", models.check(name, config.settings.named(name))))
