"""Showing an entry of a settings file with *** for its secrets, and putting them back when it returns."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bots.http.errors import Fault, Refused
from bots.variables import secrets_in
from core.mcp.redaction import credentials_of
from core.mcp.settings import ServerSettings
from core.policy.secrets import MARK, scrubbed
from core.wording import cleaned

SAVED = "SAVED_"
"""The start of the variables in which we keep typed keys. To the user those are keys, and no references."""
REFERENCE = re.compile(rf"(?:(?i:bearer|basic|token) +)?\$(?!{SAVED})(?:[A-Z_][A-Z0-9_]*|\{{(?:env:)?\w+\}})")
_ALL_SECRET = ("api_key", "env", "headers", "extra_headers", "extra_token_params")
_IN_AN_ADDRESS = re.compile(r"(?<=://)[^/:@\s]+(?=@)|[?&][^=&?\s]++=([^&#\s]+)")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Z_]|[^-]+$|sk-|xox)\w[\w-]{19,}")
"""An argument that may be a key. A package's name is in lower case, with hyphens."""


def masked(entry: Mapping[str, Any]) -> dict[str, Any]:
    texts = list(_texts(entry))
    found = {*secrets_in(entry), *credentials_of(ServerSettings.model_construct(args=tuple(texts)))}
    found |= {each[1] or each[0] for text in texts if "://" in text for each in _IN_AN_ADDRESS.finditer(text)}
    found |= set(filter(_RANDOM.fullmatch, _texts(entry.get("args"))))
    secrets = sorted((each for each in found if each and not REFERENCE.fullmatch(each)), key=len, reverse=True)
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, secrets)) or '(?!)'})(?!\w)")

    def hide(value: Any, is_secret: bool) -> Any:
        if isinstance(value, dict):
            return {name: hide(each, is_secret or name in _ALL_SECRET) for name, each in value.items()}
        if isinstance(value, list):
            return [hide(each, is_secret) for each in value]
        if is_secret and value not in (None, ""):
            return value if REFERENCE.fullmatch(str(value)) else MARK
        return cleaned(scrubbed(pattern.sub(MARK, value))) if isinstance(value, str) else value

    return dict(hide(dict(entry), False))


def _texts(value: object) -> Iterator[str]:
    """Prose is left out, where "key facts" names no key."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _texts([each for name, each in value.items() if name not in ("description", *_ALL_SECRET)])
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)


def restored(field: str, given: Any, shown: Any, stored: Any) -> Any:
    """`given`, with the stored value wherever it still has what was shown."""
    if given == shown:
        return stored
    if isinstance(given, dict):
        shown, stored = (each if isinstance(each, dict) else {} for each in (shown, stored))
        return {name: restored(field, each, shown.get(name), stored.get(name)) for name, each in given.items()}
    if isinstance(given, list):
        # An item may have moved. What stands before it, such as --token, tells one *** from another.
        old = shown if isinstance(shown, list) and isinstance(stored, list) else []
        items = []
        for index, each in enumerate(given):
            same = [at for at, other in enumerate(old) if other == each] if has_mask(each) else []
            same = same if len(same) < 2 else [at for at in same if old[at - 1 : at] == given[index - 1 : index]]
            items.append(stored[same[0]] if len(same) == 1 else restored(field, each, None, None))
        return items
    if has_mask(given) and field != "description":
        raise type_again(field, f"Its {MARK} stands for no value that is stored here")
    return given


def has_mask(value: object) -> bool:
    return MARK in str(value)


def type_again(field: str, why: str) -> Refused:
    problem = f"{why}. Type the secret again, or name a variable as $NAME."
    return Refused(422, f"{field}: {problem}", [Fault(field=field, problem=problem)])


def check_kept(given: Mapping[str, Any]) -> None:
    """For an entry whose address has changed. A secret must not follow to a place that it was not meant for."""
    for field, value in given.items():
        if has_mask(value) and field != "description":
            raise type_again(field, "Where it is sent has changed, so the stored secret is not kept")
