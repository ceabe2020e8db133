"""Signed passes to what one thread's sandbox serves."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter
from yarl import URL

from core.policy import sealing
from storage.database import Work
from storage.records import Person

EDITOR = 0
"""In place of a port."""
OURS = "/.hartline/"
"""On a sandbox's host, nothing under this path reaches the sandbox."""
LABEL = re.compile(r"(code|[1-9][0-9]{0,4})-[0-9a-f]{20}")
DOWNLOAD, SIGN_IN = "/download/", "/sign-in/"
"""On our own host, the paths of the other two kinds of link."""
_SECRET = re.compile(rf"(?:(?<={re.escape(OURS)})|(?<={DOWNLOAD})){sealing.SEALED}|(?<={SIGN_IN})[0-9a-f]{{48}}")

Use = Literal["link", "cookie"]


class Unavailable(Exception):
    """No link can work until the operator acts. The message is for the person who asked."""


@dataclass(frozen=True)
class Pass:
    thread_id: str
    place: str
    port: int
    people: tuple[Person, ...]
    """One person, by the ids that they had where they asked, and in the thread."""
    expires_at: int

    @property
    def principal(self) -> str:
        return self.people[0][0]

    @property
    def subject(self) -> str:
        return "editor" if self.port == EDITOR else f"port {self.port}"

    @property
    def label(self) -> str:
        """The first part of its host name. It is one label, since a wildcard certificate covers no more."""
        return f"{self.port or 'code'}-{hashlib.sha256(self.thread_id.encode()).hexdigest()[:20]}"


_FIELDS = TypeAdapter(tuple[str, str, int, tuple[Person, ...], int])


async def link(work: Work, base: URL, given: Pass) -> URL:
    return base.with_host(f"{given.label}.{base.raw_host}").with_path(OURS + await seal(work, given, "link"))


def hidden(text: str) -> str:
    """A person who replies to a link's message quotes it, and the model must not get a way in."""
    return _SECRET.sub("***", text)


async def seal(work: Work, given: Pass, use: Use) -> str:
    """This may write."""
    fields = given.thread_id, given.place, given.port, given.people, given.expires_at
    return await sealing.seal(work, _FIELDS.dump_json(fields), use)


async def unseal(work: Work, text: str, use: Use, label: str) -> Pass | None:
    """None unless we sealed it for that use on that host. It may have expired."""
    content = await sealing.unseal(work, text, use)
    found = Pass(*_FIELDS.validate_json(content)) if content else None
    return found if found and found.label == label else None
