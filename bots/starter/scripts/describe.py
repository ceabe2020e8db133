"""Profile the tables named as arguments. A small model writes better code from this than from the first rows."""

import sys

from .columns import describe_columns
from .reports import Profile, clip, send
from .tables import Table, Unreadable, read_tables

MAX_TABLES = 5
MAX_CHARACTERS = 4000
MAX_NOTES = 8


def describe(table: Table) -> str:
    return "\n".join([f"{table.name}, {len(table.frame)} rows, with these columns:", *describe_columns(table.frame)])


def profile(paths: list[str]) -> Profile:
    try:
        tables = read_tables(paths)
    except Unreadable as error:
        return Profile([], str(error))
    if len(tables) > MAX_TABLES:
        return Profile([], f"That is {len(tables)} tables, and I can take {MAX_TABLES}. Send only those that you need.")
    notes = [clip(f"In `{table.name}`, {note}.", 300) for table in tables for note in table.notes][:MAX_NOTES]
    return Profile([clip(describe(table), MAX_CHARACTERS // len(tables)) for table in tables], None, notes)


if __name__ == "__main__":
    send(profile(sys.argv[1:]))
