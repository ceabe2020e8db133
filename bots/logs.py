"""One log, on standard error, for our lines and the libraries', with configured secrets taken out."""

import logging
import sys
from collections.abc import Iterable
from typing import ClassVar
from urllib.parse import quote

import structlog
from structlog.typing import Processor

from core.policy.secrets import scrubbed

PACKAGES = ("adapters", "bots", "core", "sandbox", "skills", "storage")
SHORTEST_SECRET = 6
"""A placeholder key such as "x" would otherwise be taken out of every word."""


class _Redacting(structlog.stdlib.ProcessorFormatter):
    secrets: ClassVar[list[str]] = []
    """Longest first, so that one inside another leaves nothing behind."""

    def format(self, record: logging.LogRecord) -> str:
        line = scrubbed(super().format(record))
        for secret in self.secrets:
            line = line.replace(secret, "***")
        return line


def configure(level: str, secrets: Iterable[str]) -> None:
    common: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False),
    ]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *common, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback, pad_level=False
    )
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(processor=renderer, foreign_pre_chain=common))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    hide(secrets)
    set_level(level)


def hide(secrets: Iterable[str]) -> None:
    """Earlier secrets stay hidden: a run in flight may still use a key that has been replaced."""
    real = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    forms = {form for secret in real for form in (secret, quote(secret, "", errors="replace"), repr(secret)[1:-1])}
    _Redacting.secrets = sorted({*_Redacting.secrets, *forms}, key=len, reverse=True)


def set_level(level: str) -> None:
    logging.getLogger().setLevel(max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()]))
    for package in PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
