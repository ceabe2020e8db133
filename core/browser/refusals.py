"""Telling a page's own host from the dozens that it only takes scripts and pictures from.

News that is left with the session gets a line of its own, and a card for an admin. That is for the page's own host.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from sandbox.egress.hosts import Target
from sandbox.environment import PROXY_PORT
from sandbox.parts.browser_driver.terms import TUNNEL_FAILED, Report
from sandbox.results import News
from sandbox.session import Session

MOST_NAMED = 8
_MOST_OWN = 3
_MOST_FAILED = 100
_REPEAT_SECONDS = 5


def sort(session: Session, report: Report, earlier: Sequence[News]) -> list[Target]:
    """Turn the news of other hosts into one note of the report. Returns the own hosts of which there was no news."""
    own = {target.entry: target for target in filter(None, map(_target, report.unreached[:_MOST_OWN]))}
    others: set[str] = set()
    heard: set[str] = set()
    kept = list(earlier)
    for news in session.take_news():
        if news.subject and news.subject not in own:
            others.add(news.subject)
        else:
            heard.add(news.subject)
            kept.append(news)
    for news in kept:
        session.tell(news)

    failed = [(url, how, _target(url)) for url, how in list(report.failed.items())[:_MOST_FAILED]]
    others |= {target.entry for _, how, target in failed if target and how == TUNNEL_FAILED} - own.keys()
    report.failed = {url: how for url, how, target in failed if not (target and target.entry in others)}
    if others:
        names = sorted(others)
        more = " and more" * (len(names) > MOST_NAMED)
        report.quoted.insert(0, f"Hosts not reached: {', '.join(names[:MOST_NAMED])}{more}")
        report.notes.append(
            "The page went without parts from other hosts, which are not allowed or did not answer. If it cannot do "
            "without one, open that host, and an admin can be asked."
        )
    return [target for entry, target in own.items() if entry not in heard]


async def repeat(session: Session, targets: Iterable[Target]) -> None:
    """Have the proxy give its answer again. The first was crowded out, or was taken by another agent's call."""
    for target in targets:
        with suppress(OSError):
            reader, writer = await asyncio.open_connection(sock=await session.connect(PROXY_PORT))
            try:
                writer.write(f"CONNECT {target.authority} HTTP/1.1\r\nHost: {target.authority}\r\n\r\n".encode())
                await asyncio.wait_for(reader.read(1), _REPEAT_SECONDS)
            finally:
                writer.close()


def _target(url: str) -> Target | None:
    try:
        parts = urlsplit(url)
        return Target.parse(parts.netloc.rpartition("@")[2], 443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
