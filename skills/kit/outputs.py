"""Where results go."""

from pathlib import Path

OUTPUTS = Path("/mnt/user-data/outputs")


def output_path(name: str | Path) -> Path:
    """A relative name is in the outputs folder."""
    return OUTPUTS / str(name).removeprefix("outputs/")
