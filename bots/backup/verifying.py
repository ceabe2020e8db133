"""Reading a backup with distrust. The same reading verifies it, and then feeds a restore."""

import io
import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, BinaryIO

from pydantic import ValidationError
from zstandard import ZstdError

from bots import documents
from bots.backup import archive, scope
from bots.backup.archive import Heading, Manifest, Unusable
from core.wording import counted, one_line
from storage.layout import Shape, layout
from storage.migrations import UNRELEASED, is_unreleased, known_revisions
from storage.portable import Row, is_row_of

PART_BYTES = 64 * 2**20
"""A table's part is about 1 MB, and then one more row."""


@dataclass(frozen=True)
class Rows:
    shape: Shape
    rows: list[Row]


@dataclass(frozen=True)
class Entry:
    """A file, a folder or a link. It comes after its folder, and before that folder's next neighbour."""

    names: scope.Names
    member: tarfile.TarInfo
    content: IO[bytes]

    @property
    def is_settings(self) -> bool:
        return self.member.isreg() and "/".join(self.names) in scope.SETTINGS


@dataclass
class Contents:
    checksum: str
    manifest: Manifest
    rows: int = 0
    files: int = 0
    names: list[str] = field(default_factory=list)
    """What goes directly into the data folder, settings aside."""
    settings: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def amount(self) -> str:
        return f"{counted(self.rows, 'row')} and {counted(self.files, 'file')}"

    def __str__(self) -> str:
        origin = f"{self.manifest.taken_at:%Y-%m-%d %H:%M:%S %Z}, by Hartline {one_line(self.manifest.release, 40)}"
        return f"{self.amount}, taken on {origin}"


def verify(file: BinaryIO) -> Contents:
    """Raises Unusable."""
    checksum = archive.checksum(file)
    try:
        contents = Contents(checksum, _manifest(file))
        for item in items(file, contents.manifest):
            if isinstance(item, Rows):
                contents.rows += len(item.rows)
                continue
            contents.files += item.member.isreg()
            if item.is_settings:
                contents.settings[item.names[0]] = _text(item)
            elif len(item.names) == 1:
                contents.names.append(item.names[0])
    except (tarfile.TarError, ZstdError, ValueError, RecursionError) as error:
        raise Unusable(f"is damaged: {one_line(str(error))}") from None
    return contents


def items(file: BinaryIO, manifest: Manifest) -> Iterator[Rows | Entry]:
    shapes, last, is_last_a_folder = layout(manifest.revision), scope.Names(), True
    members = archive.members(file)
    next(members)
    for member, content in members:
        section, *rest = member.name.split("/")
        names, shown = tuple(rest), repr(one_line(member.name))
        if {section, *names} & {"", ".", ".."} or "\0" in member.name + member.linkname:
            raise Unusable(f"is unsafe: the path {shown} leads outside the data folder")
        if section == archive.TABLES and len(names) == 2 and names[0] in shapes and member.isreg():
            yield Rows(shapes[names[0]], _rows(shapes[names[0]], member, content))
            continue
        if section != archive.FILES or not 0 < len(names) <= scope.DEEPEST or not scope.is_wanted(names):
            raise Unusable(f"is unsafe: {shown} has no place in a backup")
        if not (member.isreg() or member.isdir() or member.issym()):
            raise Unusable(f"is unsafe: {shown} is a hard link, a pipe or a device")
        if member.issym() and not scope.is_safe_link(names, member.linkname):
            raise Unusable(f"is unsafe: the link {shown} leads outside the data folder")
        # In this order, no name can come twice, and whatever lies above one is a folder of this archive's.
        folders = last if is_last_a_folder else last[:-1]
        if names <= last or names[:-1] != folders[: len(names) - 1]:
            raise Unusable(f"is unsafe: {shown} lies behind a link, or is out of order")
        last, is_last_a_folder = names, member.isdir()
        yield Entry(names, member, content)


def _rows(shape: Shape, member: tarfile.TarInfo, content: IO[bytes]) -> list[Row]:
    unfit = Unusable(f"is damaged: the rows in {one_line(member.name)!r} do not fit their table")
    if not 0 < member.size <= PART_BYTES:
        raise unfit
    rows = []
    for line in content:
        if not is_row_of(shape, row := json.loads(line)):
            raise unfit
        rows.append(row)
    return rows


def _manifest(file: BinaryIO) -> Manifest:
    members = archive.members(file)
    member, content = next(members, (tarfile.TarInfo(), io.BytesIO()))
    if member.name != archive.MANIFEST:
        raise Unusable("is not a Hartline backup")
    try:
        heading = Heading.model_validate_json(written := content.read(archive.CHUNK))
        newer = f"was written by a newer Hartline ({one_line(heading.release, 40)}). Upgrade to restore it"
        if heading.format > archive.FORMAT:
            raise Unusable(newer)
        manifest = Manifest.model_validate_json(written)
    except ValidationError:
        raise Unusable(f"is damaged: its {archive.MANIFEST} cannot be read") from None
    if manifest.revision not in known_revisions():
        raise Unusable(f"is {UNRELEASED}" if is_unreleased(manifest.revision) else newer)
    if manifest.columns != {name: list(shape.columns) for name, shape in layout(manifest.revision).items()}:
        raise Unusable(f"is damaged: its tables are not those of schema {manifest.revision}")
    return manifest


def _text(entry: Entry) -> str:
    # A character takes up to four bytes.
    if entry.member.size > 4 * documents.MAX_BYTES:
        raise Unusable(f"is damaged: its {entry.names[0]} is no settings file")
    return io.TextIOWrapper(io.BytesIO(entry.content.read()), "utf-8-sig").read()
