"""Reading an answer as a delivered Markdown file is read."""

import tempfile
from pathlib import Path

from core.inspection.readers.formats import read
from core.inspection.report import Inspected


def inspect_answer(markdown: str) -> Inspected:
    """This blocks."""
    with tempfile.NamedTemporaryFile(prefix="hartline-") as file:
        file.write(markdown.encode(errors="replace"))
        file.flush()
        found = read("answer.md", Path(file.name), {}, lambda _: "")
    return Inspected("document", sections=found.sections, links=found.links)
