"""Plain text, source code and logs."""

import re
from collections.abc import Iterator

from .chunk import CHUNK_CHARACTERS, Chunk
from .formats import suffix_of
from .job import Job
from .packing import Block, pack, plain, split

_RST_HEADING = re.compile(
    r"""(?:\A|(?<=\n\n))(?P<over>[=\-~^"#*+`]{3,} *\n)?(?P<name> *\w.*)\n([=\-~^"#*+`])\3{2,} *$""", re.M
)


def read(job: Job) -> Iterator[Chunk]:
    text = job.text()
    if suffix_of(job.name) in (".jsonl", ".ndjson"):
        return pack(_records(text), job.document("json"))
    if suffix_of(job.name) != ".rst":
        return pack(paragraphs(text), job.document("text"))
    first = _RST_HEADING.search(text)
    return pack(_sections(text), job.document("text", first["name"] if first else ""))


def paragraphs(text: str) -> Iterator[Block]:
    return map(plain, split(text, CHUNK_CHARACTERS))


def _records(text: str) -> Iterator[Block]:
    """JSON on each line. A line that is not stays as it is."""
    from .json import lines_of

    for line in re.finditer(r".+", text):
        try:
            yield plain("".join(lines_of(line[0])) + "\n")
        except (ValueError, RecursionError):
            yield plain(f"{line[0]}\n\n")


def _sections(text: str) -> Iterator[Block]:
    """In reStructuredText, a style of underline has the level at which it first appears."""
    levels: dict[tuple[bool, str], int] = {}
    start = 0
    for heading in _RST_HEADING.finditer(text):
        yield plain(text[start : heading.start()])
        level = levels.setdefault((bool(heading["over"]), heading[3]), len(levels) + 1)
        yield Block(heading[0], level, heading["name"])
        start = heading.end()
    yield plain(text[start:])
