"""Profile the tables named as arguments. A small model writes better code from this than from the first rows."""

import sys
from pathlib import Path

from skills.kit.tables import Table, Unreadable, filled_tables
from skills.kit.tables.describing import describe_columns

from .reports import Profile, clip, send

MAX_TABLES = 5
MAX_CHARACTERS = 4000
MAX_NOTES = 8


def read_tables(paths: list[str]) -> list[Table]:
    """One table for each CSV file, and one for each sheet that has rows."""
    return [table for path in paths for table in filled_tables(Path(path))]


def describe(table: Table) -> str:
    return "\n".join([f"{table.name}, {len(table.frame)} rows, with these columns:", *describe_columns(table.frame)])


def profile(paths: list[str]) -> Profile:
    try:
        tables = read_tables(paths)
    except Unreadable as error:
        return Profile([], str(error))
    if len(tables) > MAX_TABLES:
        return Profile([], f"That is {len(tables)} tables, and I can take {MAX_TABLES}. Send only those that you need.")
    remarks = [(table, remark) for table in tables for remark in table.remarks if remark.level != "detail"]
    remarks.sort(key=lambda pair: pair[1].level != "doubt")
    notes = [clip(f"In `{table.name}`, {remark.text}.", 300) for table, remark in remarks[:MAX_NOTES]]
    return Profile([clip(describe(table), MAX_CHARACTERS // len(tables)) for table in tables], None, notes)


if __name__ == "__main__":
    send(profile(sys.argv[1:]))
