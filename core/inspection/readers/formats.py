"""Which reader opens which file."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath

from core.inspection.readers.contents import Contents, Judge, Postponed, Unreadable
from core.inspection.report import Inspected, Kind

FILE_SECONDS = 60
"""Of processor time."""


@dataclass(frozen=True)
class Format:
    kind: Kind
    called: str
    module: str
    function: str = "read"
    """It takes a path and Contents, and returns what the file is, such as "PDF, 7 pages"."""

    @property
    def is_text(self) -> bool:
        """Whether the host may read it."""
        return self.module in ("markup", "plain")


_FORMATS = {
    ".pdf": Format("document", "a PDF", "pdf"),
    ".docx": Format("document", "a Word document", "word"),
    ".md .markdown": Format("document", "Markdown", "markup", "read_markdown"),
    ".html .htm": Format("document", "HTML", "markup", "read_html"),
    ".txt .rst": Format("document", "text", "plain", "read_prose"),
    ".pptx": Format("deck", "a PowerPoint deck", "slides"),
    ".xlsx .xlsm": Format("sheet", "an Excel workbook", "workbook"),
    ".csv .tsv": Format("sheet", "a table", "plain", "read_table"),
    ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .svg": Format("image", "a picture", "pictures"),
    ".zip .whl": Format("archive", "a zip archive", "archives", "read_zip"),
    ".tar .tgz .tar.gz .tar.bz2 .tar.xz": Format("archive", "a tar archive", "archives", "read_tar"),
    ".json .geojson .ipynb": Format("other", "JSON", "plain", "read_json"),
}
_OTHER = Format("other", "a file", "plain", "read_other")


def format_of(name: str) -> Format:
    return next((found for ends, found in _FORMATS.items() if name.lower().endswith(tuple(ends.split()))), _OTHER)


def read(name: str, path: Path, delivered: Mapping[str, Path], judge: Judge) -> Inspected:
    found = format_of(name)
    reader = getattr(import_module(f"core.inspection.readers.{found.module}"), found.function)
    contents = Contents(name, delivered, judge)
    try:
        if not path.stat().st_size and PurePosixPath(name).name != "__init__.py":
            raise Unreadable("it is empty")
        about = reader(path, contents)
        if contents.blank and not contents.cut and found.kind in ("document", "deck", "sheet", "archive"):
            raise Unreadable("it opens, but there is nothing in it")
        return contents.result(found.kind, about)
    except Postponed:
        raise
    except Unreadable as problem:
        return Inspected(found.kind, str(problem))
    except Exception as error:  # noqa: BLE001 - parsers meet damage with errors of every kind
        return Inspected(found.kind, f"it does not open as {found.called}: it seems damaged ({type(error).__name__})")
