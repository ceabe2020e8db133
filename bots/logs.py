"""One log, on standard error, for our lines and the libraries', with configured secrets taken out."""

import json
import logging
import math
import sys
import threading
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from types import TracebackType
from typing import ClassVar, NoReturn
from urllib.parse import quote

import structlog
from structlog.typing import EventDict, Processor

from core.policy.secrets import scrubbed

PACKAGES = ("adapters", "bots", "core", "sandbox", "skills", "storage")
SHORTEST_SECRET = 6
"""A placeholder key such as "x" would otherwise be taken out of every word."""
_OF_STRUCTLOG = ("_record", "_from_structlog", "timestamp")


class _Redacting(structlog.stdlib.ProcessorFormatter):
    secrets: ClassVar[list[str]] = []
    """Longest first, so that one inside another leaves nothing behind."""

    def format(self, record: logging.LogRecord) -> str:
        return _masked(super().format(record))


class _Json(structlog.stdlib.ProcessorFormatter):
    """Each value is masked before it is written, so that no escape hides a secret and no mask breaks the line."""

    def __init__(self) -> None:
        chain: list[Processor] = [structlog.processors.format_exc_info, self._line]
        super().__init__(processors=chain, foreign_pre_chain=[structlog.contextvars.merge_contextvars])

    @staticmethod
    def _line(_: object, __: str, event: EventDict) -> str:
        record: logging.LogRecord = event["_record"]
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        head["message"] = _masked(str(event.pop("event", "")))
        rest = {name: _plain(each) for name, each in event.items() if name not in (*head, *_OF_STRUCTLOG)}
        return json.dumps(head | rest)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {_masked(str(name)): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(each) for each in value]
    is_native = value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    text = _masked(str(value))
    return value if is_native and text == str(value) else text


def _masked(text: str) -> str:
    text = scrubbed(text)
    for secret in _Redacting.secrets:
        text = text.replace(secret, "***")
    return text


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


def write_json() -> None:
    """From now on, one object a line. That includes the tracebacks that Python would print by itself."""
    for handler in logging.getLogger().handlers:
        handler.setFormatter(_Json())
    sys.excepthook = _uncaught
    threading.excepthook = lambda fault: _uncaught(fault.exc_type, fault.exc_value, fault.exc_traceback)
    sys.unraisablehook = lambda fault: _uncaught(fault.exc_type, fault.exc_value, fault.exc_traceback)


def _uncaught(kind: type[BaseException], error: BaseException | None, _: TracebackType | None) -> None:
    logging.getLogger(__name__).critical("Nothing caught this %s", kind.__name__, exc_info=error)


def exit_with(problem: str) -> NoReturn:
    if any(isinstance(handler.formatter, _Json) for handler in logging.getLogger().handlers):
        logging.getLogger(__name__).critical(problem)
        sys.exit(1)
    sys.exit(f"hartline: {problem}")


def hide(secrets: Iterable[str]) -> None:
    """Earlier secrets stay hidden: a run in flight may still use a key that has been replaced."""
    real = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    forms = {form for secret in real for form in (secret, quote(secret, "", errors="replace"), repr(secret)[1:-1])}
    _Redacting.secrets = sorted({*_Redacting.secrets, *forms}, key=len, reverse=True)


def set_level(level: str) -> None:
    logging.getLogger().setLevel(max(logging.WARNING, logging.getLevelNamesMapping()[level.upper()]))
    for package in PACKAGES:
        logging.getLogger(package).setLevel(level.upper())
