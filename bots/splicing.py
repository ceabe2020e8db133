"""Changing a YAML or .env text only where its values change, so that every other character stays as it was typed."""

import io
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml
from dotenv.parser import parse_stream

from bots.documents import Document, Key
from bots.problem import Problem

_PLAIN = re.compile(r"[\w.,:/@+=*-]*", re.ASCII)
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})
_BINDING = re.compile(
    r"""(\s*)(export\s+)?[^=]*=(?:\s*"(?:\\.|[^"\\])*"|\s*'(?:\\.|[^'\\])*'|.*?)([ \t]+#[^\n]*)?\s*""", re.DOTALL
)
_ANCHOR = re.compile(r"&[\w-]+")


def with_variable(text: str, name: str, value: str | None) -> str:
    """None removes it. Of several lines that set it, the last is the one that counts, and the one that is kept."""
    bindings = list(parse_stream(io.StringIO(text)))
    pieces = [binding.original.string for binding in bindings]
    found = [index for index, binding in enumerate(bindings) if binding.key == name]
    line = "" if value is None else f"{name}={_quoted(value)}"
    for index in found:
        # A binding's text starts with the blank lines before it.
        parts = _BINDING.fullmatch(pieces[index])
        blank, export, comment = parts.groups("") if parts else ("", "", "")
        pieces[index] = f"{blank}{export}{line}{comment}\n" if line and index == found[-1] else blank.rstrip(" \t")
    return "".join(pieces) if found or not line else f"{_ended(text)}{line}\n"


def _quoted(value: str) -> str:
    """In single quotes if it can be, where a shell and Compose leave a $ alone too."""
    if _PLAIN.fullmatch(value):
        return value
    return f'"{value.translate(_ESCAPES)}"' if re.search(r"['\\\r\n]", value) else f"'{value}'"


def with_data(text: str, wanted: dict[str, Any], parse: Callable[[str], Document]) -> str:
    """The YAML text that `parse` reads as `wanted`. An empty value counts as a missing one.

    A change to an anchored value reaches all that share it. The later steps give those their old value back.
    """
    document, goal, done = parse(text), parse(_dumped(wanted)).data, set[Key]()
    while key := next(_differences(document.data, goal, ()), None):
        tangled = Problem(f"{document.place(key)} shares an anchor with other settings. Change it in the file.")
        if key in done:
            raise tangled
        done.add(key)
        try:
            document = parse(text := _Splice(_ended(text), wanted).at(key))
        except Problem:
            raise tangled from None
    return text


def _differences(old: Any, new: Any, key: Key) -> Iterator[Key]:
    if isinstance(old, dict) and isinstance(new, dict) and (new or not key):
        for name in {**new, **old}:
            yield from _differences(old.get(name), new.get(name), (*key, name))
    elif repr(old) != repr(new) and not (old is None and new == {}):
        yield key


class _Alias(yaml.ScalarNode):
    """PyYAML would give the anchor's node, which stands elsewhere in the text."""


class _Placing(yaml.SafeLoader):
    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event = self.get_event()  # type: ignore[no-untyped-call]
        return _Alias("", event.anchor, event.start_mark, event.end_mark)


@dataclass(frozen=True)
class _Splice:
    text: str
    wanted: dict[str, Any]

    def at(self, key: Key) -> str:
        section, value = yaml.compose(self.text, _Placing), self.wanted
        if not isinstance(section, yaml.MappingNode):
            return self.text + _dumped(self.wanted)
        while True:
            name, key, value = key[0], key[1:], value.get(str(key[0]))  # type: ignore[assignment]
            pair = next((each for each in section.value if each[0].value == name), None)
            if not pair:
                return self._added(section, {name: value})
            if not (key and isinstance(pair[1], yaml.MappingNode)):
                break
            section = pair[1]
        if value is None and not any(each.value == "<<" for each, _ in section.value):
            return self._removed(section, pair[0], pair[1])
        return self._replaced(section, pair[0], pair[1], value)

    def _added(self, section: yaml.MappingNode, pair: dict[str | int, Any]) -> str:
        if section.flow_style:
            at = self._end(section.value[-1][1]) if section.value else self._end(section) - 1
            return self._put(at, at, ", " * bool(section.value) + _inline(pair)[1:-1])
        at = self._next_line(self._end(section))
        return self._put(at, at, _indented(_dumped(pair), section.value[0][0].start_mark.column))

    def _removed(self, section: yaml.MappingNode, name: yaml.Node, node: yaml.Node) -> str:
        start, end = name.start_mark.index, self._end(node)
        if not section.flow_style:
            return self._put(start - name.start_mark.column, self._next_line(end), "")
        if comma := re.match(r"\s*,[ ]*", self.text[end:]):
            return self._put(start, end + comma.end(), "")
        return self._put(len(self.text[:start].rstrip(" ").removesuffix(",")), end, "")

    def _replaced(self, section: yaml.MappingNode, name: yaml.Node, node: yaml.Node, value: Any) -> str:
        colon, end = self.text.index(":", name.end_mark.index) + 1, self._end(node)
        anchor = "".join(f" {each}" for each in _ANCHOR.findall(self.text[node.start_mark.index : end].split(" ")[0]))
        if isinstance(node, yaml.SequenceNode) and not node.flow_style and isinstance(value, list) and value:
            # An item that stays keeps its comment, and those above it.
            start, column, kept = self._next_line(colon), self._dash(node.value[0]), dict[str, str]()
            first = start
            for item in node.value:
                stop = self._next_line(self._end(item))
                if not isinstance(item, _Alias):
                    kept[str(item.value)] = self.text[start:stop]
                start = stop
            lines = (kept.get(str(each)) or _indented(f"- {_inline(each)}\n", column) for each in value)
            return self._put(first, start, "".join(lines))
        if isinstance(value, dict) and value and not section.flow_style:
            block, after = _indented(_dumped(value), name.start_mark.column + 2), self._next_line(end)
            return self._put(colon, after, anchor + self.text[end:after] + block)
        return self._put(colon, end, f"{anchor} {_inline(value)}")

    def _dash(self, item: yaml.Node) -> int:
        at = self.text.rindex("-", 0, item.start_mark.index)
        return at - self.text.rfind("\n", 0, at) - 1

    def _end(self, node: yaml.Node) -> int:
        """A block's own mark lies beyond the comments and blank lines that follow it."""
        if isinstance(node, yaml.CollectionNode) and not node.flow_style:
            return self._end(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
        return len(self.text[: node.end_mark.index].rstrip())

    def _next_line(self, index: int) -> int:
        return self.text.index("\n", index) + 1

    def _put(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]


class _OneLine(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')


def _dumped(value: Any, *, flow: bool = False) -> str:
    return yaml.dump(
        value, Dumper=_OneLine, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=math.inf
    )


def _inline(value: Any) -> str:
    return _dumped([value], flow=True).strip()[1:-1]


def _indented(lines: str, column: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * column, lines)


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else f"{text}\n"
