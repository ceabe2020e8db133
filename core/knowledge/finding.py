"""What there is to read at some paths. The host goes by names and first bytes, and parses nothing."""

import hashlib
import json
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from core import wording
from core.knowledge.readers import formats
from core.knowledge.readers.layouts import PEEK_BYTES, TELEGRAM_AS_HTML, Export, export_in, is_of_telegram

_HIDDEN = re.compile(r"\..*|~\$.*|.*~|node_modules|__MACOSX|__pycache__|thumbs\.db|desktop\.ini", re.I | re.S)
_GENERATED = re.compile(r".*\.min\.(js|css)|package-lock\.json|pnpm-lock\.yaml", re.I)
_KEYS = re.compile(
    r".*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|env|tfvars|tfstate)|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|kubeconfig"
    r"|(credentials|secrets?|tokens?|client_secret.*|service[-_]account.*)(\.(json|ya?ml|toml|ini|cfg|conf|txt|csv))?",
    re.I,
)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[rn])*(?:[A-Za-z0-9+/]{40}|Proc-Type)")
_KEY_REASON = "it seems to hold keys or passwords"
_EXPORT_DEPTH = 4
"""As in Telegram's chats/chat_1/files/plan.pdf."""


@dataclass(frozen=True)
class Item:
    """A file, or the folder of an unpacked export."""

    origin: str
    name: str
    size: int
    path: Path
    members: tuple[str, ...] = ()
    """Of a folder, the files to read."""
    url: str = ""
    media_type: str = ""
    charset: str = ""
    include_private: bool = False

    @classmethod
    def of_file(
        cls,
        path: Path,
        name: str,
        *,
        origin: str,
        url: str = "",
        media_type: str = "",
        charset: str = "",
        include_private: bool = False,
    ) -> Self:
        """For a download or an attachment, whose path says nothing about it."""
        return cls(origin, name, path.stat().st_size, path.absolute(), (), url, media_type, charset, include_private)

    def digest(self) -> str:
        """Of all that decides its chunks. It blocks, and raises OSError if a file has gone."""
        about = [
            formats.VERSION,
            self.include_private and self._can_be_export(),
            self.name,
            self.url,
            self.media_type,
            self.charset,
            self.members,
        ]
        whole = hashlib.sha256(json.dumps(about).encode())
        for path in [self.path / member for member in self.members] or [self.path]:
            with path.open("rb") as file:
                whole.update(hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    def _can_be_export(self) -> bool:
        """With private parts to leave out, which a table by itself never has."""
        if self.members:
            return True
        return formats.format_of(self.name, _start(self.path), self.media_type, self.charset) in ("json", "zip")

    def format(self) -> formats.Format:
        """It blocks. Raises Unreadable for a type that has no reader, and for too large a file."""
        found: formats.Format | None = "zip"
        if not self.size:
            raise Unreadable("it is empty")
        if not self.members:
            found = formats.format_of(self.name, _start(self.path), self.media_type, self.charset)
        if not found:
            raise Unreadable(formats.unsupported(self.name))
        if self.size > (most := formats.MOST_BYTES[found]):
            raise Unreadable(f"it is larger than the limit of {wording.size(most)} for its type")
        return found


@dataclass(frozen=True)
class Skipped:
    origin: str
    reason: str
    """A clause."""
    is_problem: bool
    """Whether someone would have expected it to be read."""


class Unreadable(Exception):
    """The message is the cause, as a clause such as "it is protected by a password"."""


def items(paths: Sequence[Path], *, include_private: bool) -> Iterator[Item | Skipped]:
    """Each once, in a stable order. A path that is named outright is read even if it is hidden, or a link."""
    seen = set()
    export_at = cache(_export_at)
    for given in paths:
        root = Path(os.path.realpath(given))
        reason = _withheld(root, export_at, include_private) if os.path.lexists(root) else ""
        for found in [Skipped(_shown(root), reason, True)] if reason else _named(root, include_private):
            if (key := (found.origin, type(found))) not in seen:
                seen.add(key)
                yield found


def explained(error: OSError) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    return f"it cannot be opened ({(error.strerror or str(error)).lower()})"


def _withheld(path: Path, export_at: Callable[[Path], Export | None], include_private: bool) -> str:
    """Why a part of an export is not read by itself. A shell's `export/*` names every part, and nobody chose them."""
    for part in [path, *path.parents][:_EXPORT_DEPTH]:
        export = export_at(folder := part.parent)
        if not export:
            if is_of_telegram(part.name) and os.path.lexists(folder / "export_results.html"):
                return "it is part of a Telegram account exported as HTML. Export it again as “Machine-readable JSON”"
        elif export.owns(part.name) and not (
            part.name in export.main or (include_private and part.name in export.private)
        ):
            return (
                f"it lies in a {export.service} export, which has private parts. "
                f"Add the export's folder, {_shown(folder)}, or move this out of it"
            )
    return ""


def _named(root: Path, include_private: bool) -> Iterator[Item | Skipped]:
    waiting = [root]
    while waiting:
        path = waiting.pop()
        try:
            mode = path.lstat().st_mode
            if path != root and (skipped := _unwanted(path, mode, root)):
                yield skipped
            elif stat.S_ISDIR(mode):
                found, rest = _folder(path, include_private)
                yield from found
                waiting += reversed(rest)
            elif stat.S_ISREG(mode):
                yield _file(path, include_private, is_named=path == root)
            else:
                yield Skipped(_shown(path), "it is not a regular file", path == root)
        except OSError as error:
            yield Skipped(_shown(path), explained(error), True)


def _unwanted(path: Path, mode: int, root: Path) -> Skipped | None:
    if _HIDDEN.fullmatch(path.name) or (stat.S_ISDIR(mode) and os.path.lexists(path / "pyvenv.cfg")):
        return Skipped(_shown(path), "it is hidden, or a program's own", False)
    if stat.S_ISLNK(mode):
        if Path(os.path.realpath(path)).is_relative_to(root):
            return Skipped(_shown(path), "it is a link to another place in the folder", False)
        return Skipped(_shown(path), "it is a link out of the folder. Name it by itself to add it", True)
    if stat.S_ISDIR(mode):
        return None
    if _GENERATED.fullmatch(path.name):
        return Skipped(_shown(path), "it is generated code", False)
    return Skipped(_shown(path), _KEY_REASON, False) if _KEYS.fullmatch(path.name) else None


def _file(path: Path, include_private: bool, *, is_named: bool) -> Item | Skipped:
    item = Item.of_file(path, _shown(path.name), origin=_shown(path), include_private=include_private)
    is_known, suffix = bool(formats.named_format(path.name)), formats.suffix_of(path.name)
    if not is_named:
        # Much else is text without being anything to read, such as drawings and source maps.
        if suffix and not is_known:
            return Skipped(item.origin, formats.unsupported(item.name), suffix in formats.OTHER_DOCUMENTS)
        if _PRIVATE_KEY.search(_start(path)):
            return Skipped(item.origin, _KEY_REASON, False)
    try:
        item.format()
    except Unreadable as error:
        return Skipped(item.origin, str(error), is_named or (is_known and item.size > 0))
    return item


def _export_at(folder: Path) -> Export | None:
    # A folder above the one that was named need not be ours to list.
    with suppress(OSError), os.scandir(folder) as listing:
        return _export_of(folder, list(listing))
    return None


def _export_of(folder: Path, entries: Sequence[os.DirEntry[str]]) -> Export | None:
    names = {entry.name for entry in entries if entry.is_file(follow_symlinks=False)}

    def below() -> list[str]:
        found = []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and not _HIDDEN.fullmatch(entry.name):
                with os.scandir(entry) as inner:
                    found += [f"{entry.name}/{each.name}" for each in inner if each.is_file(follow_symlinks=False)]
        return found

    folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    return export_in(names, folders, below, lambda name: _start(folder / name, PEEK_BYTES))


def _folder(folder: Path, include_private: bool) -> tuple[list[Item | Skipped], list[Path]]:
    """The export that it holds, if any, and the paths in it that are no part of that."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    export = _export_of(folder, entries)
    if not export and (folder / "export_results.html").is_file():
        return [Skipped(_shown(folder), TELEGRAM_AS_HTML, True)], []
    if not export:
        return [], [Path(entry) for entry in entries]
    size = sum((folder / member).stat().st_size for member in export.members)
    item = Item(
        _shown(folder), _shown(folder.name), size, folder, tuple(export.members), include_private=include_private
    )
    rest = [Path(entry) for entry in entries if not export.owns(entry.name)]
    return [item, *_unread(folder, export, [entry.name for entry in entries])], rest


def _unread(folder: Path, export: Export, names: Sequence[str]) -> Iterator[Skipped]:
    read = {member.partition("/")[0] for member in export.members}
    for name in names:
        if export.owns(name) and name not in read:
            yield Skipped(
                _shown(folder / name), f"it lies in a {export.service} export, of which only messages are read", False
            )


def _start(path: Path, size: int = formats.START_BYTES) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _shown(path: Path | str) -> str:
    """A name that is not UTF-8 could be neither stored nor printed."""
    return os.fsencode(path).decode(errors="backslashreplace")
