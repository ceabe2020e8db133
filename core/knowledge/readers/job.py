"""One file's reading: what the host asks for, and what it is told besides the chunks."""

import codecs
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from core.attachments.scripts.report import Refused, counted

from .bounds import storable
from .chunk import Chunk
from .formats import named_format

NAMED = 5
"""How many of the things that were left out a remark names."""


@dataclass
class Job:
    path: Path
    name: str
    url: str = ""
    charset: str = ""
    include_private: bool = False
    title: str = ""
    format: str = ""
    remarks: list[str] = field(default_factory=list)
    _left_out: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def document(self, kind: str, title: str = "") -> Chunk:
        """Say what the file is. Returns what all of its chunks share."""
        # For source code, the suffix is part of the name.
        plain = self.name if named_format(self.name) in (None, "text") else PurePosixPath(self.name).stem
        self.format, self.title = kind, title.strip() or plain
        return Chunk("", title=self.title, address=self.url)

    def leave_out(self, noun: str, why: str, name: str = "") -> None:
        self._left_out[noun, why].append(name)

    def withholds(self, noun: str) -> bool:
        """Whether to leave out something private. It is counted but never named, since remarks are shown in chats."""
        if not self.include_private:
            self.leave_out(noun, "private")
        return not self.include_private

    def all_remarks(self) -> list[str]:
        remarks = list(dict.fromkeys(self.remarks))
        for (noun, why), names in self._left_out.items():
            shown = ", ".join(filter(None, names[:NAMED])) + (" and more" if len(names) > NAMED and names[0] else "")
            verb = "was" if len(names) == 1 else "were"
            remarks.append(f"{counted(len(names), noun)} {verb} left out as {why}{shown and f': {shown}'}.")
        return remarks

    def text(self, path: Path | None = None) -> str:
        """The file's, or another's, with line ends as \\n."""
        from core.attachments.scripts.text import encoding_of

        path = path or self.path
        encoding, remark = (self.stated_encoding, "") if self.stated_encoding else encoding_of(path)
        text = path.read_text(encoding, errors="replace").removeprefix("\ufeff")
        if text.count("\0", 0, 4000) > len(text[:4000]) / 20:
            raise Refused("it is not text, or is UTF-16 without a byte order mark. Save it as UTF-8")
        if remark:
            self.remarks.append(remark.strip())
        if "\ufffd" in text:
            self.remarks.append("Some characters are damaged, and appear as \ufffd.")
        return storable(text)

    @property
    def stated_encoding(self) -> str:
        try:
            name = codecs.lookup(self.charset).name
        except (LookupError, ValueError):
            return ""
        # As browsers read these two.
        return "cp1252" if name in ("iso8859-1", "ascii") else name
