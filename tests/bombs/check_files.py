"""Files that the installed command, or a sandbox, must refuse with far less memory than they stand for."""

import bz2
import hashlib
import json
import tarfile
import zipfile

import pytest

from bots.backup import archive
from core.adapter import Limits
from core.tools.images import ViewImage
from core.tools.tool import ToolError
from sandbox.folders import UPLOADS
from tests.bombs import making
from tests.core.attachments.desk import Desk, entry
from tests.core.workbench import sandboxed_workbench
from tests.fuzz.test_files import manifest
from tests.installed import COMMAND, Installation

MEMORY_MB, CPU_SECONDS = 512, 30


def bzipped():
    """Of 600 MB, since this is slow."""
    packer = bz2.BZ2Compressor(1)
    return b"".join([*(packer.compress(bytes(2**20)) for _ in range(600)), packer.flush()])


def long_list():
    whole = making.zipped("a", b"", zipfile.ZIP_STORED, 0)
    start, end = whole.index(b"PK\1\2"), whole.index(b"PK\5\6")
    entries = whole[start:end] * 2_000_000
    return whole[:start] + entries + whole[end : end + 12] + len(entries).to_bytes(4, "little") + whole[end + 16 :]


def backup(header):
    written = json.dumps(manifest()).encode()
    start = making.tar_header(archive.MANIFEST, size=len(written)) + written + bytes(-len(written) % 512)
    packed = making.zstd(start + header)
    return packed + archive._SEAL + hashlib.sha256(packed).hexdigest().encode()


SKILL, RESTORE, SETTINGS = ("skills", "install", "bomb.zip"), ("restore", "bomb.zip", "--check"), ("skills", "list")
LONG_NAME, PAX = (making.tar_header("a", kind) for kind in (tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE))
CASES = {
    "skill: zip": (SKILL, lambda: making.zipped("a", making.deflated(), 8, making.SIZE), "unpacks to over 200 MB"),
    "skill: zip that understates": (SKILL, lambda: making.zipped("a", making.deflated(), 8, 9), "cannot be unpacked"),
    "skill: bzip2 in a zip": (SKILL, lambda: making.zipped("a", bzipped(), 12, 9), "compression is not supported"),
    "skill: list of entries": (SKILL, long_list, "20000 entries"),
    "skill: tar": (SKILL, lambda: making.gzipped(making.tar_header("a")), "unpacks to over 200 MB"),
    "skill: tar's long name": (SKILL, lambda: making.gzipped(LONG_NAME), "impossible size"),
    "skill: tar's headers": (SKILL, lambda: making.tar_header("a", tarfile.XHDTYPE, 0) * 5000, "have no end"),
    "backup: table": (RESTORE, lambda: backup(making.tar_header("tables/notes/1.jsonl")), "do not fit their table"),
    "backup: header": (RESTORE, lambda: backup(PAX), "impossible size"),
    "backup: settings": (RESTORE, lambda: backup(making.tar_header("files/config.yaml")), "no settings file"),
    "config: aliases": (SETTINGS, lambda: making.aliases().encode(), "past the limit"),
    "config: nesting": (SETTINGS, lambda: b"a: " + b"[" * 100_000, "nested too deeply"),
}


@pytest.mark.parametrize("name", CASES)
async def test_the_command_refuses(tmp_path, name):
    arguments, make, words = CASES[name]
    hartline = Installation(tmp_path, {})
    hartline.home.mkdir()
    (hartline.home / "config.yaml" if arguments == SETTINGS else tmp_path / "bomb.zip").write_bytes(make())
    limits = f"--data={MEMORY_MB * 2**20}", f"--cpu={CPU_SECONDS}"
    process = await hartline.start(*limits, COMMAND, *arguments, program="prlimit")

    assert await process.end() in (1, 2), process.log
    assert words in " ".join(process.log.split()), process.log
    assert "Traceback" not in process.log


async def test_an_attachment_is_named_as_unreadable_and_the_sandbox_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.core.attachments.desk.Source.limits", Limits(2**30, 2**30))
    files = {
        "stated.docx": making.zipped("word/document.xml", making.deflated(), 8, making.SIZE),
        "understated.xlsx": making.zipped("xl/workbook.xml", making.deflated(), 8, 9),
        "wide.png": making.png(32_000),
        "page.pdf": making.pdf(),
    }
    async with sandboxed_workbench(tmp_path, sandbox={"sandbox_memory_mb": MEMORY_MB}) as bench:
        received = await (desk := Desk(bench)).send(files)
        assert "unpacks to more than 200 MB" in entry(received, "stated.docx")
        with pytest.raises(ToolError, match="my limit is 120 million"):
            await ViewImage(image_path=f"{UPLOADS}/wide.png").run(bench)
        assert all("memory" in entry(received, name) for name in ("understated.xlsx", "page.pdf"))
        assert await desk.python("print(1)") == "1"
