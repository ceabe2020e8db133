"""Many sockets over the one connection. The host and the supervisor each run this same code, on a socket of their own.

A side sends only as much as the other has given it credit for, so a slow reader holds up its own stream and no other.
"""

import binascii
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

WINDOW_BYTES = 512 << 10
CHUNK_BYTES = 48 << 10
MOST_OUTGOING = 64
"""Connections from one sandbox at once. Each costs the gateway three descriptors. More wait to be accepted."""
KINDS = ("data", "credit", "eof", "deaf")


class Watcher(Protocol):
    def add_reader(self, fd: int, callback: Callable[[], object], /) -> object: ...

    def remove_reader(self, fd: int, /) -> object: ...

    def add_writer(self, fd: int, callback: Callable[[], object], /) -> object: ...

    def remove_writer(self, fd: int, /) -> object: ...


class Stream:
    def __init__(self, own: socket.socket, loop: Watcher, send: Callable[..., None], closed: Callable[[], None]):
        own.setblocking(False)
        self._socket, self._fd = own, own.fileno()
        self._loop, self._send, self._closed = loop, send, closed
        self._credit = WINDOW_BYTES
        self._unwritten = bytearray()
        self._is_reading = self._is_writing = self._has_more = True
        loop.add_reader(self._fd, self._read)

    def receive(self, kind: str, data: str = "", size: int = 0) -> None:
        """Raises ValueError if the other side breaks the rules."""
        if kind == "data" and self._is_writing:
            self._unwritten += binascii.a2b_base64(data)
        self._credit += size
        if len(self._unwritten) > WINDOW_BYTES or self._credit > WINDOW_BYTES:
            raise ValueError("a stream has overrun its window")
        self._has_more &= kind != "eof"
        if kind == "credit" and self._is_reading and self._credit:
            self._loop.add_reader(self._fd, self._read)
        elif kind == "deaf":
            self._stop_reading()
        elif self._is_writing:
            self._write()

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            self._is_reading = self._is_writing = False
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)
            self._socket.close()
            self._closed()

    def _read(self) -> None:
        try:
            data = self._socket.recv(min(CHUNK_BYTES, self._credit))
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._send("eof")
            self._stop_reading()
            return
        self._send("data", data=binascii.b2a_base64(data, newline=False).decode())
        self._credit -= len(data)
        if not self._credit:
            self._loop.remove_reader(self._fd)

    def _write(self) -> None:
        try:
            if self._unwritten:
                del self._unwritten[: (size := self._socket.send(self._unwritten))]
                self._send("credit", size=size)
        except BlockingIOError:
            pass
        except OSError:
            self._send("deaf")
            self._unwritten.clear()
            self._has_more = False
        if self._unwritten:
            self._loop.add_writer(self._fd, self._write)
            return
        self._loop.remove_writer(self._fd)
        if not self._has_more:
            self._is_writing = False
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            if not self._is_reading:
                self.close()

    def _stop_reading(self) -> None:
        self._is_reading = False
        self._loop.remove_reader(self._fd)
        if not self._is_writing:
            self.close()
