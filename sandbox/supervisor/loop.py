"""The little of asyncio's loop that the supervisor needs. Importing asyncio would add a third to an idle sandbox."""

import select
from collections.abc import Callable

_ENDED = select.POLLHUP | select.POLLERR


class Loop:
    def __init__(self) -> None:
        self._readers: dict[int, Callable[[], object]] = {}
        self._writers: dict[int, Callable[[], object]] = {}

    def add_reader(self, fd: int, callback: Callable[[], object], /) -> None:
        self._readers[fd] = callback

    def remove_reader(self, fd: int, /) -> None:
        self._readers.pop(fd, None)

    def add_writer(self, fd: int, callback: Callable[[], object], /) -> None:
        self._writers[fd] = callback

    def remove_writer(self, fd: int, /) -> None:
        self._writers.pop(fd, None)

    def turn(self, seconds: float | None) -> None:
        """A callback may be called when there is nothing for it to do, so none may block."""
        poll = select.poll()
        for fd in self._readers.keys() | self._writers.keys():
            poll.register(fd, select.POLLIN * (fd in self._readers) | select.POLLOUT * (fd in self._writers))
        for fd, events in poll.poll(None if seconds is None else seconds * 1000):
            for callbacks, event in ((self._readers, select.POLLIN), (self._writers, select.POLLOUT)):
                if events & (event | _ENDED) and fd in callbacks:
                    callbacks[fd]()
