"""An installation's data folder and database, seen without the code that backs them up."""

import asyncio
import os
import stat
import struct
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import JSON, Text, cast, inspect, select

from storage.database import open_database
from storage.schema import metadata
from tests.sql import connection

PASSING = ("hartline.db", "processes", "mounted-skills")


@dataclass
class Place:
    home: Path
    url: str
    command: object

    @property
    def env(self):
        return {"HARTLINE_HOME": str(self.home), "HARTLINE_DATABASE_URL": self.url}

    async def run(self, *arguments, **env):
        return await asyncio.to_thread(self.command, *arguments, **self.env | env)

    async def backup(self):
        file = self.home.with_name(f"{self.home.name}.tar.zst")
        file.unlink(missing_ok=True)
        outcome = await self.run("backup", file)
        assert outcome.status == 0, outcome.error
        self.said = outcome.out
        return file

    async def restore(self, file):
        outcome = await self.run("restore", file)
        assert outcome.status == 0, outcome.error
        return outcome.out

    def open(self):
        self.home.mkdir(exist_ok=True)
        return open_database(self.url, self.home)

    def sql(self):
        return connection(self.url, self.home)

    async def use(self):
        """The least that makes it an installation with data."""
        async with self.open() as database, database.write() as work:
            await work.grants.set("slack:U011", "admin", "terminal:local")
        return self

    def write(self, name, content):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    async def tables(self):
        if not (self.url or (self.home / "hartline.db").exists()):
            return []
        async with self.sql() as sql:
            return await sql.run_sync(lambda sync: inspect(sync).get_table_names())

    async def rows(self):
        """Of every table that the code declares, in a form that is the same for both databases."""
        found = {}
        async with self.sql() as sql:
            for table in metadata.sorted_tables:
                columns = [cast(c, Text).label(c.name) if isinstance(c.type, JSON) else c for c in table.c]
                rows = [dict(row) for row in (await sql.execute(select(*columns))).mappings()]
                found[table.name] = sorted(rows, key=lambda row: [row[c.name] for c in table.primary_key])
        for row in found["vectors"]:
            if isinstance(numbers := row["vector"], list):
                row["vector"] = struct.pack(f"<{len(numbers)}e", *numbers)
        return found

    def files(self):
        """Each file's bytes, mode and time, each link's target, and each folder."""
        found = {}
        for folder, folders, files in os.walk(self.home):
            for path in (Path(folder, name) for name in folders + files):
                name, status = str(path.relative_to(self.home)), path.lstat()
                if name.startswith(PASSING) or (name.endswith((".lock", ".port")) and not name.startswith("threads")):
                    continue
                if stat.S_ISREG(status.st_mode):
                    # Settings files are written anew.
                    kept = (stat.S_IMODE(status.st_mode), int(status.st_mtime)) if "/" in name else ()
                    found[name] = (path.read_bytes(), *kept)
                else:
                    found[name] = str(path.readlink()) if path.is_symlink() else stat.S_IFMT(status.st_mode)
        return found
