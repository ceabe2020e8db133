"""Taking a backup. It only reads, so a server goes on meanwhile, even one of an earlier release."""

import asyncio
import json
import os
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from bots.backup import archive, scope
from bots.backup.archive import Manifest, Unusable, Writer
from bots.backup.packing import Packer
from bots.backup.verifying import Contents, verify
from bots.database import unmigrated_storage
from bots.home import check_restored
from bots.problem import Problem
from bots.settings import Configuration
from core.wording import size
from storage.blobs import Blobs
from storage.copying import OF_PROCESSES, Copying
from storage.database import Database
from storage.layout import Shape, layout

PART_BYTES = 2**20
"""A table is written in parts of about this size, since tar must know a size beforehand."""
SECRETS = (
    "It is not encrypted, and holds every conversation and the keys in your settings files. Keep it as safe as those."
)


def take(config: Configuration, path: Path) -> str:
    """Returns what to tell the operator."""
    check_restored(config)
    try:
        if path.is_dir():
            path /= f"hartline-{datetime.now(UTC):%Y%m%d-%H%M%S}.tar.zst"
        if os.path.lexists(path):
            raise Problem(f"{path} is there already. Name a new file, or a folder.")
        remarks = asyncio.run(_take(config, path))
        contents = _read_back(path)
    except OSError as error:
        raise Problem(f"No backup was written to {path}: {error.strerror}.") from None
    remarks += [
        f"{each} is outside the data folder, so it is not in the backup."
        for each, text in config.sources.texts.items()
        if text and each.parent != config.home
    ]
    return "\n".join([f"Wrote {path}: {contents.amount}, in {size(path.stat().st_size)}.", *remarks, SECRETS])


def _read_back(path: Path) -> Contents:
    """The day of the restore is too late to learn that it would be refused."""
    try:
        with path.open("rb") as file:
            return verify(file)
    except Unusable as error:
        path.unlink()
        raise Problem(f"No backup was kept, since what was written {error}.") from None


async def _take(config: Configuration, path: Path) -> list[str]:
    """Returns what there is to say about single files."""
    home = config.home
    async with unmigrated_storage(config) as database:
        if not home.is_dir() or (database.file and not Path(database.file).exists()):
            raise Problem(_nothing(config))
        with Blobs(home / "blobs").kept(), archive.writing(path) as writer:
            async with database.read(snapshot=True) as work:
                if not (revision := await work.copying.begin()):
                    raise Problem(_nothing(config))
                # No row would lead to a later thread's folder, so nothing would ever erase it.
                threads = {each.name for each in home.glob("threads/*")}
                await _write_tables(work.copying, revision, writer)
            apart = _apart(config, database)

            def is_wanted(names: scope.Names) -> bool:
                is_late = len(names) == 2 and names[0] == "threads" and names[1] not in threads
                return scope.is_wanted(names) and not is_late and names not in apart

            (packer := Packer(writer, is_wanted)).pack(home)
    return packer.remarks


async def _write_tables(copying: Copying, revision: str, writer: Writer) -> None:
    shapes = layout(revision).values()
    manifest = Manifest(
        format=archive.FORMAT,
        release=metadata.version("hartline"),
        revision=revision,
        taken_at=datetime.now(UTC).replace(microsecond=0),
        database=copying.engine,
        columns={shape.name: list(shape.columns) for shape in shapes},
        last_ids=await copying.last_ids(revision),
    )
    writer.add_bytes(archive.MANIFEST, manifest.model_dump_json(indent=2).encode())
    for shape in shapes:
        if shape.name not in OF_PROCESSES:
            await _write_table(copying, shape, writer)


async def _write_table(copying: Copying, shape: Shape, writer: Writer) -> None:
    count, part = 0, bytearray()

    def flush() -> None:
        writer.add_bytes(f"{archive.TABLES}/{shape.name}/{count:012}.jsonl", bytes(part))
        part.clear()

    async for row in copying.rows(shape):
        count += 1
        part += f"{json.dumps(row)}\n".encode()
        if len(part) >= PART_BYTES:
            flush()
    if part:
        flush()


def _apart(config: Configuration, database: Database) -> set[scope.Names]:
    """The cache and a database of another name, where settings have put them in the data folder."""
    paths, home = [config.cache.resolve()], config.home.resolve()
    if database.file:
        file = Path(database.file).resolve()
        paths += [each for each in file.parent.iterdir() if each.name.startswith(file.name)]
    return {path.relative_to(home).parts for path in paths if path.is_relative_to(home)}


def _nothing(config: Configuration) -> str:
    return f"Nothing has run in {config.home} with this database. Check HARTLINE_HOME and HARTLINE_DATABASE_URL."
