"""The Markdown that is understood, and the bounds that keep parsing quick enough for the event loop."""

import re
from itertools import islice

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline

from adapters.markdown.urls import URL

# Parsing costs tens of microseconds for each sign that may be markup. Prose reaches these bounds after dozens of
# messages, and what lies beyond them is shown as written.
MOST_CHARACTERS = 200_000
MOST_SIGNS = 10_000
MOST_TOKENS = 50_000
DEEPEST_LEVEL = 16

_SIGN = re.compile(r"[\n!#$%&*+\-:<=>@\[\\\]^_`{|}~]")
_TILDES = re.compile("~{3,}")


def affordable(markdown: str, effort: int) -> int:
    """How much of the text to parse: all of it, or whole lines up to `effort` times the bounds."""
    excess = next(islice(_SIGN.finditer(markdown, 0, MOST_CHARACTERS * effort), MOST_SIGNS * effort, None), None)
    end = excess.start() if excess else MOST_CHARACTERS * effort
    return len(markdown) if len(markdown) <= end else markdown.rfind("\n", 0, end) + 1


def _too_complex(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read the block as a paragraph. At its own nesting limit, markdown-it would drop the text."""
    too_many = len(state.tokens) > MOST_TOKENS * state.env["effort"]
    return (state.level >= DEEPEST_LEVEL or too_many) and paragraph(state, start, end, silent)


def _verbatim(state: StateInline, silent: bool) -> bool:
    """As on GitHub, there is no emphasis in an address that ends in /__init__.py, and three tildes strike nothing."""
    if silent:
        return False
    # Rules are tried at signs, so an address is met at its colon.
    scheme = "https" if state.src.endswith("https", 0, state.pos) else "http"
    match = URL.match(state.src, state.pos - len(scheme), state.posMax) if state.src[state.pos] == ":" else None
    match = match or _TILDES.match(state.src, state.pos, state.posMax)
    if not match or match.end() <= state.pos:
        return False
    state.append_pending(state.src[state.pos : match.end()])
    state.pos = match.end()
    return True


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Read every link as one. Which of them stay links is decided on the tree."""
        return True


PARSER = _Parser("commonmark").enable(["table", "strikethrough"])
PARSER.block.ruler.before("table", "too_complex", _too_complex)
PARSER.inline.ruler.after("text", "verbatim", _verbatim)
