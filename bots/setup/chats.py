"""Connecting a platform. Its tokens are saved once it has accepted every one of them."""

from collections.abc import Sequence
from itertools import count

from bots.doctor.chats import examine
from bots.doctor.records import open_records
from bots.platforms import Platform
from bots.problem import Problem
from bots.settings import Configuration, settings_of
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files
from core.checkup import Checkup, Finding, HookedGuide, Token


def connect(talk: Dialogue, files: Files, platform: Platform) -> Checkup | None:
    """None if it is left as it was."""
    title, has_token = platform.name.title(), bool(files.get(platform.token_variable))
    if not (has_token or talk.prompts):
        return None
    talk.heading(title)
    if not talk.agrees(f"{'Check' if has_token else 'Connect'} {title}?", default=has_token):
        return None
    # The addresses go with the tokens, or a service would send those to another server than this shell does.
    names = [_variable(platform, field) for field in platform.fields]
    values = {name: files.get(name) for name in names if files.get(name)}
    tokens = _tokens(talk, files, platform)
    if not (checkup := _enter_tokens(talk, files, platform, tokens, values)):
        talk.say(f"{title} is left as it was.")
        return None
    files.save(values)
    shown = [f"{platform.name}.{token.field}" for token in tokens]
    talk.show([finding for finding in checkup.findings if finding.check not in shown])
    while talk.prompts and failures(checkup) and talk.agrees("Once you have done that: check again?", default=True):
        checkup = _examined(talk, files, platform, values)
        talk.show(checkup.findings)
    return checkup


def failures(checkup: Checkup) -> list[Finding]:
    return [finding for finding in checkup.findings if finding.state == "failure"]


def _tokens(talk: Dialogue, files: Files, platform: Platform) -> Sequence[Token]:
    """Those of the way in that is set up already, or else of the one that the person chooses."""
    guide, url = platform.guide, files.config.settings.public_url
    if not isinstance(guide, HookedGuide):
        return guide.TOKENS
    hooked = guide.hooked_tokens(url)
    for tokens in (guide.TOKENS, hooked):
        if files.get(_variable(platform, tokens[-1].field)):
            return tokens
    question = f"Should {platform.name.title()} deliver by HTTP to {url}, and not through a socket?"
    return hooked if url and url.startswith("https:") and talk.agrees(question, default=False) else guide.TOKENS


def _enter_tokens(
    talk: Dialogue, files: Files, platform: Platform, tokens: Sequence[Token], values: dict[str, str]
) -> Checkup | None:
    """They are put in `values`. None if the person gives up."""
    checkup, steps = None, count(1)
    for token in tokens:
        name = _variable(platform, token.field)
        for direction in () if name in values else token.directions:
            talk.explain(direction, f"{next(steps)}. ")
        while True:
            typed = talk.secret(token.label, values.get(name, ""), f"skips {platform.name.title()}")
            if talk.prompts and not typed:
                return None
            if not checkup or typed != values.get(name):
                values[name] = typed
                checkup = _examined(talk, files, platform, values)
            # There is no verdict on it if something before it has failed, such as the platform's address.
            verdict = [finding for finding in checkup.findings if finding.check == f"{platform.name}.{token.field}"]
            if talk.passes(verdict or checkup.findings):
                break
            if not talk.agrees("Try again?", default=True):
                return None
            checkup = None
    return checkup


def _variable(platform: Platform, field: str) -> str:
    return f"{platform.name}_{field}".upper()


def _examined(talk: Dialogue, files: Files, platform: Platform, values: dict[str, str]) -> Checkup:
    config = files.with_values(values)
    try:
        with files.naming(values):
            settings_of(platform, config.sources, config.settings)
    except Problem as problem:
        return Checkup([Finding("settings", "failure", str(problem), "Correct it, and try again.")])
    return talk.wait(f"Asking {platform.name.title()}", _examine(config, platform))


async def _examine(config: Configuration, platform: Platform) -> Checkup:
    async with open_records(config) as records:
        return await examine(platform, config.platforms[platform], records)
