"""Packs a project as a zip with its tests' output, and checks such a zip as its recipient would find it."""

import os
import platform
import re
import shutil
import tempfile
import zipfile
import zlib
from fnmatch import fnmatch
from pathlib import Path

from skills.kit.prototypes import PrototypeError
from skills.kit.prototypes.checking import Outcome, check_description, run_tests

RECORD = "TEST_RESULTS.txt"
MOST_BYTES = 50 * 2**20
MOST_FILES = 2000

_CLUTTER = (
    *("__pycache__", "*.pyc", ".*_cache", ".hypothesis", ".tox", ".coverage", "htmlcov", "*.egg-info"),
    *(".git", ".venv", "venv", "node_modules", ".ds_store", ".hartline", RECORD.lower()),
)
_PRIVATE = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pypirc", ".npmrc", ".git-credentials", ".ssh", ".aws"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ed25519*", "*credentials*.json", "secrets.[jty]*"),
    *("instance", "*.db", "*.sqlite", "*.sqlite3", "*.db-*", "*.sqlite*-*"),
)
_BLANK_FORMS = (".example", ".sample", ".template")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")


def pack(project: Path, target: Path, *, api: bool = True) -> tuple[list[Outcome], list[str]]:
    """Writes the zip even if a check fails, since the record in it says so. Also returns what was left out."""
    if not project.is_dir():
        raise PrototypeError(f"{project} is not a folder.")
    files, left_out = _chosen(project, target)
    with tempfile.TemporaryDirectory() as scratch:
        # The copy has only what is packed, and takes whatever the tests write.
        copy = Path(scratch, target.stem)
        for name, path in files.items():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / name)
        outcomes = _check(copy, api)
    verdicts = "".join(f"{outcome.verdict}\n" for outcome in outcomes)
    record = f"{verdicts}\nOutput of pytest, on Python {platform.python_version()}:\n\n{outcomes[0].output}"
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in sorted(files.items()):
            _add(archive, f"{target.stem}/{name}", path.read_bytes(), bool(path.stat().st_mode & 0o100))
        _add(archive, f"{target.stem}/{RECORD}", record.encode(), False)
    return outcomes, left_out


def verify(packed: Path, *, api: bool = True) -> list[Outcome]:
    if not packed.is_file():
        raise PrototypeError(f"{packed} does not exist. Make it with package.py.")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(packed) as archive:
                entries = archive.infolist()
                _within_limits(packed, len(entries), sum(entry.file_size for entry in entries))
                for entry in entries:
                    path = Path(archive.extract(entry, scratch))
                    if entry.external_attr >> 16 & 0o100:
                        path.chmod(0o755)
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise PrototypeError(f"{packed} cannot be unzipped: {error}.") from error
        top = list(Path(scratch).iterdir())
        return _check(top[0] if len(top) == 1 and top[0].is_dir() else Path(scratch), api)


def report(outcomes: list[Outcome]) -> str:
    """Short, with the verdicts last, for a reader with little room."""
    failures = "\n".join(outcome.output for outcome in outcomes if not outcome.passed)
    lines = [line[:200] for line in failures.splitlines() if line.strip() and not line.startswith("PASSED ")]
    if len(lines) > 40:
        lines[25:-15] = ["..."]
    return "\n".join([*lines, *(outcome.verdict for outcome in outcomes)])


def _check(project: Path, api: bool) -> list[Outcome]:
    return [outcome for outcome in (run_tests(project), check_description(project) if api else None) if outcome]


def _chosen(project: Path, target: Path) -> tuple[dict[str, Path], list[str]]:
    files: dict[str, Path] = {}
    left_out, size = [], 0
    for folder, folders, names in os.walk(project):
        kept = []
        for path in sorted(Path(folder, name) for name in folders + names):
            name, lower = path.relative_to(project).as_posix(), path.name.lower()
            if path == target or any(fnmatch(lower, pattern) for pattern in _CLUTTER):
                continue
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                left_out.append(f"{name} (not a plain file)")
            elif any(fnmatch(lower, pattern) for pattern in _PRIVATE) and not lower.endswith(_BLANK_FORMS):
                left_out.append(f"{name} (may hold secrets or local data)")
            elif path.is_dir():
                kept.append(path.name)
            else:
                size += path.stat().st_size
                _within_limits(project, len(files) + 1, size)
                if _PRIVATE_KEY.search(path.read_bytes()):
                    left_out.append(f"{name} (holds a private key)")
                else:
                    files[name] = path
        folders[:] = kept
    if not files:
        raise PrototypeError(f"{project} has no files to pack.")
    return files, left_out


def _within_limits(path: Path, files: int, size: int) -> None:
    if files > MOST_FILES or size > MOST_BYTES:
        raise PrototypeError(f"{path} holds more than {MOST_FILES:,} files or {MOST_BYTES >> 20} MB.")


def _add(archive: zipfile.ZipFile, name: str, data: bytes, executable: bool) -> None:
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (0o100755 if executable else 0o100644) << 16
    archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
