"""An unpacked export travels as one file, and is then read as its archive would be."""

import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO


def pack_into(file: IO[bytes], folder: Path, members: Iterable[str]) -> Path:
    """Give it a file without a name, which no kill can leave behind. Returns this process's path to it."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for member in members:
            archive.write(folder / member, os.fsencode(member).decode(errors="replace"))
    file.flush()
    return path_of(file)


def path_of(file: IO[bytes]) -> Path:
    # On macOS, whoever opens it shares its position.
    file.seek(0)
    return Path(f"/dev/fd/{file.fileno()}")
