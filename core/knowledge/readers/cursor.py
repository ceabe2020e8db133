"""Walking through JSON that is too large to load. The standard decoder reads each value that is asked for."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from core.attachments.scripts.report import Refused

STEP = 1 << 20
VALUE_CHARACTERS = 200 << 20
_DECODER = json.JSONDecoder(strict=False)
_TOKEN = re.compile(r"\S")


class Broken(Refused):
    pass


class Cursor:
    def __init__(self, file: IO[bytes]) -> None:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        self._file = io.TextIOWrapper(file, encoding)
        self._text, self._at, self._line = "", 0, 1

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end."""
        while not (found := _TOKEN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._fill():
                return ""
        self._at = found.start()
        return found[0]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                place = error.pos - self._at
                if not self._fill():
                    raise self._broken(self._at + place) from None
            else:
                # A number may go on in what has not been read yet.
                if len(self._text) - end > 2 or not self._fill():
                    self._at = end
                    return value

    def elements(self) -> Iterator[None]:
        """Stops at each element of an array, which the caller must then read."""
        return self._parts("[", "]")

    def values(self) -> Iterator[Any]:
        return (self.value() for _ in self.elements())

    def keys(self) -> Iterator[str]:
        """Stops at each value of an object, which the caller must then read."""
        for _ in self._parts("{", "}"):
            key = self.value()
            self._take(":")
            yield str(key)

    def finish(self) -> None:
        if self.peek():
            raise self._broken(self._at)

    def _parts(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            raise self._broken(self._at)
        self._at += 1

    def _fill(self) -> bool:
        held = len(self._text) - self._at
        if held > VALUE_CHARACTERS:
            raise Broken(f"its JSON is broken, or has a record of more than {VALUE_CHARACTERS >> 20} MB")
        try:
            more = self._file.read(max(STEP, held))
        except UnicodeError:
            raise Broken("its JSON is not UTF-8. Use the file as it was exported") from None
        if more:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _broken(self, place: int) -> Broken:
        line = self._line + self._text.count("\n", 0, place)
        return Broken(f"its JSON is broken or cut short at line {line:,}")
