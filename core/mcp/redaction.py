"""Keeping a server's settings out of what it says, since errors quote the addresses and keys that they were given."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote, urlsplit

from core.mcp.settings import ServerSettings

_SHORTEST = 6
"""Anything shorter would be taken out of ordinary words."""
_SECRET_NAME = r"(?:key|token|secret|pass(?:word|wd|phrase)?|pwd|auth(?:orization)?|credentials?|cookie|[-_]pat|sig)"
_NAMES_A_SECRET = re.compile(rf"{_SECRET_NAME}s?\d*(?:$|[-_])", re.IGNORECASE)
_ONLY_ABOUT_ONE = re.compile(
    r"[-_](?:path|file|dir|folder|url|uri|host|domain|type|mode|method|name|user|username|id|prefix)$", re.IGNORECASE
)
"""KEY_FILE and AUTH_MODE hold ordinary words, which have to stay readable."""
_SCHEME = r"(?:(?:bearer|basic|token) +)?"
_LABELLED = re.compile(rf"""{_SECRET_NAME}["']?[=: ]+["']?{_SCHEME}([^\s&;"']+)""", re.IGNORECASE)
_PASSWORD = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_RANDOM = re.compile(r"(?=[\w-]*\d)[\w-]{20,}")


class Redaction:
    def __init__(self, settings: ServerSettings) -> None:
        credentials = [*credentials_of(settings)]
        self._credentials = _forms(credentials)
        self._everything = _forms([*credentials, *_values(settings)])

    def credentials(self, text: str) -> str:
        """For results and the log, where a folder or a time zone from the settings has to stay readable."""
        return _without(self._credentials, text)

    def everything(self, text: str) -> str:
        """For telling the model why a server is down. Any value might be a secret, and it needs none."""
        return _without(self._everything, text)


def credentials_of(settings: ServerSettings) -> Iterator[str]:
    if settings.oauth:
        yield settings.oauth.client_secret
    named = [*settings.env.items(), *settings.headers.items()]
    for name, value in named:
        if _NAMES_A_SECRET.search(name) and not _ONLY_ABOUT_ONE.search(name):
            yield re.sub(f"^{_SCHEME}", "", value, flags=re.IGNORECASE)
    for text in (settings.url or "", " ".join(settings.args), *(value for _, value in named)):
        yield from _LABELLED.findall(text)
        yield from _PASSWORD.findall(text)
        # Hosted servers often have their key as a part of the path.
        for address in re.findall(r"https?://[^/\s]+(\S*)", text):
            yield from _RANDOM.findall(address)


def _values(settings: ServerSettings) -> Iterator[str]:
    url = urlsplit(settings.url or "")
    yield from (*settings.env.values(), *settings.headers.values(), url.username or "", *url.path.split("/"))
    yield from (value.rpartition(" ")[2] for value in settings.headers.values())
    yield from (pair.partition("=")[2] or pair for pair in url.query.split("&"))
    yield from (arg.partition("=")[2] if arg.startswith("--") else arg for arg in settings.args)


def _forms(secrets: Iterable[str]) -> list[str]:
    forms = {form for each in secrets for form in (each, unquote(each), quote(each, safe=""), json.dumps(each)[1:-1])}
    return sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, "***")
    return text
