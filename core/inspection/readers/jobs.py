"""What a sandbox runs. Arguments: the job, a JSON list of names and paths, a folder for results, and which files."""

import json
import signal
import sys
import warnings
from dataclasses import asdict
from pathlib import Path

from core.inspection.readers.formats import FILE_SECONDS, read


def main() -> None:
    warnings.simplefilter("ignore")
    job, listing, results, *indexes = sys.argv[1:]
    files = [(name, Path(path)) for name, path in json.loads(Path(listing).read_bytes())]
    for index in indexes:
        name, path = files[int(index)]
        # With no handler, this ends even a library that never returns to Python.
        signal.setitimer(signal.ITIMER_PROF, FILE_SECONDS)
        if job == "cover":
            from core.inspection.readers.first_page import draw

            draw(name, path, Path(results, index))
        else:
            report = asdict(read(name, path, dict(files), _judge))
            Path(results, index).write_bytes(json.dumps(report, ensure_ascii=False).encode(errors="replace"))


def _judge(picture: bytes) -> str | None:
    # Only now: these imports take half a second.
    from core.inspection.readers.pictures import judge

    return judge(picture)
