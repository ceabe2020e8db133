# mypy: disable-error-code="import-not-found,import-untyped"
"""What HTML says by its looks alone, written into its text: without that, 10⁶ is 106 and a column has moved."""

import re
from typing import Any

import lxml.html

from .bounds import label, storable

MOST_COLUMNS = 100
"""As far as merged cells are filled in."""
_NO_EXPONENT = re.compile(r"st|nd|rd|th|er|re|e|TM|[ºª]|[^\w+−–(-].*|", re.S)
"""An ordinal's ending, a trade mark, or a note such as [1]."""


def spell_out(root: Any) -> None:
    for raised in list(root.iter("sup")):
        if not _NO_EXPONENT.fullmatch(text := raised.text_content().strip()):
            is_simple = re.fullmatch(r"[+−–-]?[\w.,]+|\(.*\)", text)
            raised.text = _settable(("^" if is_simple else "^(") + (raised.text or ""))
            raised.tail = _settable(("" if is_simple else ")") + (raised.tail or ""))
        raised.tag = "span"
    if struck := list(root.iter("del", "s", "strike")):
        for text in root.xpath("//text()[ancestor::del or ancestor::s or ancestor::strike]"):
            marked = re.sub(r"(?s)\S(.*\S)?", r"~~\g<0>~~", text)
            setattr(text.getparent(), "tail" if text.is_tail else "text", _settable(marked))
        for element in struck:
            element.tag = "span"
    for numbered in root.iter("ol"):
        _number(numbered)
    for group in list(root.iter("table", "thead", "tbody", "tfoot")):
        _unmerge(group.findall("tr"))


def is_row(element: Any) -> bool:
    """Not one of a table that only lays out the page."""
    return bool(element.tag == "tr" and next(element.iter("table", "h1", "h2", "h3", "pre"), None) is None)


def _number(numbered: Any) -> None:
    items = numbered.findall("li")
    step = -1 if "reversed" in numbered.attrib else 1
    number = _integer(numbered, "start", 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item, "value", number)
        item.set("value", str(number))
        number += step


def _unmerge(rows: list[Any]) -> None:
    """A merged cell is repeated in each of its rows, and is followed by empty ones in its other columns."""
    above: dict[int, tuple[int, str]] = {}
    """By column, the row before which a merged cell ends, and its text."""
    for at, row in enumerate(rows):
        above = {column: each for column, each in above.items() if each[0] > at}
        if not is_row(row):
            continue
        column = 0
        for cell in list(row.iterchildren("td", "th")):
            while column in above:
                cell.addprevious(_cell(above[column][1]))
                column += 1
            width = max(1, min(_integer(cell, "colspan", 1), MOST_COLUMNS - column))
            if (height := _integer(cell, "rowspan", 1) or len(rows)) > 1 and column < MOST_COLUMNS:
                text = label(" ".join(cell.itertext()))
                above |= {column + more: (at + height, "" if more else text) for more in range(width)}
            for _ in range(width - 1):
                cell.addnext(_cell(""))
            cell.attrib.pop("colspan", None)
            cell.attrib.pop("rowspan", None)
            column += width
        row.extend(_cell(above.get(each, (0, ""))[1]) for each in range(column, max(above, default=-1) + 1))


def _cell(text: str) -> Any:
    cell = lxml.html.Element("td")
    cell.text = _settable(text)
    return cell


def _integer(element: Any, name: str, default: int) -> int:
    found = re.match(r"\s*-?[0-9]{1,9}", element.get(name, ""))
    return int(found[0].strip()) if found else default


def _settable(text: str) -> str:
    """lxml parses characters that it refuses to be given."""
    return re.sub("[\ufffe\uffff]", "", storable(text))
