import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import pytest_asyncio

from core.knowledge import finding, reading
from tests.sandbox.conftest import open_in


def encoded(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(content))
    return folder


def zipped(files, top=""):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(top + name, encoded(content))
    return buffer.getvalue()


@dataclass
class Read:
    title: str
    format: str
    remarks: tuple
    chunks: list

    @property
    def text(self):
        return "\n".join(chunk.text for chunk in self.chunks)


@dataclass
class Desk:
    reader: reading.Reader
    folder: Path

    async def item(self, item):
        async with self.reader.read(item) as parsed:
            chunks = list(parsed.chunks())
            assert len(chunks) == parsed.count
            return Read(parsed.title, parsed.format, parsed.remarks, chunks)

    async def file(self, name, content, **about):
        path = write(self.folder, {"download": content}) / "download"
        return await self.item(finding.Item.of_file(path, name, origin=name, **about))

    async def export(self, files, include_private=False):
        found = finding.items([write(self.folder / "export", files)], include_private=include_private)
        (item,) = (each for each in found if isinstance(each, finding.Item))
        return await self.item(item)

    async def refusal(self, name, content):
        with pytest.raises(reading.Unreadable) as raised:
            await self.file(name, content)
        return str(raised.value)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def child_reader():
    async with reading.open_reader(None) as reader:
        yield reader


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def sandboxes(tmp_path_factory):
    pool = await open_in(tmp_path_factory.mktemp("readers"), "bubblewrap")
    yield pool
    await pool.close()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def sandbox_reader(sandboxes):
    async with reading.open_reader(sandboxes) as reader:
        yield reader


@pytest.fixture
def bare(child_reader, tmp_path):
    """With no sandbox."""
    return Desk(child_reader, tmp_path)


@pytest.fixture
def boxed(sandbox_reader, tmp_path):
    return Desk(sandbox_reader, tmp_path)
