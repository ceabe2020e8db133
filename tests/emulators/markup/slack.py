"""Slack's mrkdwn. Slack refuses no markup: what it cannot read, it shows.

The documentation gives the signs but not where they count. As clients are seen to behave, a pair is on one line, and
has white space or punctuation on its outer sides. A zero-width space is such an edge, and a soft hyphen is not.
"""

import re

from tests.emulators.markup import Page

EDGE = r"\s!-/:-@\[-`{-~\u2000-\u206f"
STYLES = {"*": "bold", "_": "italic", "~": "strikethrough", "`": "code"}
ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}

PRE = re.compile(r"```\n?(.+?)\n?```", re.DOTALL)
QUOTE = re.compile(r"(?:>|&gt;) ?")
CONTROL = re.compile(r"<([^<>\n]+)>")
ADDRESS = re.compile(r"https?://[^\s<>]+", re.IGNORECASE)
INLINE = re.compile(
    rf"<[^<>\n]+>|(?<![^{EDGE}])(?P<sign>[*_~`])(?!(?P=sign))(?P<inner>(?:<[^<>\n]+>|[^\n])+?)(?P=sign)(?![^{EDGE}])"
)


def show(text, mrkdwn=True):
    """Pings are "here", "channel", "everyone", "user:ID" and "subteam:ID"."""
    page = Page()
    read(page, text, mrkdwn)
    return page.shown()


def read(page, text, mrkdwn=True):
    if not mrkdwn:
        _controls(page, text)
        return
    for index, piece in enumerate(PRE.split(text)):
        start = len(page.text)
        if index % 2:
            _controls(page, piece)
            page.style("pre", start)
        else:
            _lines(page, piece)


def _lines(page, text):
    for line in re.split(r"(?<=\n)", text):
        start = len(page.text)
        quote = QUOTE.match(line) if page.text[-1:] in ("", "\n") else None
        _inline(page, line[quote.end() :] if quote else line)
        if quote:
            page.style("blockquote", start)


def _inline(page, text):
    position = 0
    for match in INLINE.finditer(text):
        if match["sign"]:
            _controls(page, text[position : match.start()])
            start, position = len(page.text), match.end()
            (_controls if match["sign"] == "`" else _inline)(page, match["inner"])
            page.style(STYLES[match["sign"]], start)
    _controls(page, text[position:])


def _controls(page, text):
    """Angle brackets are read everywhere: in code, and with mrkdwn off."""
    for index, piece in enumerate(CONTROL.split(text)):
        if index % 2:
            _control(page, *map(unescaped, piece.partition("|")[::2]))
        else:
            page.text += unescaped(piece)
            page.fetchable += ADDRESS.findall(unescaped(piece))


def _control(page, target, label):
    start = len(page.text)
    if target in ("!here", "!channel", "!everyone"):
        page.pings.append(target[1:])
        page.text += f"@{target[1:]}"
    elif mention := re.fullmatch(r"@(\w+)|!subteam\^(\w+)", target):
        page.pings.append(f"user:{mention[1]}" if mention[1] else f"subteam:{mention[2]}")
        page.text += label or f"@{mention[1] or mention[2]}"
    else:
        page.text += label or target
        if target[:1] not in "#!":
            page.style("text_link", start, url=target)
            page.fetchable += [target] if ADDRESS.match(target) else []


def unescaped(text):
    return re.sub("|".join(ENTITIES), lambda match: ENTITIES[match[0]], text)
