"""Installing the editor, from a channel on loopback whose one package stands in for it."""

import hashlib
import io
import os
import platform
import tarfile
import zipfile

import pytest
import zstandard
from aiohttp import web

from sandbox.parts import PartError, editor, editor_packages
from sandbox.pool import open_sandboxes
from tests.emulators.base import Server
from tests.sandbox.backends import CACHE, backend_settings


class Channel(Server):
    content, downloads = b"", 0

    def routes(self):
        return [web.get("/conda-forge/noarch/code-server-1-0.conda", self._package)]

    async def _package(self, _):
        self.downloads += 1
        return web.Response(body=self.content)

    def publish(self, script):
        """The lock then names a package whose `node` is that script."""
        node, tar, package = tarfile.TarInfo("bin/node"), io.BytesIO(), io.BytesIO()
        node.size, node.mode = len(text := f"#!/bin/sh\n{script}\n".encode()), 0o700
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.addfile(node, io.BytesIO(text))
        with zipfile.ZipFile(package, "w") as archive:
            archive.writestr("pkg-code-server-1-0.tar.zst", zstandard.compress(tar.getvalue()))
        self.content, name = package.getvalue(), editor_packages.PLATFORMS[platform.machine()]
        digest = hashlib.sha256(self.content).hexdigest()
        editor_packages.LOCK.write_text(f"{name} noarch/code-server-1-0.conda {digest}\n")


@pytest.fixture
async def channel(tmp_path, monkeypatch):
    async with Channel() as channel:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", channel.url)
        monkeypatch.setattr(editor_packages, "LOCK", tmp_path / "editor.lock")
        yield channel


@pytest.fixture
async def sandboxes(backend, tmp_path):
    """With a cache of their own, but for the toolbox."""
    for folder in ("cache", "skills"):
        (tmp_path / folder).mkdir()
    (CACHE / "toolbox").mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache/toolbox").symlink_to(CACHE / "toolbox")
    folders = {name: tmp_path / name for name in ("home", "cache", "skills")}
    sandboxes = await open_sandboxes(backend_settings(backend), **folders, report=print)
    umask = os.umask(0o077)
    yield sandboxes
    os.umask(umask)
    await sandboxes.close()


async def test_only_what_is_pinned_and_runs_takes_the_editors_place(channel, sandboxes, tmp_path):
    folder = tmp_path / "cache/parts/editor"
    assert not await editor.version(sandboxes)
    channel.publish("echo 1.0")
    for _ in range(2):
        await editor.install(folder, sandboxes, print)
    assert channel.downloads == 1

    channel.publish("echo GLIBC_2.28 not found; exit 1")
    with pytest.raises(PartError, match=r"does not run in the sandbox.*not found"):
        await editor.install(folder, sandboxes, print)
    channel.content += b"changed"
    with pytest.raises(PartError, match="SHA-256 differs"):
        await editor.install(folder, sandboxes, print)
    assert await editor.version(sandboxes) == "code-server 1.0"

    channel.publish("echo 2.0")
    await editor.install(folder, sandboxes, print)
    assert await editor.version(sandboxes) == "code-server 2.0"
    assert [each.name for each in folder.parent.iterdir() if each.is_dir()] == ["editor"]
