"""Word, Excel and PowerPoint files, known by what is in them rather than by their names."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile

from .report import UNPACKED_BYTES, Refused, Report, counted

FOLDERS = {"word/": ".docx", "ppt/": ".pptx", "xl/": ".xlsx"}
NAMES = {".docx": "A Word document.", ".pptx": "A PowerPoint presentation."}
COPIED_CELLS = 50_000
"""markitdown takes about a second for each 10,000."""


def true_suffix(path: Path) -> str:
    with path.open("rb") as file:
        zipped = file.read(2) == b"PK"
    return _zipped_format(path) if zipped else _old_format(path)


def read(path: Path) -> Report:
    suffix = true_suffix(path)
    from .copies import markdown, with_copy

    if suffix in NAMES:
        return with_copy(NAMES[suffix], markdown(path, suffix))
    from .overview import workbook

    sheets, cells, excerpts = workbook(path)
    about = f"An Excel workbook ({suffix}) of {counted(sheets, 'sheet')}."
    if cells is None or cells > COPIED_CELLS:
        return Report(f"{about} It is too large for a Markdown copy: read it with code.", excerpts)
    report = with_copy(about, markdown(path, suffix))
    report.excerpts = excerpts
    return report


def _zipped_format(path: Path) -> str:
    try:
        with ZipFile(path) as archive:
            members = archive.infolist()
    except BadZipFile:
        raise Refused("it is damaged, or was cut short") from None
    # zipfile never gives more of a member than its stated size.
    if sum(member.file_size for member in members if "/media/" not in member.filename) > UNPACKED_BYTES:
        raise Refused(f"it unpacks to more than {UNPACKED_BYTES >> 20} MB, so I did not open it")
    for folder, suffix in FOLDERS.items():
        if any(member.filename.startswith(folder) and member.filename.endswith(".xml") for member in members):
            return suffix
    raise Refused("it is not a .docx, .xlsx or .pptx file inside. Save it as one of those, or as PDF")


def _old_format(path: Path) -> str:
    """Office's old container, which also wraps any new file that has a password. It names its streams in UTF-16."""
    content = path.read_bytes()

    def has(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in content

    if has("EncryptedPackage"):
        raise Refused("it is protected by a password. Send a copy without one")
    if has("WordDocument"):
        raise Refused("it is in Word's old .doc format. Save it as .docx or PDF")
    if has("PowerPoint Document"):
        raise Refused("it is in PowerPoint's old .ppt format. Save it as .pptx or PDF")
    if has("Workbook") or has("Book"):
        return ".xls"
    raise Refused("it is damaged, or in an old Office format. Save it as .docx, .xlsx, .pptx or PDF")
