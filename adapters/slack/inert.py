"""Text for the calls that cannot turn link previews off: edits, streams and replies to one person.

Slack unfurls only whole web addresses. A zero-width space breaks one, in code as in prose, and leaves it legible.
"""

import re

from adapters.markdown.layout import ZERO_WIDTH_SPACE
from adapters.slack.words import SEQUENCE, written_out

MARKDOWN_CHARACTERS = 11_000
"""Slack takes 12,000, and does not say how it counts them, so this is in UTF-16 units and leaves room."""

_ADDRESS = re.compile(r"https?:(?:\\?/){2}", re.IGNORECASE)
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\(https?://[^()\s]*\)")
_UNFINISHED_LINK = re.compile(r"!?\[[^\[\]\n]*(?:\](?:\([^()\s]*)?)?\Z")
# What could become an address, a link, an image, a mention or an entity, which can spell any of those.
# Each is known from the text up to it, so what has been streamed never has to change.
_LIVE = re.compile(r"(?<=http)(?=[s:\\])|(?<=www)(?=[.\\])|(?<=\])(?=[(:])|(?<=[<@&])(?=\S)", re.IGNORECASE)
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def could_unfurl(markup: str) -> bool:
    """For mrkdwn, plain text or the JSON of blocks."""
    return bool(_ADDRESS.search(markup))


def inert_text(text: str) -> str:
    return _ADDRESS.sub(lambda address: address[0].replace(":", f":{ZERO_WIDTH_SPACE}"), text)


def inert_mrkdwn(mrkdwn: str) -> str:
    """Links are written out."""
    return inert_text(SEQUENCE.sub(lambda link: written_out(link[1], link[2]), mrkdwn))


def inert_markdown(unfinished: str) -> str:
    """An answer so far. Links show their labels, and one that is still being written is held back."""
    labelled = _LINK.sub(r"\1", _UNFINISHED_LINK.sub("", _UNSENDABLE.sub("\ufffd", unfinished)))
    return (
        _LIVE.sub(ZERO_WIDTH_SPACE, labelled)
        .encode("utf-16-le")[: 2 * MARKDOWN_CHARACTERS]
        .decode("utf-16-le", "ignore")
    )
