"""The configuration of a running process, which follows edits of its files."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from itertools import combinations
from pathlib import Path

import structlog

from bots import logs
from bots.changes import changed_names, hold_back
from bots.problem import Problem
from bots.rewriting import Draft, rewriting
from bots.saves import Followed
from bots.settings import Configuration, assemble, check_dangers, credentials
from core.policy import secrets

log = structlog.get_logger()

POLL_SECONDS = 1.0


class Live:
    def __init__(self, config: Configuration, clock: Callable[[], float] = time.time) -> None:
        self._started = self._config = config
        self._latest = config
        """From the last good text of each file. An edit of a comment replaces this, and not `_config`."""
        self._files = [Followed(path, text) for path, text in config.sources.texts.items()]
        self._refused: dict[Path, tuple[str, str]] = {}
        self._clock = clock
        self._lock = threading.Lock()

    def current(self) -> Configuration:
        """The same object for as long as no setting has changed."""
        with self._lock:
            now = self._clock()
            if [file for file in self._files if file.look(now)]:
                self._reconsider()
            return self._config

    def latest(self) -> Configuration:
        """Its `sources` have the newest good text, even after an edit that changed no setting."""
        self.current()
        return self._latest

    def rewrite(self, change: Callable[[Draft], None]) -> bool:
        """Whether a file changed. What we wrote is known to be whole, so it is in use at once. This blocks."""
        with rewriting(self._latest.sources, self._started) as draft:
            change(draft)
        with self._lock:
            for file in self._files:
                file.look(self._clock())
            self._reconsider(whole=draft.written)
        return bool(draft.written)

    async def watch(self, changed: Callable[[Configuration], None]) -> None:
        """Put the verdict on an edit in the log without waiting for a message, and pass on each new configuration."""
        told = self._started
        while True:
            if (config := self.current()) is not told:
                changed(told := config)
            await asyncio.sleep(POLL_SECONDS)

    def _reconsider(self, whole: Mapping[Path, str] = {}) -> None:
        good = self._latest.sources.texts
        edits = {
            file.path: file.content
            for file in self._files
            if isinstance(file.content, str) and file.content != good[file.path]
            if file.content == whole.get(file.path) or not file.may_be_cut_short(good[file.path])
        }
        # One file's edit may need another's, as a model needs its key, so take the most that work together.
        for paths in (each for count in range(len(edits), 0, -1) for each in combinations(edits, count)):
            if isinstance(config := self._tried({path: edits[path] for path in paths}), Configuration):
                self._adopt(config)
                break
        for file in self._files:
            self._judge(file)

    def _tried(self, texts: Mapping[Path, str]) -> Configuration | Problem:
        try:
            check_dangers(config := assemble(self._latest.sources.edited(texts), running=self._started))
        except Problem as problem:
            return problem
        except Exception:
            # Every message passes through here, so no edit may bring the process down.
            log.exception("Checking an edit failed")
            return Problem("The edit could not be checked.")
        return config

    def _judge(self, file: Followed) -> None:
        """Say once why an edit is not in use, when it is clear that the editor has finished."""
        content = file.content
        if content == self._latest.sources.texts[file.path]:
            if self._refused.pop(file.path, None):
                log.info(f"{file.path} is valid again.")
        elif file.settled:
            problem = self._tried({file.path: content}) if isinstance(content, str) else content
            if isinstance(problem, Problem) and self._refused.get(file.path) != (str(content), str(problem)):
                self._refused[file.path] = str(content), str(problem)
                log.error(f"The edit of {file.path.name} is refused, and the last good settings stay. {problem}")

    def _adopt(self, new: Configuration) -> None:
        old = self._latest
        logs.hide(new.secrets)
        secrets.hide(credentials(new))
        new.warnings += hold_back(new, old, self._started)
        new.exported = new.sources.export(before=old.exported)
        self._latest = new
        if names := changed_names(new, old):
            self._config = new
            # The line is logged at whichever of the two levels lets it through.
            was_quiet = old.settings.log_level in ("warning", "error")
            if "log_level" in names and was_quiet:
                logs.set_level(new.settings.log_level)
            log.info(f"Settings changed: {', '.join(names)}")
            if "log_level" in names:
                logs.set_level(new.settings.log_level)
        for warning in [*new.sources.hidden(old.sources), *(each for each in new.warnings if each not in old.warnings)]:
            log.warning(warning)
        for fault in new.platform_faults:
            if fault not in old.platform_faults:
                log.error(fault)
