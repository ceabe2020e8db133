"""Skills in the Agent Skills format: reading them, installing them, and showing them to sandboxes as /mnt/skills."""

from pathlib import Path

BUILTIN = Path(__file__).parent / "builtin"
KIT = Path(__file__).parent / "kit"
