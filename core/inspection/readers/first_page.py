# mypy: disable-error-code="import-not-found,import-untyped"
"""Drawing the first page of a PDF or, where LibreOffice is installed, of a deck."""

import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pypdfium2 as pdfium
from noto_cjk_sans_otc import FONT_PATH

LONGER_SIDE = 1400
_FIRST_SLIDE = "pdf:impress_pdf_Export:" + json.dumps({"PageRange": {"type": "string", "value": "1"}})
_FONTS = f"<fontconfig><include>/etc/fonts/fonts.conf</include><dir>{Path(FONT_PATH).parent}</dir></fontconfig>"
"""The host may have no CJK font, and the toolbox has."""


def draw(name: str, path: Path, target: Path) -> None:
    if name.lower().endswith(".pdf"):
        _draw_pdf(path, target)
    # LibreOffice would make a page of anything, such as text with a deck's name.
    elif (office := shutil.which("soffice")) and zipfile.is_zipfile(path):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copyfile(path, Path(folder, "deck.pptx"))
            (fonts := Path(folder, "fonts.conf")).write_text(_FONTS)
            command = [office, "--headless", "--convert-to", _FIRST_SLIDE, "deck.pptx"]
            subprocess.run(command, cwd=folder, env=os.environ | {"FONTCONFIG_FILE": str(fonts)}, check=True)
            _draw_pdf(Path(folder, "deck.pdf"), target)


def _draw_pdf(path: Path, target: Path) -> None:
    page = pdfium.PdfDocument(path)[0]
    page.render(scale=LONGER_SIDE / max(page.get_size())).to_pil().save(target, "PNG")
