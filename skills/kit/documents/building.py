"""The command that each document skill runs."""

import sys
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from skills.kit.documents.markdown import as_markdown
from skills.kit.documents.pdf import as_pdf
from skills.kit.documents.tree import Document, DocumentError, Figure, Heading, References, Table, plain, walk
from skills.kit.documents.word import as_word

OUTPUTS = Path("/mnt/user-data/outputs")
_WRITERS = {".pdf": as_pdf, ".docx": as_word, ".md": as_markdown}


def main(compose: Callable[[Path], Document], usual: tuple[str, ...] = (".pdf",)) -> None:
    parser = ArgumentParser(description="Build a document from Markdown.")
    parser.add_argument("source", type=Path, help="the Markdown file")
    parser.add_argument("files", type=Path, nargs="*", help=f"the .pdf, .docx or .md files to make in {OUTPUTS}")
    parser.add_argument("-o", "--output", type=Path, action="append", default=[], help="the same")
    arguments = parser.parse_intermixed_args()
    source = arguments.source
    if not source.exists() and (OUTPUTS / source).exists():
        source = OUTPUTS / source
    names = [*arguments.files, *arguments.output] or [Path(source.stem + suffix) for suffix in usual]
    try:
        paths = [_target(name, source) for name in names]
        document = compose(source)
        _label(document)
        made = {path: _WRITERS[path.suffix.lower()](document) for path in paths}
        for path, data in made.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            print(f"Wrote {path}")
    except (DocumentError, OSError) as error:
        sys.exit(f"Not built. {source}: {error}")
    print(_summary(document), *document.notes, sep="\n")


def _target(name: Path, source: Path) -> Path:
    path = OUTPUTS / str(name).removeprefix("../").removeprefix("outputs/")
    if path.suffix.lower() not in _WRITERS:
        raise DocumentError(f"{name} cannot be made. Its name must end in .pdf, .docx or .md.")
    if path.resolve() == source.resolve():
        raise DocumentError("it would be overwritten. Move it to the workspace, and build from there.")
    return path


def _label(document: Document) -> None:
    counts: Counter[str] = Counter()
    for block in walk(document.blocks):
        if isinstance(block, Table) and not block.caption:
            if document.look == "report":
                document.notes.append(f"The table at line {block.line} has no caption. Put `Table: ...` above it.")
        elif isinstance(block, Table | Figure):
            kind = type(block).__name__
            counts[kind] += 1
            block.label = f"{kind} {counts[kind]}"
            if not block.caption:
                document.notes.append(f"{block.label} has no caption. Write it as ![Caption](file.png).")


def _summary(document: Document) -> str:
    blocks = list(walk(document.blocks))
    sections = [plain(block.text) for block in blocks if isinstance(block, Heading) and block.level == 1]
    counts = {
        "Figures": sum(isinstance(block, Figure) for block in blocks),
        "Tables": sum(isinstance(block, Table) for block in blocks),
        "Sources cited": sum(len(block.entries) for block in blocks if isinstance(block, References)),
    }
    parts = {"Sections": "; ".join(sections), **counts}
    return " ".join(f"{name}: {value}." for name, value in parts.items() if value)
