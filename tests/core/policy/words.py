"""Leaving words everywhere, pruning them, and looking for them wherever they could still be."""

import subprocess

from core.policy.retention import Pruner
from core.policy.sweeping import DAY
from core.settings import RetentionSettings
from storage.database import open_database
from storage.schema import metadata
from tests.emulators.base import Emulator
from tests.emulators.model import call, in_turn
from tests.platforms import adapter_class
from tests.sql import connection


def unpaced(monkeypatch):
    """Telegram's five posts in five seconds would be most of these tests' time."""
    monkeypatch.setattr(adapter_class("telegram"), "rates", lambda *_: ())
    monkeypatch.setattr(Emulator, "over_rate", lambda *_: 0)


async def prune(team, at=None, **days):
    """One pass, at that moment or in 31 days. The server's own clock stays as it is."""
    moment = at or team.clock() + 31 * DAY
    ages = RetentionSettings(**{f"keep_{name}_days": age for name, age in days.items()})
    async with open_database(team.database_url, team.home, lambda: moment) as database:
        return await Pruner(database, team.home, lambda: ages).prune()


async def rows_with(bot, words):
    """The names of the tables that hold them."""
    async with connection(bot.database_url, bot.home) as sql:
        tables = {name: (await sql.exec_driver_sql(f"SELECT * FROM {name}")).all() for name in metadata.tables}
    return {name for name, rows in tables.items() if words in str(list(map(tuple, rows)))}


def files_with(bot, words):
    """In a name or in the bytes. The database's file and its log count too."""
    found = [
        path
        for path in bot.home.rglob("*")
        if words in path.name or (path.is_file() and words.encode() in _content(path))
    ]
    return {path.relative_to(bot.home).parts[0] for path in found}


def _content(path):
    # Closing a file here would drop the locks that SQLite holds on it in this process.
    return subprocess.run(["cat", path], capture_output=True).stdout if ".db" in path.name else path.read_bytes()


async def places_with(bot, words):
    return await rows_with(bot, words) | files_with(bot, words)


def diligent(request):
    """Puts the request's last word in a file, delivers that, and repeats the word."""
    word = request.said[-1].split("\n")[0].split()[-1]
    path = f"/mnt/user-data/outputs/{word}.txt"
    write, present = call("write_file", path=path, content=f"On {word}"), call("present_files", filepaths=[path])
    return in_turn(write, present, f"Done with {word}")(request)
