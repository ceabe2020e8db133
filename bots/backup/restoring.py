"""Restoring a backup.

The database is filled in one transaction. Files cannot be, so a plan is written first and removed last. While it is
there, nothing else opens the data folder, and another restore knows what to clear away.
"""

import asyncio
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from bots import rewriting
from bots.backup import scope
from bots.backup.archive import Unusable
from bots.backup.resettling import BESIDE, DISPLACED, resettled
from bots.backup.unpacking import Unpacker
from bots.backup.verifying import Contents, Rows, items, verify
from bots.database import unmigrated_storage
from bots.home import RESTORING, make_home, server_lock
from bots.problem import Problem
from bots.settings import Configuration
from core.gateway.leases import is_held
from core.knowledge.search import indexing
from core.wording import counted, one_line
from sandbox import clearing
from storage.blobs import sync
from storage.database import Database, Work

EMPTY = (
    "Nothing was changed. A restore needs an empty data folder and database: move the folder aside or set another "
    "HARTLINE_HOME, and for PostgreSQL name a new database in HARTLINE_DATABASE_URL."
)
ONE_AT_A_TIME = "Stop the installation that it was taken from before you start this one, or both will answer."


class Plan(BaseModel):
    checksum: str
    database: str
    names: list[str]
    """What it puts directly into the data folder."""
    is_loaded: bool = False
    """All was in place but for the commit, so a database that now has rows has these."""


def check(path: Path) -> str:
    with _verified(path) as (_, contents):
        return f"{path} is whole: {contents}."


def restore(config: Configuration, path: Path) -> str:
    """Returns what to tell the operator."""
    try:
        _refuse_if_served(config)
        with _verified(path) as (file, contents):
            settings = resettled(contents.settings, config.sources)
            mended = asyncio.run(_restore(config, file, contents, settings))
    except OSError as error:
        raise Problem(f"The backup could not be restored into {config.home}: {error.strerror}.") from None
    url = config.settings.database_url
    engine = "PostgreSQL" if url and url.get_secret_value().startswith("postgres") else "SQLite"
    lines = [f"Restored into {config.home} and {engine}: {contents}."]
    lines += [
        f"PostgreSQL holds no NUL in text and no NaN in JSON. They are replaced in {counted(count, 'row')} of `{name}`."
        for name, count in mended.items()
    ]
    lines += [
        f"{each.stem} was there already, and stays. The backup's is beside it, as {each.name}."
        for each in settings
        if each.suffix == BESIDE
    ]
    lines += [
        f"The backup's {each.stem} is in force. The one that was there is beside it, as {each.name}."
        for each in settings
        if each.suffix == DISPLACED
    ]
    if url:
        lines += [f"{config.sources.place('HARTLINE_DATABASE_URL')} names the database. A server needs it too."]
    return "\n".join([*lines, ONE_AT_A_TIME])


@contextmanager
def _verified(path: Path) -> Iterator[tuple[BinaryIO, Contents]]:
    if not path.is_file():
        raise Problem(f"{path} is not a file." if path.exists() else f"There is no file {path}.")
    if not os.access(path, os.R_OK):
        raise Problem(f"{path} is not this user's to read.")
    with path.open("rb") as file:
        try:
            contents = verify(file)
        except Unusable as error:
            raise Problem(f"{path} {error}. Nothing was changed.") from None
        yield file, contents


async def _restore(
    config: Configuration, file: BinaryIO, contents: Contents, settings: dict[Path, str]
) -> Counter[str]:
    home, mended = config.home, Counter[str]()
    plan = Plan(checksum=contents.checksum, database=server_lock(config).name, names=contents.names)
    async with unmigrated_storage(config) as database:
        await _is_loaded(database, home, plan)
        make_home(config)
        with _alone(config):
            # Again, now that no server or other restore can get in between.
            if not await _is_loaded(database, home, plan):
                _clear(home)
                _write(home, plan)
                try:
                    async with database.write() as work:
                        mended = await _load(work, home, file, contents)
                        os.sync()
                        _write(home, plan := plan.model_copy(update={"is_loaded": True}))
                finally:
                    # A commit that fails may still have happened, which the next attempt finds out.
                    if not plan.is_loaded:
                        _clear(home)
            rewriting.write(settings)
            (home / RESTORING).unlink()
            sync(home)
    return mended


async def _is_loaded(database: Database, home: Path, plan: Plan) -> bool:
    """True if an earlier attempt got as far as its commit. Raises Problem if anything else is in the way."""
    earlier = _earlier(home)
    if not database.file or Path(database.file).exists():
        async with database.read() as work:
            occupied = await work.copying.occupied(await work.copying.begin())
            if occupied and earlier == plan.model_copy(update={"is_loaded": True}):
                return True
            if occupied:
                raise Problem(f"The database already holds data, in `{occupied[0]}`. {EMPTY}")
            if await work.copying.has_other_clients():
                raise Problem("A server or another program is connected to the database. Stop it first.")
    # A database at another address may have files here, which this one would take for leftovers.
    for name in sorted({*plan.names, "blobs", "threads"} - {*(earlier.names if earlier else ())}):
        path = home / name
        if _data_in(path) if path.is_dir() else os.path.lexists(path):
            raise Problem(f"The data folder {home} already holds data, in {one_line(name)}. {EMPTY}")
    return False


async def _load(work: Work, home: Path, file: BinaryIO, contents: Contents) -> Counter[str]:
    """The rows go into the schema that they came from. The migrations then do for them what they do for any."""
    manifest, mended = contents.manifest, Counter[str]()
    await work.copying.start_at(manifest.revision)
    with Unpacker(home) as unpacker:
        for item in items(file, manifest):
            if isinstance(item, Rows):
                mended[item.shape.name] += await work.copying.load(item.shape, item.rows)
            elif not item.is_settings:
                unpacker.add(item)
    await work.copying.count_on(manifest.revision, manifest.last_ids)
    await work.copying.take_over()
    last = 0
    while passages := await work.search.following(last, indexing.BATCH):
        await indexing.index(work, passages)
        last = passages[-1].id
    if last:
        await work.search.pgvector.enable()
    return +mended


def _refuse_if_served(config: Configuration) -> None:
    if any(is_held(lock) for pattern in ("server*.lock", "processes/*.lock") for lock in config.home.glob(pattern)):
        raise _in_use(config)


@contextmanager
def _alone(config: Configuration) -> Iterator[None]:
    try:
        with FileLock(server_lock(config), timeout=0):
            yield
    except Timeout:
        raise _in_use(config) from None


def _in_use(config: Configuration) -> Problem:
    return Problem(f"A server or another restore is running on {config.home}. Stop it first. Nothing was changed.")


def _earlier(home: Path) -> Plan | None:
    try:
        return Plan.model_validate_json((home / RESTORING).read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise Problem(f"{home / RESTORING} is damaged. {EMPTY}") from None


def _write(home: Path, plan: Plan) -> None:
    rewriting.write({home / RESTORING: plan.model_dump_json()})
    sync(home)


def _data_in(folder: Path) -> list[Path]:
    """The rest, such as earlier backups, is in no restore's way, and no restore has put it there."""
    return [each for each in folder.iterdir() if scope.is_wanted((folder.name, each.name))]


def _clear(home: Path) -> None:
    """Take away what an unfinished restore has put there."""
    if plan := _earlier(home):
        for path in (home / name for name in plan.names):
            if not path.is_dir():
                path.unlink(missing_ok=True)
                continue
            for inner in _data_in(path):
                clearing.remove(inner)
            # One that is mounted or linked there stays, and so does one that holds more.
            with suppress(OSError):
                path.rmdir()
        (home / RESTORING).unlink()
