"""YAML and JSON files as plain data, in which every key knows its line."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import SafeConstructor
from yaml.reader import ReaderError

from bots.problem import Problem
from core.wording import one_line, size
from skills.shallow_yaml import TypedLoader

Key = tuple[str | int, ...]
"""The way from the top of a file to one value."""

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000
"""A few YAML aliases can stand for billions of values."""
MAX_DEPTH = 32

_TAG = "tag:yaml.org,2002:"
_HASHTAG = re.compile(r"[ \t]+#\w")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[][{},\n]|[^][{},:"\s]+')


def read(path: Path) -> str:
    """A file that is not there is empty."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return ""
    except UnicodeDecodeError:
        raise Problem(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise Problem(f"{path} cannot be read: {error.strerror}.") from None
    if len(text) > MAX_BYTES:
        raise Problem(f"{path} is larger than the limit of {size(MAX_BYTES)}.")
    return text


def dotted(key: Key) -> str:
    return one_line("".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:], 200)


@dataclass
class Document:
    path: Path
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)
    cut: list[Key] = field(default_factory=list)
    """Values that end where a `#word` began a comment. It may have been meant as a channel's name."""

    def origin(self, key: Key) -> str:
        """For a key that is missing, the line of the section that lacks it."""
        while key and key not in self.lines:
            key = key[:-1]
        return f"{self.path}, line {self.lines.get(key, 1)}"

    def place(self, key: Key) -> str:
        """The start of a sentence about that key."""
        return f"`{dotted(key)}`, in {self.origin(key)}," if key else f"{self.origin(key)},"

    def section(self, key: Key, value: object) -> dict[str, Any]:
        if value is None or isinstance(value, dict):
            return value or {}
        form = (
            'be an object: {"name": value}' if self.path.suffix == ".json" else "hold lines of the form `name: value`"
        )
        raise Problem(f"{self.place(key)} should {form}.")

    def twice(self, key: Key, first: int, second: int) -> Problem:
        return Problem(f"{self.path}, line {second}, sets `{dotted(key)}` a second time, after line {first}. Keep one.")

    def note(self, key: Key, line: int) -> None:
        self.lines[key] = line
        if len(key) > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            raise Problem(
                f"{self.path}, line {line}, is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values."
            )


def parse_yaml(path: Path, text: str, typed: Callable[[Key], bool]) -> Document:
    """Values stay the text that was typed, so that `007` and `no` can be names, except where `typed` says."""
    document = Document(path)

    def plain(node: yaml.Node, key: Key, line: int) -> Any:
        document.note(key, line)
        if not node.tag.startswith(_TAG):
            raise Problem(f"{document.place(key)} starts with `!`, which YAML takes for a tag. Put it in quotes.")
        if isinstance(node, yaml.MappingNode):
            pairs = _pairs(document, node, key, {}).items()
            return {name: plain(value, (*key, name), at) for name, (at, value) in pairs}
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*key, index), item.start_mark.line + 1) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode) and not node.style and _HASHTAG.match(text, node.end_mark.index):
            document.cut.append(key)
        kind = node.tag.removeprefix(_TAG)
        if kind in ("bool", "int", "float") and typed(key):
            try:
                return SafeConstructor().construct_object(node)
            except (ValueError, LookupError):
                raise Problem(f"{document.place(key)} is not a valid {kind}. Put text in quotes.") from None
        return None if kind == "null" else node.value

    try:
        if root := yaml.compose(text, TypedLoader):
            document.data = document.section((), plain(root, (), root.start_mark.line + 1))
    except yaml.MarkedYAMLError as error:
        raise Problem(f"{path} is not valid YAML, {_yaml_fault(error)}.{_unseen(text)}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Problem(f"{path}, line {line}, holds a control character. Remove it.") from None
    except (ValueError, OverflowError):
        line = text.count("\n", 0, text.find("\\U")) + 1
        raise Problem(f"{path}, line {line}, has a \\U that names no character. Use single quotes.") from None
    except RecursionError:
        raise Problem(f"{path} is nested too deeply, or merges a section into itself.") from None
    return document


_Pairs = dict[str, tuple[int, yaml.Node]]


def _pairs(document: Document, section: yaml.Node, key: Key, done: dict[yaml.Node, _Pairs]) -> _Pairs:
    """PyYAML's own merging would hide a key that is there twice."""
    if section not in done:
        own: _Pairs = {}
        merged: _Pairs = {}
        for name, node in section.value:
            line = name.start_mark.line + 1
            if name.tag == f"{_TAG}merge":
                for other in node.value if isinstance(node, yaml.SequenceNode) else [node]:
                    if not isinstance(other, yaml.MappingNode):
                        raise Problem(f"{document.path}, line {line}, should merge a section: `<<: *name`.")
                    merged = _pairs(document, other, key, done) | merged
            elif not isinstance(name, yaml.ScalarNode):
                raise Problem(f"{document.path}, line {line}, should have a plain name. Put text with {{ in quotes.")
            elif name.value in own:
                raise document.twice((*key, name.value), own[name.value][0], line)
            else:
                own[name.value] = line, node
        done[section] = merged | own
    return done[section]


def _yaml_fault(error: yaml.MarkedYAMLError) -> str:
    # A secret that starts with * or ! is taken for an alias or a tag, which PyYAML would quote.
    what = re.sub(r"(alias|handle|anchor) ['\"].*", r"\1", f"{error.problem}")
    if "'\\t'" in what:
        what = "it has a tab. Indent with spaces"
    elif re.search("alias|alphabetic|mapping values|cannot start", what):
        what += ". Check the indentation, and put quotes around a value that holds `: ` or starts with a sign such as *"
    line, start = (mark.line + 1 if mark else None for mark in (error.problem_mark, error.context_mark))
    if start and start != line and not f"{error.context}".endswith("block mapping"):
        # An open quote or bracket is noticed only lines later.
        return f"from line {start} to line {line}: {what}"
    return f"at line {line}: {what}"


def _unseen(text: str) -> str:
    """Text that was copied from a web page can look right and not be."""
    before, found, _ = text.partition("\N{NO-BREAK SPACE}")
    line = before.count("\n") + 1
    return f" Line {line} holds a no-break space, which does not count as a space." if found else ""


def parse_json(path: Path, text: str) -> Document:
    document = Document(path)
    try:
        data = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise Problem(f"{path} is not valid JSON, {_json_fault(error)}.{_unseen(text)}") from None
    except (RecursionError, ValueError):
        raise Problem(f"{path} is nested too deeply, or holds a number that is too long.") from None
    _find_lines(document, text)
    document.data = document.section((), data)
    return document


def _json_fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    line, what = error.lineno, error.msg.removesuffix(" at").removesuffix(" starting")
    if before.endswith(",") and after.startswith(("}", "]")):
        line, what = before.count("\n") + 1, "the last item must have no comma after it"
    elif after.startswith(("//", "/*", "#")):
        what = "JSON has no comments"
    elif "escape" in what:
        what = "a backslash must be written twice"
    return f"at line {line}: {what}"


def _find_lines(document: Document, text: str) -> None:
    """The json module keeps no lines, and lets a second key replace the first. The text is known to be valid."""
    line, way = 1, list[str | int | None]()  # None stands for a key that comes next.
    for token in _JSON_TOKEN.findall(text):
        if token == "\n":
            line += 1
        elif token in ("]", "}"):
            way.pop()
        elif token == ",":
            way[-1] = way[-1] + 1 if isinstance(way[-1], int) else None
        else:
            is_name = way[-1:] == [None]
            if is_name:
                way[-1] = json.loads(token)
            key = tuple(part for part in way if part is not None)
            if key not in document.lines:
                document.note(key, line)
            elif is_name:
                raise document.twice(key, document.lines[key], line)
            if token in ("[", "{"):
                way.append(0 if token == "[" else None)
