"""Changing the settings files: one writer at a time, checked as a whole first, and never half written."""

import codecs
import copy
import json
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bots import documents, splicing
from bots.extensions import SKILLS
from bots.problem import Problem
from bots.settings import Configuration, assemble, check_dangers, dangers_in
from bots.sources import EXTENSIONS, Sources
from core.wording import size
from skills.document import canonical

LOCK_SECONDS = 10


class Draft:
    """Change `config` and `extensions` in place. They hold the files' values as written, with each $VAR unfilled."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        """As the files are now."""
        self.config: dict[str, Any] = json.loads(json.dumps(sources.config.data))
        path = sources.home / EXTENSIONS
        self._extensions = documents.parse_json(path, sources.texts[path])
        self.extensions: dict[str, Any] = copy.deepcopy(self._extensions.data)
        self._dotenvs: dict[Path, str] = {}
        self.variables: set[str] = set()
        """The names of those that were set or removed."""
        self.written: dict[Path, str] = {}
        """After the block, the text of each file that it changed."""

    @cached_property
    def before(self) -> Configuration:
        return assemble(self.sources)

    def set_variable(self, name: str, value: str | None, path: Path | None = None) -> None:
        """None removes it. `path` is one of the two .env files, by default the data folder's."""
        path = path or self.sources.home / ".env"
        if re.search("[\0\ud800-\udfff]", value or ""):
            raise Problem(f"The value of {name} holds a character that a .env file cannot.")
        self.variables.add(name)
        self._dotenvs[path] = splicing.with_variable(self._dotenvs.get(path, self.sources.texts[path]), name, value)

    def extension(self, *key: str) -> dict[str, Any]:
        """That object within `extensions`, made if it is missing."""
        section = self.extensions
        for depth, name in enumerate(key, 1):
            section[name] = self._extensions.section(key[:depth], section.get(name))
            section = section[name]
        return section

    def switch_skill(self, name: str, *, enabled: bool) -> None:
        """In each entry for it, however that spells its name."""
        for key in [key for key in self.extension(SKILLS) if canonical(key) == canonical(name)] or [name]:
            self.extension(SKILLS, key)["enabled"] = enabled

    def texts(self) -> dict[Path, str]:
        """Of the files that change. Variables come first, since the others may need them."""
        old, texts = self.sources.texts, dict(self._dotenvs)
        if self.config != self.sources.config.data:
            path = self.sources.config.path
            texts[path] = splicing.with_data(old[path], self.config, self.sources.parse_config)
        if self.extensions != self._extensions.data:
            indent = re.search(r"^[ \t]+(?=\")", old[path := self._extensions.path], re.MULTILINE)
            text = json.dumps(self.extensions, indent=indent[0] if indent else 2, ensure_ascii=False)
            texts[path] = text.encode(errors="backslashreplace").decode() + "\n"
        return {path: text for path, text in texts.items() if text != old[path]}


@contextmanager
def rewriting(sources: Sources, running: Configuration | None = None) -> Iterator[Draft]:
    """What the block changes is written at its end. If that raises Problem, or the block raises, nothing is."""
    home = sources.home
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "settings.lock", timeout=LOCK_SECONDS):
            # Password managers serve .env as a pipe, and reading one may block.
            now = sources.edited({path: documents.read(path) for path in sources.texts if not path.is_fifo()})
            yield (draft := Draft(now))
            if texts := draft.texts():
                _check(now, texts, running)
                write(texts)
                draft.written = texts
    except Timeout:
        raise Problem(f"Another command is changing the settings in {home}. Try again.") from None
    except OSError as error:
        raise Problem(f"The data folder {home} cannot be written to: {error.strerror}.") from None


def _check(old: Sources, texts: Mapping[Path, str], running: Configuration | None) -> None:
    for path, text in texts.items():
        if len(text) > documents.MAX_BYTES:
            raise Problem(f"{path} would be larger than the limit of {size(documents.MAX_BYTES)}.")
        if path.is_fifo():
            raise Problem(f"{path} is served by another program, so make the change there.")
    config = assemble(new := old.edited(texts), running)
    # A danger that is there already keeps a server from starting, and need not hold up a command's other change.
    if running or ((found := {*dangers_in(config)}) and found - {*dangers_in(assemble(old))}):
        check_dangers(config)
    if overridden := " ".join(new.hidden(old)):
        raise Problem(f"Nothing was changed. {overridden}")


def write(texts: Mapping[Path, str]) -> None:
    """Every file is ready before the first is replaced, so a full disk leaves them all as they were."""
    with ExitStack() as stack:
        ready = {}
        try:
            for path, text in texts.items():
                ready[path] = stack.enter_context(_staged(path, text))
            for path, draft in ready.items():
                draft.replace(os.path.realpath(path))
        except OSError as error:
            raise Problem(f"{path} cannot be written: {error.strerror}.") from None


@contextmanager
def _staged(path: Path, text: str) -> Iterator[Path]:
    """A new file is private, since it may come to hold keys. An old one keeps its owner, mode and line ends."""
    target = Path(os.path.realpath(path))
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            content = text.encode()
            with suppress(FileNotFoundError):
                old, before = target.stat(), target.read_bytes()
                # After `sudo hartline skills ...`, the server must still be able to read it.
                with suppress(PermissionError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode) & ~(stat.S_IRWXO if path.name == ".env" else 0))
                content = content.replace(b"\n", b"\r\n") if b"\r\n" in before else content
                content = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + content
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        yield Path(draft)
    finally:
        Path(draft).unlink(missing_ok=True)
