"""The keys by which a link and the document that it means find each other, whichever was added first."""

import hashlib
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urljoin

from core.knowledge.graph import names
from core.sources.addresses import identity
from core.wording import one_line
from storage.knowledge.graph_records import FILE, TITLE, Entity, Triple
from storage.knowledge.records import Document, Passage

LINKS_TO = "links to"
TAIL_PARTS = 3
"""How many of a path's last names count, when a link does not say where it starts."""

_WEB = re.compile(r"https?://", re.I)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:\S+")
_PATH = re.compile(r"^\.{0,2}/|/$|\.(?!js$)[a-z][a-z0-9]{1,7}$", re.I)
_NOTE_SUFFIX = re.compile(r"\.(md|markdown)$", re.I)


def work_key(passage: Passage) -> str:
    """Of its document, or in a file that holds many works, of its conversation, channel or post."""
    whose = f"{passage.origin}\n{passage.content.title}"
    return f"work:{hashlib.sha256(whose.encode(errors='replace')).hexdigest()[:20]}"


def location_key(location: str) -> str:
    """Of a URL or a path. A note is the same with or without its suffix."""
    if _WEB.match(location):
        return names.bounded(f"url:{identity(location)}")
    path = unicodedata.normalize("NFC", posixpath.normpath(location))
    return names.bounded(f"path:{_NOTE_SUFFIX.sub('', path)}")


def handles_of(document: Document) -> Iterator[tuple[str, int]]:
    """Each key by which it can be meant, with its rank."""
    yield location_key(document.origin), FILE
    if not _WEB.match(document.origin):
        folder, name = posixpath.split(document.origin)
        stem = posixpath.splitext(name)[0]
        yield names.key_of(name), FILE
        yield names.key_of(stem), FILE if _NOTE_SUFFIX.search(name) else TITLE
        parts = _parts(document.origin)
        for count in range(2, min(len(parts), TAIL_PARTS) + 1):
            yield _tail_key(parts[-count:]), FILE
        if folder and stem.lower() in ("readme", "index"):
            yield location_key(folder), TITLE
    yield names.entity(document.title).key, TITLE


def link(work: Entity, passage: Passage, written: str) -> Triple | None:
    """None for a link within its own page, or one such as mailto: that can lead to no document."""
    origin, written = passage.origin, written.strip()
    is_wiki = written.startswith("[[") or f"[[{written}" in passage.content.text
    if _WEB.match(written):
        return _to(work, written, written)
    if not (target := written.removeprefix("[[").removesuffix("]]").partition("|")[0].partition("#")[0].strip()):
        return None
    if not is_wiki:
        if _OTHER_SCHEME.fullmatch(target):
            return None
        if _WEB.match(origin):
            with suppress(ValueError):
                return _to(work, address := urljoin(origin, target), address)
            return None
        target = unquote(target.partition("?")[0])
        if target.startswith("/"):
            return _from_root(work, origin, target)
        if _PATH.search(target):
            return _to(work, posixpath.join(posixpath.dirname(origin), target), target)
    beside = location_key(posixpath.join(posixpath.dirname(origin), target))
    if len(parts := _parts(target)) > 1:
        return Triple(work, LINKS_TO, _unfound(_tail_key(parts), target), "link", beside)
    return Triple(work, LINKS_TO, names.entity(_NOTE_SUFFIX.sub("", posixpath.basename(target))), "link", beside)


def _from_root(work: Entity, origin: str, path: str) -> Triple:
    """The likely root is above the path's first folder if the file is in that, and else the file's own folder."""
    folder, parts = posixpath.dirname(origin), _parts(path)
    above, is_inside, _ = f"{folder}/".rpartition(f"/{parts[0]}/") if parts else ("", "", "")
    likely = location_key((above if is_inside else folder.rstrip("/")) + path)
    if len(parts) > 1 and not path.endswith("/"):
        return Triple(work, LINKS_TO, _unfound(_tail_key(parts), path), "link", likely)
    return Triple(work, LINKS_TO, _unfound(likely, path), "link")


def _parts(path: str) -> list[str]:
    return [part for part in posixpath.normpath(path).split("/") if part not in ("", ".", "..")]


def _tail_key(parts: list[str]) -> str:
    return names.bounded(f"tail:{names.folded(_NOTE_SUFFIX.sub('', '/'.join(parts[-TAIL_PARTS:])))}")


def _unfound(key: str, shown: str) -> Entity:
    """What a link leads to while no document has that key."""
    return Entity(key, one_line(shown, names.LONGEST_NAME), "link")


def _to(work: Entity, location: str, shown: str) -> Triple:
    return Triple(work, LINKS_TO, _unfound(location_key(location), shown), "link")
