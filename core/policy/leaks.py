"""Telling an address that came from outside from one that the model composed, which could carry data out."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress

from yarl import URL

from core.sources.addresses import addresses_in
from core.tools.effects import Linked
from storage.database import Work

_BARE = re.compile(r"(?<![\w@./:-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}\b(?:[:/][^\s<>\"'|]*)?", re.IGNORECASE)
"""People leave the scheme out."""


def digest(address: str, *, in_sandbox: bool = False) -> str:
    """The same only for addresses that tell a server the same. Even the case of a path could spell a message.

    What a sandbox reports, a command there may have forged. So that vouches for an address only to the sandbox itself.
    """
    with suppress(ValueError):
        url = URL(address if "://" in address else f"https://{address}")
        host = (url.raw_host or "").removeprefix("www.")
        address = f"{url.raw_user}:{url.raw_password}@{host}:{url.explicit_port}{url.raw_path_qs.removesuffix('/')}"
    return "s" * in_sandbox + hashlib.sha256(address.encode(errors="replace")).hexdigest()[:16]


def linked(text: str, *, unless_in: str = "", is_typed: bool = False, in_sandbox: bool = False) -> tuple[Linked, ...]:
    """The effect of a text that the model did not write. What it was asked with may only have come back."""
    found = addresses_in(text)
    if is_typed:
        found += [each for bare in _BARE.findall(text) for each in addresses_in(f"https://{bare}")]
    asked = unless_in.casefold()
    digests = [
        digest(each, in_sandbox=in_sandbox)
        for each in found
        if not asked or each.partition("://")[2].casefold() not in asked
    ]
    return (Linked(tuple(dict.fromkeys(digests))),) if digests else ()


async def known(work: Work, thread_id: str) -> set[str]:
    """The digests of the addresses that people, searches and pages have given in the thread."""
    return {each for effect in await work.traces.effects(thread_id, Linked.kind) for each in effect["digests"]}


def known_in(text: str, given: Iterable[str] | None) -> tuple[str, ...]:
    """The digests of those of the text's addresses that were given. With None, a person wrote the text."""
    digests = (each for effect in linked(text, is_typed=True) for each in effect.digests)
    return tuple(digests if given is None else sorted(set(digests).intersection(given)))
