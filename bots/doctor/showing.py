"""Findings on a screen."""

import sys
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.text import Text

from core.checkup import Finding, State
from core.policy.secrets import scrubbed
from core.wording import cleaned

WIDEST = 110
_SIGNS: dict[State, tuple[str, str]] = {
    "ok": ("ok  ", "green"),
    "skipped": ("skip", "dim"),
    "warning": ("WARN", "bold yellow"),
    "failure": ("FAIL", "bold red"),
}


def new_console(*, quiet: bool = False) -> Console:
    """It breaks no line, so that a link can be clicked or copied whole."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)


def waiting(console: Console, words: str) -> AbstractContextManager[object]:
    return console.status(Text(words)) if console.is_terminal else nullcontext()


def hang(console: Console, lead: Text, words: str, style: str = "") -> None:
    """Print the words beside `lead`, folded on a terminal. A line that is a link starts at the edge."""
    width = max(min(console.width, WIDEST) - len(lead), 30) if console.is_terminal else sys.maxsize
    for paragraph in cleaned(scrubbed(words)).splitlines():
        if paragraph.startswith("https://") and " " not in paragraph:
            console.print(paragraph, style="cyan")
            continue
        for line in textwrap.wrap(paragraph, width, break_long_words=False, break_on_hyphens=False):
            console.print(Text.assemble(lead, (line, style)))
            lead = Text(" " * len(lead))


def show(console: Console, findings: Sequence[Finding], *, named: bool) -> None:
    width = max((len(finding.check) for finding in findings), default=0)
    for finding in findings:
        lead = Text.assemble("" if named else "  ", _SIGNS[finding.state], "  ", f"{finding.check:{width}}  " * named)
        hang(console, lead, finding.detail)
        hang(console, Text.assemble(" " * len(lead), ("Fix: ", "bold")), finding.remedy)
