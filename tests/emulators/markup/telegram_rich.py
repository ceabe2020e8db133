"""Telegram's rich messages, in their HTML form.

Stricter than Telegram is known to be: the Markdown form and rarer tags are refused, as is text outside a block. No call
can turn off a rich message's previews, so every web link counts as fetchable, as media does.
"""

import html
import json
import re

from tests.emulators.markup import BadMarkup, Page, telegram

INLINE = {name: kind for name, kind in telegram.KINDS.items() if name not in ("span", "tg-emoji", "pre", "blockquote")}
TEXT_BLOCKS = {"p", "footer", "blockquote", "pre", *(f"h{level}" for level in range(1, 7))}
MEDIA = {"img", "video", "audio"}
CHILDREN = {
    "": {*TEXT_BLOCKS, *MEDIA, "table", "hr"},
    **{name: {*INLINE, "br"} for name in (*TEXT_BLOCKS, *INLINE, "th", "td")},
    **{name: set() for name in (*MEDIA, "code")},
    "pre": {"code"},
    "table": {"tr"},
    "tr": {"th", "td"},
}
ATTRIBUTES = {
    **{name: {"src"} for name in MEDIA},
    **{name: {"align", "valign"} for name in ("th", "td")},
    "a": {"href"},
    "code": {"class"},
    "table": {"bordered", "striped"},
}
NAMED = {"lt", "gt", "amp", "quot", "apos", "nbsp", "hellip", "mdash", "ndash", "lsquo", "rsquo", "ldquo", "rdquo"}

TOKEN = re.compile(r'(?P<text>[^<]+)|</(?P<end>[\w-]+)>|<(?P<start>[\w-]+)(?P<attributes>(?: [\w-]+(?:="[^"]*")?)*)/?>')
ATTRIBUTE = re.compile(r' ([\w-]+)(?:="([^"]*)")?')
REFERENCE = re.compile(r"&(?:#\d+|#x[0-9a-fA-F]+|(\w+));")


def show(rich_message):
    """Takes the `rich_message` argument or its JSON. Pings are named as for other messages."""
    if isinstance(rich_message, str):
        try:
            rich_message = json.loads(rich_message)
        except ValueError:
            _refuse("not a JSON object")
    match rich_message:
        case {"html": str(source), **rest} if rest.keys() <= {"is_rtl", "skip_entity_detection"}:
            page = _Reader().read(source)
        case _:
            _refuse("the field html must be used, without markdown or unknown fields")
    if not rest.get("skip_entity_detection"):
        telegram.detect(page)
    shown = page.shown()
    if not shown.text.strip() and not shown.fetchable:
        _refuse("the message is empty")
    if shown.length > 32_768:
        _refuse("more than 32768 characters")
    return shown


def _refuse(reason):
    raise BadMarkup(f"can't parse rich message: {reason}")


def _decoded(text):
    return REFERENCE.sub(lambda match: html.unescape(match[0]) if match[1] in (None, *NAMED) else match[0], text)


class _Reader:
    def __init__(self):
        self.page = Page()
        self.opened = [("", 0, {})]
        self.rows = []
        self.blocks = 0

    def read(self, source):
        position = 0
        while position < len(source):
            token = TOKEN.match(source, position) or _refuse(f"malformed tag at offset {position}")
            position = token.end()
            if token["text"]:
                self.text(token["text"])
            elif token["end"]:
                self.end(token["end"])
            else:
                self.start(token["start"], dict(ATTRIBUTE.findall(token["attributes"])))
        if len(self.opened) > 1:
            _refuse(f'tag "{self.opened[-1][0]}" is not closed')
        return self.page

    def text(self, text):
        names = [name for name, *_ in self.opened]
        if names[-1] not in ("", "table", "tr"):
            self.page.text += _decoded(text if "pre" in names else re.sub(r"[ \t\n]+", " ", text))
        elif text.strip():
            _refuse("text outside a block or a cell")

    def start(self, name, attributes):
        page, outer = self.page, self.opened[-1][0]
        if name not in CHILDREN[outer]:
            _refuse(f'tag "{name}" is not supported ' + (f'inside "{outer}"' if outer else "as a block"))
        if unknown := attributes.keys() - ATTRIBUTES.get(name, set()):
            _refuse(f'tag "{name}" has no attribute "{min(unknown)}"')
        if attributes.get("align", "left") not in ("left", "center", "right"):
            _refuse("align must be left, center or right")
        if outer in ("", "table"):
            self.blocks += 1
            page.new_line()
        if name == "table":
            self.rows = []
        elif name == "tr":
            self.rows.append([])
        elif name == "br":
            page.text += "\n"
        elif name in MEDIA:
            page.fetchable.append(_decoded(attributes.get("src", "")))
        elif outer == "tr" and self.rows[-1]:
            page.text += "\t"
        if name not in ("br", "hr", "img"):
            self.opened.append((name, len(page.text), attributes))
        if self.blocks > 500 or len(self.opened) > 17:
            _refuse("more than 500 blocks or 16 levels")

    def end(self, name):
        expected, start, attributes = self.opened.pop()
        if name != expected:
            _refuse(f'unexpected end tag "{name}"')
        if name in ("th", "td"):
            self.rows[-1].append((start, len(self.page.text)))
            if len(self.rows[-1]) > 20:
                _refuse("more than 20 columns")
        elif name == "table":
            self.page.table(self.rows)
        elif name == "a":
            telegram.link(self.page, start, _decoded(attributes.get("href", "")))
        elif name == "code" and self.opened[-1][0] == "pre":
            self.opened[-1][2]["language"] = attributes.get("class", "").removeprefix("language-")
        elif name in telegram.KINDS:
            self.page.style(telegram.KINDS[name], start, language=attributes.get("language", ""))
