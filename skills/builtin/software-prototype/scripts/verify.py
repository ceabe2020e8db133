"""Unzips a prototype in a temporary folder, runs its tests, and compares its API description with its routes."""

import argparse
import sys
from pathlib import Path

from skills.kit.prototypes import PrototypeError
from skills.kit.prototypes.packing import report, verify

OUTPUTS = Path("/mnt/user-data/outputs")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", help="a name in the outputs folder")
    parser.add_argument("--no-api", action="store_true", help="a Flask site that needs no API description")
    given = parser.parse_args()
    try:
        outcomes = verify(OUTPUTS / given.zip.removeprefix("outputs/"), api=not given.no_api)
    except (PrototypeError, OSError) as error:
        sys.exit(str(error))
    print(report(outcomes))
    sys.exit(not all(outcome.passed for outcome in outcomes))
