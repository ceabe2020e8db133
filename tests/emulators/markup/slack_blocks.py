"""Slack's blocks: sections, context, rich text, tables and buttons. Unlike mrkdwn, Slack refuses what it cannot read.

Each refusal is an `invalid_blocks`. Of an `actions` block, only that it has elements is checked, and nothing is shown.
"""

import json
import re

from tests.emulators.markup import BadMarkup, Page, slack

STYLES = {"bold": "bold", "italic": "italic", "strike": "strikethrough", "code": "code"}
MENTIONS = {"user": ("user_id", "user:"), "usergroup": ("usergroup_id", "subteam:"), "broadcast": ("range", "")}
BARE_BROADCAST = re.compile(r"(?<![\w<])@(here|channel|everyone)\b")


def show(blocks):
    """Takes the list or its JSON. Pings are named as for mrkdwn."""
    if isinstance(blocks, str):
        try:
            blocks = json.loads(blocks)
        except ValueError:
            raise BadMarkup("invalid_blocks_format") from None
    page = Page()
    for block in _items(blocks, 50, "blocks"):
        page.new_line()
        match block:
            case {"type": "section", "text": text}:
                _only(block, "text", "block_id", "expand", "accessory")
                _text(page, text)
            case {"type": "context", "elements": elements}:
                _only(block, "elements", "block_id")
                for element in _items(elements, 10, "elements"):
                    page.new_line()
                    _text(page, element)
            case {"type": "table", "rows": rows}:
                _only(block, "rows", "column_settings", "block_id")
                _table(page, rows, block.get("column_settings", []))
            case {"type": "rich_text"}:
                _rich_text(page, block)
            case {"type": "actions", "elements": elements}:
                _items(elements, 25, "elements")
            case {"type": "image", "image_url": url, "alt_text": _}:
                page.fetchable.append(url)
            case {"type": "divider"}:
                pass
            case _:
                _refuse(f"unsupported block: {block}")
    if sum(len(cell) for table in page.tables for row in table for cell in row) > 10_000:
        _refuse("table cells must hold no more than 10000 characters")
    page.text = page.text.removesuffix("\n")
    return page.shown()


def _refuse(reason):
    raise BadMarkup(f"invalid_blocks: {reason}")


def _items(items, most, name):
    if not isinstance(items, list) or not 1 <= len(items) <= most:
        _refuse(f"{name} must be an array of 1 to {most} items")
    return items


def _only(node, *names):
    if unknown := node.keys() - {"type", *names}:
        _refuse(f"invalid additional property: {min(unknown)}")


def _text(page, node):
    match node:
        case {"text": str(text)} if not 1 <= len(text) <= 3000:
            _refuse("text must have 1 to 3000 characters")
        case {"type": "plain_text", "text": str(text)}:
            _only(node, "text", "emoji")
            page.text += slack.unescaped(text)
        case {"type": "mrkdwn", "text": str(text)}:
            _only(node, "text", "verbatim")
            slack.read(page, text)
            page.pings += [] if node.get("verbatim") else BARE_BROADCAST.findall(text)
        case _:
            _refuse(f"not a text object: {node}")


def _table(page, rows, settings):
    for setting in _items(settings, 20, "column_settings") if settings else ():
        _only(setting or {}, "align", "is_wrapped")
        if (setting or {}).get("align", "left") not in ("left", "center", "right"):
            _refuse("align must be left, center or right")
    places = []
    for row in _items(rows, 100, "rows"):
        page.new_line()
        places.append([])
        for cell in _items(row, 20, "a row"):
            page.text += "\t" * bool(places[-1])
            start = len(page.text)
            _cell(page, cell)
            places[-1].append((start, len(page.text)))
    page.table(places)


def _cell(page, cell):
    match cell:
        case {"type": "raw_text", "text": str(text)} if text:
            _only(cell, "text")
            page.text += text
        case {"type": "rich_text"}:
            _rich_text(page, cell)
        case _:
            _refuse(f"not a table cell: {cell}")


def _rich_text(page, block):
    _only(block, "elements", "block_id")
    match block.get("elements"):
        case [{"type": "rich_text_section", "elements": [_, *_] as elements}]:
            for element in elements:
                _element(page, element)
        case _:
            _refuse(f"not one section of rich text: {block}")


def _element(page, element):
    start = len(page.text)
    match element:
        case {"type": "text", "text": str(text)} if text:
            _only(element, "text", "style")
            page.text += text
        case {"type": "link", "url": str(url)} if url:
            _only(element, "url", "text", "style")
            page.text += element.get("text") or url
            page.style("text_link", start, url=url)
            page.fetchable += [url] if slack.ADDRESS.match(url) else []
        case {"type": kind} if kind in MENTIONS and MENTIONS[kind][0] in element:
            key, prefix = MENTIONS[kind]
            page.text += f"@{element[key]}"
            page.pings.append(prefix + element[key])
        case _:
            _refuse(f"not a rich text element: {element}")
    _only(element.get("style", {}), *STYLES)
    for name, kind in STYLES.items():
        if element.get("style", {}).get(name):
            page.style(kind, start)
