"""The tables of any revision, in terms that belong to neither database.

They are read off an empty database that the migrations have built, so a new table needs no word here.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from sqlalchemy import create_engine, inspect, text

from storage.knowledge.search_schema import UNDECLARED
from storage.migrations import upgrade

Kind = Literal["integer", "number", "boolean", "text", "json", "bytes", "vector"]

_KINDS: dict[str, Kind] = {
    "INTEGER": "integer",
    "BIGINT": "integer",
    "DOUBLE": "number",
    "BOOLEAN": "boolean",
    "TEXT": "text",
    "JSON": "json",
    "BLOB": "bytes",
}


@dataclass(frozen=True)
class Shape:
    name: str
    columns: dict[str, Kind]
    key: list[str]
    never_reuses_ids: bool


@cache
def layout(revision: str) -> dict[str, Shape]:
    """By name, each after those that it refers to. The full-text index is left out, since it can be made again."""
    engine = create_engine("sqlite://")
    with engine.begin() as connection:
        upgrade(connection, revision)
        found, shapes = inspect(connection), {}
        counted = set(connection.scalars(text("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")))
        for name, _ in found.get_sorted_table_and_fkc_names():
            if name and not name.startswith((*UNDECLARED, "alembic_")):
                columns = {each["name"]: _KINDS[str(each["type"])] for each in found.get_columns(name)}
                if name == "vectors":
                    columns["vector"] = "vector"
                shapes[name] = Shape(
                    name, columns, found.get_pk_constraint(name)["constrained_columns"], name in counted
                )
    engine.dispose()
    return shapes
