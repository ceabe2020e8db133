"""An export in an archive. Nothing is unpacked under a name that the archive chose."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from zipfile import BadZipFile, ZipFile, ZipInfo

from core.attachments.scripts.report import Refused

from . import chatgpt, reddit, slack, telegram
from .chunk import Chunk
from .formats import MOST_BYTES
from .job import Job
from .layouts import PEEK_BYTES, TELEGRAM_AS_HTML, Export, export_in

_READERS = {"ChatGPT": chatgpt.read, "Reddit": reddit.read, "Slack": slack.read, "Telegram": telegram.read}
_ENCRYPTED, _UTF8 = 0x1, 0x800


def read(job: Job) -> Iterator[Chunk]:
    try:
        with ZipFile(job.path) as archive:
            members = {_name(each): each for each in archive.infolist() if not each.is_dir()}
            if any(each.flag_bits & _ENCRYPTED for each in members.values()):
                raise Refused("it is protected by a password. Unpack it, and add the folder")
            top, export = _find(archive, members)
            wanted = {name: members[top + name] for name in export.members}
            # zipfile never gives more of a member than its stated size.
            if sum(each.file_size for each in wanted.values()) > MOST_BYTES["zip"]:
                raise Refused(f"it unpacks to more than {MOST_BYTES['zip'] >> 30} GB")
            yield from _READERS[export.service](
                job, {name: partial(archive.open, each) for name, each in wanted.items()}
            )
    except BadZipFile:
        raise Refused("it is damaged, or was cut short") from None
    except NotImplementedError:
        raise Refused("its kind of compression is not supported. Unpack it, and add the folder") from None


def _find(archive: ZipFile, members: dict[str, ZipInfo]) -> tuple[str, Export]:
    """People unpack an export and pack it again, which puts it in a folder."""
    names, below = defaultdict(list), defaultdict(list)
    for path in members:
        *folders, name = path.split("/")
        if "__MACOSX" not in folders and len(folders) < 5:
            names["".join(f"{each}/" for each in folders)].append(name)
            if folders:
                below["".join(f"{each}/" for each in folders[:-1])].append(f"{folders[-1]}/{name}")

    def peek(top: str, name: str) -> bytes:
        with archive.open(members[top + name]) as file:
            return file.read(PEEK_BYTES)

    tops = sorted(names, key=lambda top: (top.count("/"), top))
    found = [(top, each) for top in tops if (each := export_in(names[top], (), below[top].copy, partial(peek, top)))]
    if not found and any("export_results.html" in each for each in names.values()):
        raise Refused(TELEGRAM_AS_HTML)
    if not found:
        raise Refused("it is not an export of ChatGPT, Reddit, Slack or Telegram. Unpack it, and add its files")
    if len(found) > 1:
        raise Refused(f"it holds {len(found)} exports. Unpack it, and add the folder")
    return found[0]


def _name(member: ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8:
        # Many programs write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name.replace("\\", "/")).removeprefix("./")
