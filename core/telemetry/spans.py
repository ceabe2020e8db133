"""Spans, without OpenTelemetry: they cost nothing until a server that exports traces supplies a recorder."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

Attributes = Mapping[str, str | int | float | bool | None]
"""One that is None is left out."""


@dataclass
class Span:
    name: str
    attributes: Attributes = field(default_factory=dict)
    """Read as it begins and again as it ends."""
    is_outgoing: bool = False
    run_id: int | None = None
    """Puts it in that run's trace, from whichever process. Without one, it belongs to the span around it."""
    is_root: bool = False
    """Of its run's trace."""
    error: str = ""
    """A kind of error, never its message."""

    def note(self, attributes: Attributes) -> None:
        self.attributes = {**self.attributes, **attributes}


class Recorder(Protocol):
    def __call__(self, span: Span, /) -> AbstractContextManager[object]: ...


_recorders: list[Recorder] = []


@contextmanager
def recorded_by(recorder: Recorder) -> Iterator[None]:
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders.remove(recorder)


@contextmanager
def during(span: Span) -> Iterator[Span]:
    with _recorders[-1](span) if _recorders else nullcontext():
        try:
            yield span
        except Exception as error:
            span.error = type(error).__name__
            raise
