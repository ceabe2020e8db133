"""Runs a project's tests, and zips it with their output. Exits with 1 if a check fails."""

import argparse
import sys
from pathlib import Path

from skills.kit.prototypes import PrototypeError
from skills.kit.prototypes.packing import RECORD, pack, report

OUTPUTS = Path("/mnt/user-data/outputs")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("zip", nargs="?", help="a name in the outputs folder; FOLDER.zip by default")
    parser.add_argument("--no-api", action="store_true", help="a Flask site that needs no API description")
    given = parser.parse_args()
    folder = given.folder.resolve()
    target = OUTPUTS / f"{(given.zip or folder.name).removeprefix('outputs/').removesuffix('.zip')}.zip"
    try:
        outcomes, left_out = pack(folder, target, api=not given.no_api)
    except (PrototypeError, OSError) as error:
        sys.exit(str(error))
    if left_out:
        print(f"Left out: {', '.join(left_out)}")
    print(report(outcomes), flush=True)
    if not all(outcome.passed for outcome in outcomes):
        sys.exit(f"Wrote {target}, and its {RECORD} records this FAILURE. Fix the cause, then package again.")
    print(f"Wrote {target}, with the tests' output in {RECORD}.")
