"""What a page can show of a file."""

import csv
import io
from itertools import islice
from pathlib import Path

from bots.http.serving import media_type

TEXT_BYTES = 200_000
ROWS = 200
_BY_SUFFIX = {".md": "markdown", ".csv": "table", ".tsv": "table", ".json": "text", ".pdf": "pdf"}


def kind_of(name: str) -> str:
    """Empty if it can only be downloaded."""
    family, _, rest = media_type(name).partition("/")
    if rest == "html":
        return "html"
    return _BY_SUFFIX.get(Path(name).suffix.lower()) or family * (family in ("image", "audio", "video", "text"))


def start_of(path: Path) -> str:
    """This blocks."""
    with path.open("rb") as file:
        return file.read(TEXT_BYTES).decode("utf-8-sig", errors="replace")


def rows_of(text: str, name: str) -> list[list[str]]:
    """Empty if it is no table after all."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter="\t" if name.lower().endswith(".tsv") else ",")
    try:
        return list(islice(reader, ROWS + 1))
    except csv.Error:
        return []
