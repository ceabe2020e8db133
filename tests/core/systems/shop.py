"""A team's own database, of either kind."""

import secrets
import sqlite3
from contextlib import asynccontextmanager, closing

import asyncpg
from sqlalchemy import make_url

from tests.databases import empty_database

PASSWORD = "reader-1234-secret"
TABLES = """
CREATE TABLE regions (name text PRIMARY KEY);
CREATE TABLE orders (id integer PRIMARY KEY, region text NOT NULL REFERENCES regions (name), amount numeric, note text);
INSERT INTO regions VALUES ('north'), ('south');
INSERT INTO orders VALUES (1, 'north', 120.5, '100% "fine", thanks'), (2, 'north', 30, NULL), (3, 'south', 75, 'süß');
"""


class Shop:
    """`url` is for an account that may write, so that only Hartline's way of connecting holds it back."""

    def __init__(self, url, owner_url=""):
        self.url, self.owner_url = url, owner_url

    async def sql(self, statement):
        if not self.owner_url:
            with closing(sqlite3.connect(make_url(self.url).database)) as connection:
                return connection.execute(statement).fetchall()
        connection = await asyncpg.connect(self.owner_url)
        try:
            return [tuple(row) for row in await connection.fetch(statement)]
        finally:
            await connection.close()


@asynccontextmanager
async def open_shop(kind, folder):
    if kind == "sqlite":
        with closing(sqlite3.connect(path := folder / "shop.db")) as connection:
            connection.executescript(TABLES)
        yield Shop(f"sqlite:///{path}")
        return
    async with empty_database(kind) as url:
        role, owner = f"hartline_reader_{secrets.token_hex(4)}", await asyncpg.connect(url)
        grants = f"GRANT ALL ON SCHEMA public TO {role}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}"
        await owner.execute(f"{TABLES} CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; {grants}")
        try:
            yield Shop(make_url(url).set(username=role, password=PASSWORD).render_as_string(False), url)
        finally:
            await owner.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
            await owner.close()
