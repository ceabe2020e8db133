"""code-server and its Node.js, from conda-forge. They find libraries by relative paths, so unpacking will do."""

import asyncio
import hashlib
import os
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import aiohttp
import uv
import zstandard

from sandbox.parts import PartError

LOCK = Path(__file__).with_name("editor.lock")
SOLVER = Path(__file__).with_name("editor_solver.py")
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
_UNUSED = ("include/", "share/man/", "share/doc/")


class Package(NamedTuple):
    platform: str
    path: str
    sha256: str


def channel() -> str:
    """The variable is conda's own for a mirror."""
    return f"{(os.environ.get('CONDA_CHANNEL_ALIAS') or 'https://conda.anaconda.org').rstrip('/')}/conda-forge"


async def for_machine(machine: str, report: Callable[[str], None]) -> list[Package]:
    """Where the lock has no hashes for it, the channel names its builds of the same code-server."""
    if not (platform := PLATFORMS.get(machine)):
        raise PartError(f"There is no code-server for {machine[:40]!r}, only for {' and '.join(PLATFORMS)}.")
    locked = _listed(LOCK.read_text())
    if own := [each for each in locked if each.platform == platform]:
        return own
    report(f"Editor: looking up its packages for {platform}")
    version = next(each.path for each in locked if "/code-server-" in each.path).split("-")[-2]
    return await solve(platform, version)


async def solve(platform: str, version: str) -> list[Package]:
    process = await asyncio.create_subprocess_exec(
        *(uv.find_uv_bin(), "run", "--quiet", "--no-project", "--python", sys.executable, "--script", SOLVER),
        *(platform, version, channel()),
        env={"UV_SYSTEM_CERTS": "1", **os.environ, "NO_COLOR": "1"},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, errors = await process.communicate()
    if process.returncode:
        cause = " ".join(errors.decode(errors="replace").split())[-300:]
        raise PartError(f"code-server {version} for {platform} was not found on conda-forge: {cause}")
    return _listed(output.decode())


def _listed(text: str) -> list[Package]:
    return [Package(*line.split()) for line in text.splitlines()]


async def unpack(packages: Sequence[Package], folder: Path, report: Callable[[str], None]) -> None:
    timeout = aiohttp.ClientTimeout(sock_connect=30, sock_read=120)
    async with aiohttp.ClientSession(timeout=timeout, trust_env=True, raise_for_status=True) as client:
        for package in packages:
            report(f"Editor: downloading {Path(package.path).stem}")
            with tempfile.TemporaryFile(dir=folder) as file:
                await _download(client, package, file)
                await asyncio.to_thread(_extract, file, folder)


async def _download(client: aiohttp.ClientSession, package: Package, file: IO[bytes]) -> None:
    digest = hashlib.sha256()
    try:
        async with client.get(f"{channel()}/{package.path}") as response:
            async for data in response.content.iter_any():
                digest.update(data)
                file.write(data)
    except (aiohttp.ClientError, TimeoutError) as error:
        # The error's own words may hold a mirror's password.
        cause = f"status {error.status}" if isinstance(error, aiohttp.ClientResponseError) else type(error).__name__
        raise PartError(
            f"{package.path} could not be downloaded ({cause}). It needs conda.anaconda.org, or a mirror of it in "
            "CONDA_CHANNEL_ALIAS."
        ) from None
    if digest.hexdigest() != package.sha256:
        raise PartError(f"{package.path} is not the file that was expected: its SHA-256 differs.")


def _extract(file: IO[bytes], folder: Path) -> None:
    with zipfile.ZipFile(file) as outer:
        inner = outer.open(next(name for name in outer.namelist() if name.startswith("pkg-")))
        with inner, tarfile.open(fileobj=zstandard.ZstdDecompressor().stream_reader(inner), mode="r|") as archive:
            # Python before 3.11.4 has no filters.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder, (each for each in archive if not each.name.startswith(_UNUSED)))
