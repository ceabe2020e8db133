"""Say what is in each table of the files, and how it was read."""

import argparse
import sys
from pathlib import Path

from skills.kit.tables import Table, Unreadable, filled_tables
from skills.kit.tables.describing import describe_columns

TABLES = 10
COLUMNS = 40
REMARKS = 12


def describe(path: Path, table: Table) -> str:
    frame = table.frame
    sheet = f", sheet={table.sheet!r}" if table.sheet else ""
    lines = [f"load({str(path)!r}{sheet}) gives {len(frame)} rows and {frame.shape[1]} columns:"]
    lines += describe_columns(frame.iloc[:, :COLUMNS])
    if frame.shape[1] > COLUMNS:
        lines.append(f"- and {frame.shape[1] - COLUMNS} more")
    if repeats := frame.duplicated().sum():
        lines.append(f"Rows that repeat an earlier one: {repeats}.")
    remarks = sorted(table.remarks, key=lambda remark: ("doubt", "note", "detail").index(remark.level))
    lines += [f"{'SETTLE THIS' if each.level == 'doubt' else 'Note'}: {each}" for each in remarks[:REMARKS]]
    lines += ["First rows:", frame.head(3).to_string(index=False, max_cols=12, max_colwidth=30)]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    status = 0
    for path in parser.parse_args().files:
        try:
            tables = filled_tables(path)
        except Unreadable as error:
            print(error, file=sys.stderr)
            status = 1
            continue
        print("\n\n".join(describe(path, table) for table in tables[:TABLES]))
        if rest := tables[TABLES:]:
            print(f"The other sheets: {[table.sheet for table in rest]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
