"""Finding Playwright and Chromium. Arguments: `serve` or `version`, and JSON that says where things are."""

import asyncio
import json
import os
import sys
from pathlib import Path

from .terms import NO_CHROMIUM, NO_PLAYWRIGHT

# Only the headless shell: the full browser has services of its own, which connect to Google whatever its switches say.
_DEBIANS = Path("/usr/lib/chromium/chromium-headless-shell")


def main(mode: str, setup: dict[str, str]) -> None:
    library = Path(f"{setup['playwright']}-{sys.version_info.major}.{sys.version_info.minor}-{os.uname().machine}")
    if not library.is_dir():
        sys.exit(NO_PLAYWRIGHT)
    found = [_DEBIANS, *Path(setup["chromium"]).glob("*/*/chrome-headless-shell")]
    if not (chromium := next(filter(Path.is_file, found), None)):
        sys.exit(NO_CHROMIUM)
    sys.path.insert(0, str(library))
    from .server import run

    asyncio.run(run(mode, chromium, setup))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
