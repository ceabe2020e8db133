"""Builds a PowerPoint deck from a Markdown outline."""

import argparse
import sys
from pathlib import Path

from skills.kit.outputs import output_path
from skills.kit.slides import DeckError
from skills.kit.slides.building import build

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outline", type=Path)
    parser.add_argument("deck", nargs="?", help="a name in the outputs folder; the outline's name by default")
    given = parser.parse_args()
    try:
        print(build(given.outline, output_path(given.deck or f"{given.outline.stem}.pptx")))
    except (DeckError, OSError) as error:
        sys.exit(f"The deck was not built.\n{error}")
