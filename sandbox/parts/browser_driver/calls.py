"""Carrying out one order in its tab, and reporting on the page, whatever has become of it."""

import asyncio
from pathlib import Path
from typing import assert_never

from playwright.async_api import Error

from . import actions, downloads
from .tab import Tab
from .terms import CALL_SECONDS, DOWNLOAD_SECONDS, Order, Problem, Report
from .window import Window

_WATCH_SECONDS = 1
_STUCK_SECONDS = 15
_TURN_SECONDS = 15
_AGAIN = "Call browser_open, without a tab, to start again."


class Calls:
    def __init__(self, window: Window, downloads: Path) -> None:
        self.window, self._downloads = window, downloads

    async def make(self, order: Order) -> Report:
        is_new = bool(order.url) and (order.action == "download" or not order.tab)
        try:
            tab = await self.window.new_tab() if is_new else self.window.find(order.tab)
        except Problem as problem:
            return Report(problem.args[0], quoted=list(problem.args[1:]))
        try:
            await asyncio.wait_for(tab.lock.acquire(), _TURN_SECONDS)
        except TimeoutError:
            return Report(f"Tab {tab.name} is busy with another agent's call. Open one of your own.")
        async with self.window.attended():
            tab.begin(order)
            report = Report()
            try:
                return (report := await self._attempt(tab, order))
            finally:
                if tab.is_loading and not report.tab:
                    await tab.stop_loading()
                tab.end()
                tab.lock.release()
                # Nobody has been told its name.
                if is_new and not report.tab:
                    await self.window.close(tab)

    async def _attempt(self, tab: Tab, order: Order) -> Report:
        """A page that is stuck never answers Playwright, and some of its calls would wait for ever."""
        seconds = DOWNLOAD_SECONDS if order.action == "download" else CALL_SECONDS
        work, watch = asyncio.create_task(self._outcome(tab, order)), asyncio.create_task(_until_stuck(tab))
        try:
            done, _ = await asyncio.wait([work, watch], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            watch.cancel()
        outcome = work.result() if work in done else Problem(f"That took longer than {seconds} s, and was given up.")
        if isinstance(outcome, Report):
            return outcome
        if tab.has_crashed or (watch in done and work not in done):
            how = "crashed, perhaps for want of memory" if tab.has_crashed else "stopped responding"
            outcome = Problem(f"The page {how}, so its tab was closed. {_AGAIN}")
            await self.window.close(tab)
        elif tab.page.is_closed():
            outcome = Problem(f"The tab has been closed. {_AGAIN}")
        report = tab.take_report()
        report.problem, report.quoted = outcome.args[0], [*outcome.args[1:], *report.quoted]
        return report

    async def _outcome(self, tab: Tab, order: Order) -> Report | Problem:
        try:
            return await self._carry_out(tab, order)
        except Problem as problem:
            return problem
        except Error as error:
            # If the cause is that the page is stuck, this leaves it to the watch to say so.
            await tab.pulse()
            return Problem("That did not work.", *_gist(error))

    async def _carry_out(self, tab: Tab, order: Order) -> Report:
        if tab.is_loading and order.action != "open":
            await tab.settle()
        if order.width or order.height:
            await actions.resize(tab, order)
        match order.action:
            case "open" if order.go == "close":
                await self.window.close(tab)
                return Report(notes=[f"Tab {tab.name} is closed."])
            case "open":
                await actions.navigate(tab, order)
            case "read":
                await actions.wait(tab, order)
            case "click":
                await actions.click(tab, order)
            case "type":
                await actions.enter(tab, order)
            case "download":
                tab.report.path = str(await downloads.save(tab, order, self._downloads))
                return tab.take_report()
            case "screenshot":
                await tab.settle()
                picture = await actions.screenshot(tab, order)
                report = await _about(tab)
                report.picture = picture
                return report
            case _:
                assert_never(order.action)
        await tab.settle()
        return await self._outlined(tab)

    async def _outlined(self, tab: Tab) -> Report:
        """Of the tab that a person would now be looking at."""
        has_failed = tab.failure.startswith("net::")
        for popup in tab.popups:
            # A link to a file leaves one that has no address at all.
            if has_failed or popup.page.url in ("", ":"):
                await self.window.close(popup)
        if has_failed:
            raise actions.not_loaded(tab.failure)
        if popups := [each for each in tab.popups if not each.page.is_closed()]:
            opener, tab = tab, popups[-1]
            opener.note(
                f"Tab {opener.name} has opened {' and '.join(each.name for each in popups)}, and is still open."
            )
            await tab.settle()
            tab.statuses = opener.statuses | tab.statuses
            own, tab.report = tab.report, opener.take_report()
            tab.report.quoted += own.quoted
            tab.report.failed |= own.failed
        elif tab.page.is_closed():
            tab.note(f"The page has closed its tab, {tab.name}.")
            return tab.take_report()
        outline = await tab.outline()
        report = await _about(tab)
        report.outline = outline
        return report


async def _about(tab: Tab) -> Report:
    title = await tab.page.title()
    report = tab.take_report()
    report.tab, report.url, report.title = tab.name, tab.page.url[:4000], title[:300]
    report.status = tab.statuses.get(tab.page.url.partition("#")[0], 0)
    return report


async def _until_stuck(tab: Tab) -> None:
    while not tab.has_crashed:
        await asyncio.sleep(_WATCH_SECONDS)
        try:
            await asyncio.wait_for(tab.pulse(), _STUCK_SECONDS)
        except TimeoutError:
            if not tab.is_loading:
                return


def _gist(error: Error) -> list[str]:
    """Playwright's log of its attempts says why an element could not be used."""
    first, *log = error.message.splitlines() or [""]
    reasons = [line.strip(" -") for line in log if "element is " in line or "intercepts" in line or "did not" in line]
    return [first[:500], *(reason[:500] for reason in reasons[-1:])]
