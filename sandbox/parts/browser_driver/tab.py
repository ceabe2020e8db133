"""One page, and what has happened in it since it was last reported on."""

import asyncio
import time
from contextlib import suppress

from playwright.async_api import Dialog, Download, Error, Locator, Page, Request, Response
from playwright.async_api import TimeoutError as TooSlow

from .terms import OUTLINE_CHARACTERS, Order, Problem, Report

LOAD_SECONDS = 30
_QUIET_SECONDS = 0.25
_SETTLE_SECONDS = 5
"""Some pages never stop asking for things."""
_MOST_LINES = 40
_LINE_CHARACTERS = 2000


class Tab:
    def __init__(self, name: str, page: Page) -> None:
        self.name, self.page = name, page
        self.lock = asyncio.Lock()
        self.used_at = time.monotonic()
        self.order: Order | None = None
        """The one that is being carried out."""
        self.report = Report()
        self.statuses: dict[str, int] = {}
        """By address, those of its latest pages, and of the first in each of its pop-ups."""
        self.has_crashed = False
        self.popups: list[Tab] = []
        self.download: Download | None = None
        self.failure = ""
        """Why the latest page did not come."""
        self._pending: dict[Request, bool] = {}
        self._stirred = asyncio.Event()
        page.on("crash", self._crashed)
        page.on("download", self._downloading)

    @property
    def is_loading(self) -> bool:
        """Whether a whole page is on its way."""
        return any(self._pending.values())

    @property
    def is_gone(self) -> bool:
        return self.has_crashed or self.page.is_closed()

    def begin(self, order: Order) -> None:
        self.order, self.popups, self.download, self.failure = order, [], None, ""

    def end(self) -> None:
        self.order, self.used_at = None, time.monotonic()
        # A stream that the page keeps open should hold up only the call that began it.
        self._pending = {request: True for request, is_page in self._pending.items() if is_page}

    def take_report(self) -> Report:
        report, self.report = self.report, Report()
        return report

    def quote(self, line: str) -> None:
        _add(self.report.quoted, line)

    def note(self, line: str) -> None:
        _add(self.report.notes, line)

    def failed(self, url: str, how: str) -> None:
        if len(self.report.failed) < _MOST_LINES:
            self.report.failed[url[:_LINE_CHARACTERS]] = how

    def unreached(self, url: str) -> None:
        _add(self.report.unreached, url)

    def began(self, request: Request, *, is_page: bool) -> None:
        self._pending[request] = is_page
        self._stirred.set()

    def answered(self, response: Response) -> None:
        self.statuses = dict(list(self.statuses.items())[-_MOST_LINES:]) | {response.url: response.status}
        self.failure = f"HTTP {response.status}" if response.status >= 400 else ""

    def finished(self, request: Request) -> None:
        if self._pending.pop(request, None) is not None:
            self._stirred.set()

    async def settle(self) -> None:
        """Wait for the requests that an action has led to."""
        limit = time.monotonic() + LOAD_SECONDS
        deadline = time.monotonic() + _SETTLE_SECONDS
        while not self.is_gone and time.monotonic() < min(deadline, limit):
            if self.is_loading:
                deadline = time.monotonic() + _SETTLE_SECONDS
            self._stirred.clear()
            try:
                await asyncio.wait_for(self._stirred.wait(), _QUIET_SECONDS)
            except TimeoutError:
                self._pending = {each: is_page for each, is_page in self._pending.items() if not _is_orphan(each)}
                if not self._pending:
                    return
        if self.is_loading and not self.is_gone:
            await self.stop_loading()
            self.note(f"The page had not come after {LOAD_SECONDS} s, so loading was stopped.")
        elif self._pending:
            self.note("Some of the page's requests are still under way.")

    async def stop_loading(self) -> None:
        """Until then, Chromium answers nothing about the page that is still shown."""
        with suppress(Error):
            session = await self.page.context.new_cdp_session(self.page)
            await session.send("Page.stopLoading")
            await session.detach()
        self._pending.clear()

    async def element(self, ref: str) -> Locator:
        element = self.page.locator(f"aria-ref={ref}")
        with suppress(Error):
            if await element.count():
                return element
        raise Problem(f"The page has no element {ref} now. Call browser_read, and use a ref from that outline.")

    async def outline(self) -> str:
        outline = ""
        with suppress(TooSlow):
            # Playwright would wait for a body, which an SVG never gets.
            if await self.page.locator("body, frameset").count():
                outline = await self.page.aria_snapshot(mode="ai")
        if len(outline) > OUTLINE_CHARACTERS:
            self.note(f"The outline is cut off after {OUTLINE_CHARACTERS:,} characters.")
        # Links and buttons are known to be clickable, and the mark is a good part of a page's tokens.
        lines = outline[:OUTLINE_CHARACTERS].split("\n")
        plain = ("- link", "- button")
        return "\n".join(
            line.replace(" [cursor=pointer]", "") if line.lstrip().startswith(plain) else line for line in lines
        )

    async def pulse(self) -> None:
        """Returns once the page's scripts leave it a moment, or it is gone."""
        with suppress(Error):
            await self.page.evaluate("0")

    async def answer(self, dialog: Dialog) -> None:
        is_question = dialog.type in ("confirm", "prompt")
        accepts = not is_question or bool(self.order and self.order.accept)
        self.quote(f"Dialog ({dialog.type}, {'accepted' if accepts else 'dismissed'}): {dialog.message}")
        if not accepts:
            self.note("To accept the dialog, do the same again with accept_dialog.")
        with suppress(Error):
            answer = self.order.answer if self.order else None
            await (dialog.accept(dialog.default_value if answer is None else answer) if accepts else dialog.dismiss())

    def _crashed(self, _: Page) -> None:
        self.has_crashed = True

    async def _downloading(self, download: Download) -> None:
        if self.order and self.order.action == "download" and not self.download:
            self.download = download
            return
        # Or any page could fill the thread's disk.
        self.quote(f"Download: {download.suggested_filename}, from {download.url}")
        self.note("A download was offered, and not saved. To save it, call browser_download with the ref or the url.")
        with suppress(Error):
            await download.cancel()
            await download.delete()


def _is_orphan(request: Request) -> bool:
    """No end is reported for a request of a pop-up that has been closed."""
    try:
        return request.frame.page.is_closed()
    except Error:
        return False


def _add(lines: list[str], line: str) -> None:
    if len(lines) < _MOST_LINES and line[:_LINE_CHARACTERS] not in lines:
        lines.append(line[:_LINE_CHARACTERS])
