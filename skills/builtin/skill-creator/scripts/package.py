"""Usage: package.py FOLDER [OUTPUTS]. Checks a skill's folder, and zips it as OUTPUTS/NAME.skill."""

import re
import sys
import zipfile
from pathlib import Path


def package(folder: Path, outputs: Path = Path("/mnt/user-data/outputs")) -> Path:
    if not (folder / "SKILL.md").is_file():
        sys.exit(f"{folder} has no SKILL.md.")
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", folder.name) or len(folder.name) > 64:
        sys.exit("Name the folder with up to 64 lower-case letters, digits and single hyphens.")
    front = re.match(r"---\n(.*?\n)---\n", (folder / "SKILL.md").read_text("utf-8-sig"), re.DOTALL)
    if not front:
        sys.exit("SKILL.md must start with front matter between two --- lines.")
    if not re.search(rf"^name: *[\"']?{folder.name}[\"']? *$", front[1], re.MULTILINE):
        sys.exit(f"The front matter needs the line `name: {folder.name}`, to match the folder.")
    if not re.search(r"^description:\s* [\"']?[^\s\"']", front[1], re.MULTILINE):
        sys.exit("The front matter needs a description.")
    paths = [path for path in sorted(folder.rglob("*")) if {".git", "__pycache__"}.isdisjoint(path.parts)]
    if links := [str(path) for path in paths if path.is_symlink()]:
        sys.exit(f"Links cannot be installed. Put copies in place of: {', '.join(links)}")
    target = outputs / f"{folder.name}.skill"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, path.relative_to(folder.parent))
    return target


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    print(package(*(Path(argument).resolve() for argument in sys.argv[1:])))
