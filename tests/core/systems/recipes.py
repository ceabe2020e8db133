"""The manual's recipes, for tests to follow."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[3] / "docs/recipes.md"
CHANNEL = "slack:C0123456789"


def recipe(title, channel=CHANNEL):
    """Its blocks of YAML, for that channel."""
    section = PAGE.read_text().split(f"\n## {title}")[1].split("\n## ")[0]
    return re.findall(r"```yaml\n(.*?)```", section.replace(CHANNEL, channel), re.DOTALL)
