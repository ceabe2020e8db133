"""The configuration of a running process, which follows edits of its files."""

import asyncio
from collections.abc import Callable

import structlog

from bots.problem import Problem
from bots.settings import Configuration

log = structlog.get_logger()

POLL_SECONDS = 2.0


class Live:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._stamps = self._stat()

    def _stat(self) -> list[int]:
        paths = [self._config.home / name for name in ("config.yaml", "extensions_config.json", ".env")]
        return [path.stat().st_mtime_ns if path.exists() else 0 for path in paths]

    def current(self) -> Configuration:
        if (stamps := self._stat()) != self._stamps:
            self._stamps = stamps
            try:
                self._config = self._config.reload()
            except Problem as problem:
                log.error(f"{problem} The last good settings are kept.")
        return self._config

    async def watch(self, changed: Callable[[Configuration], None]) -> None:
        told = self._config
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if (config := self.current()) is not told:
                changed(told := config)
