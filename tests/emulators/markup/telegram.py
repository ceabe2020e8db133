"""Telegram's HTML mode, and the mentions, commands and addresses that Telegram finds in any text by itself.

Stricter than Telegram in one way: nesting that the documentation forbids is refused, where Telegram drops the style.
"""

import re

from tests.emulators.markup import BadMarkup, Page

KINDS = {
    **dict.fromkeys(("b", "strong"), "bold"),
    **dict.fromkeys(("i", "em"), "italic"),
    **dict.fromkeys(("u", "ins"), "underline"),
    **dict.fromkeys(("s", "strike", "del"), "strikethrough"),
    **dict.fromkeys(("span", "tg-spoiler"), "spoiler"),
    "a": "text_link",
    "tg-emoji": "custom_emoji",
    "code": "code",
    "pre": "pre",
    "blockquote": "blockquote",
}
STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}

TEXT = re.compile(r"[^<]+")
NAME = re.compile(r"</?([^\s>]*)")
ATTRIBUTE = re.compile(r"""\s+([^\s=>]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([A-Za-z0-9.-]+)))?""")
TAG_END = re.compile(r"\s*>")
REFERENCE = re.compile(r"&(?:(lt|gt|amp|quot)(?![A-Za-z])|#(\d{1,7})(?!\d)|#x([0-9a-fA-F]{1,6}));?")
FOUND = re.compile(
    r"(?P<url>https?://(?:[\w-]+\.)+[A-Za-z]{2,}(?:/[^\s<>\"«»]*)?)|(?P<mention>(?<!\w)@[A-Za-z0-9_]{2,32}(?!\w))"
    r"|(?P<action>(?<![\w/<>])/[A-Za-z0-9_]{1,64}(?:@[A-Za-z0-9_]{3,32})?(?![\w/<>])|(?i:tg|ton|tonsite)://[\w-]\S*)"
)


def show(text, parse_mode=None):
    """Pings are "@name" and "user:ID"."""
    page = Page()
    if parse_mode is None:
        page.text = text
    elif parse_mode.upper() == "HTML":
        _read(page, text)
    else:
        raise BadMarkup("unsupported parse_mode")
    detect(page)
    return page.shown()


def detect(page):
    """Find what Telegram finds outside code."""
    covered = [(start, end) for kind, start, end, _ in page.styles if kind in ("code", "pre")]
    for match in FOUND.finditer(page.text):
        if not any(start < match.end() and match.start() < end for start, end in covered):
            {"url": page.fetchable, "mention": page.pings, "action": page.actions}[match.lastgroup].append(match[0])


def link(page, start, href):
    if user := re.match(r"(?i)tg:(?://)?user\?id=(\d+)", href):
        page.pings.append(f"user:{user[1]}")
        page.style("text_mention", start, url=user[0])
    else:
        page.style("text_link", start, url=href)
        page.fetchable += [href] if re.match(r"(?i)https?://", href) else []
        page.actions += [href] if re.match(r"(?i)(?:tg|ton|tonsite):", href) else []


def _refuse(reason):
    raise BadMarkup(f"can't parse entities: {reason}")


def _read(page, source):
    opened = []
    position = 0
    while position < len(source):
        if text := TEXT.match(source, position):
            page.text += _decoded(text[0])
            position = text.end()
            continue
        where = f"at byte offset {len(source[:position].encode())}"
        tag = NAME.match(source, position)
        name, position = tag[1].lower(), tag.end()
        if tag[0].startswith("</"):
            if not opened:
                _refuse(f"Unexpected end tag {where}")
            end = TAG_END.match(source, position) or _refuse(f"Unclosed end tag {where}")
            if name not in ("", opened[-1][0]):
                _refuse(f'Unmatched end tag {where}, expected "</{opened[-1][0]}>", found "</{name}>"')
            _close(page, opened)
        else:
            if position == len(source):
                _refuse(f"Unclosed start tag {where}")
            if name not in KINDS:
                _refuse(f'Unsupported start tag "{name}" {where}')
            attributes = {}
            while attribute := ATTRIBUTE.match(source, position):
                attributes[attribute[1]] = _decoded(attribute[2] or attribute[3] or attribute[4] or "")
                position = attribute.end()
            end = TAG_END.match(source, position) or _refuse(f"Unclosed start tag {where}")
            if name == "span" and attributes.get("class") != "tg-spoiler":
                _refuse(f'Tag "span" must have class "tg-spoiler" {where}')
            if outer := next((outer for outer, *_ in opened if not _may_hold(KINDS[outer], KINDS[name])), None):
                _refuse(f'Tag "{name}" can\'t be inside "{outer}" {where}')
            opened.append((name, len(page.text), attributes))
        position = end.end()
    if opened:
        _refuse(f'Can\'t find end tag corresponding to start tag "{opened[-1][0]}"')


def _may_hold(outer, inner):
    if outer in ("code", "pre"):
        return (outer, inner) == ("pre", "code")
    if outer in STYLES:
        return inner not in ("code", "pre")
    return inner != "blockquote" if outer == "blockquote" else inner in STYLES


def _close(page, opened):
    name, start, attributes = opened.pop()
    if name == "code" and opened and opened[-1][0] == "pre":
        opened[-1][2]["language"] = attributes.get("class", "").removeprefix("language-")
    elif name == "pre":
        page.style("pre", start, language=attributes.get("language", ""))
    elif name == "a":
        link(page, start, attributes.get("href", ""))
    else:
        page.style(KINDS[name], start)


def _decoded(text):
    def character(match):
        if match[1]:
            return NAMED[match[1]]
        code = int(match[2]) if match[2] else int(match[3], 16)
        return chr(code) if 0 < code < 0x10FFFF else match[0]

    return REFERENCE.sub(character, text)
