"""SKILL.md: YAML front matter, then Markdown. What only bends the specification is remarked on, and still loads."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from skills.errors import SkillError, printable
from skills.shallow_yaml import TextLoader

FILE = "SKILL.md"
MAX_BYTES = 256 << 10
MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_COMPATIBILITY = 500
FIELDS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")

_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
_ENTRY = re.compile(r"^([\w-]+):[ \t]+(\S.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)

Fields = dict[str, tuple[int, yaml.Node]]
"""Each key's line in the file, and its value."""


@dataclass(frozen=True)
class Document:
    name: str
    description: str
    body: str
    remarks: tuple[str, ...]
    """Where it departs from the specification."""
    license: str = ""


def canonical(name: str) -> str:
    """`PDF Tools` and `pdf_tools` are both `pdf-tools`."""
    return re.sub(r"[\s_-]+", "-", unicodedata.normalize("NFKC", name).lower()).strip("-")


def parse(data: bytes, folder: str | None = None) -> Document:
    """Raises SkillError if it cannot be used. `folder` is the name of the folder that it is in."""
    front, body = _split(data)
    remarks: list[tuple[int, str]] = []
    fields = _fields(_quote_prose(front, remarks), remarks)
    line, written = _required(fields, "name")
    name = canonical(written)
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME:
        raise SkillError(_at(line, f"the name must be up to {MAX_NAME} lower-case letters, digits and hyphens."))
    if name != written:
        remarks.append((line, f"the name should be in lower case with single hyphens. It is read as {name}."))
    if folder is not None and unicodedata.normalize("NFKC", folder) != name:
        remarks.append((line, f"the name is {name}, and the folder is {folder}. They should be the same."))
    line, description = _required(fields, "description")
    if len(description) > MAX_DESCRIPTION:
        remarks.append((line, f"the description has {len(description)} characters. Only {MAX_DESCRIPTION} are used."))
    remarks += _optional(fields)
    said = tuple(_at(*remark) for remark in sorted(remarks))
    terms = fields["license"][1].value if "license" in fields else ""
    terms = printable(terms) if isinstance(terms, str) else ""
    return Document(name, printable(description)[:MAX_DESCRIPTION], body, said, terms)


def _at(line: int, text: str) -> str:
    return printable(f"{FILE}, line {line}: {text}")


def _split(data: bytes) -> tuple[str, str]:
    """The front matter, with its lines where they are in the file, and the body."""
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SkillError(_at(line, "this is not UTF-8 text. Save the file as UTF-8.")) from None
    before, *rest = _FENCE.split(text, maxsplit=2)
    if before.strip() or not rest:
        raise SkillError(_at(1, "there is no front matter. Start with a name and a description between --- lines."))
    if len(rest) == 1:
        raise SkillError(_at(before.count("\n") + 1, "the front matter is not closed. End it with a --- line."))
    # Text copied from a web page has no-break spaces, which YAML does not take for spaces.
    return before + rest[0].replace("\xa0", " "), rest[1].lstrip("\n").rstrip()


def _quote_prose(front: str, remarks: list[tuple[int, str]]) -> str:
    """People write `Use when: ...` and `posts to #ops` with no quotes. YAML refuses the first and cuts the second."""

    def quote(entry: re.Match[str]) -> str:
        key, value = entry.groups()
        if value[0] in "\"'|>#" or (value[0] in "[{" and key in ("name", "description")):
            return entry[0]
        try:
            yaml.compose(entry[0], TextLoader)
        except (yaml.YAMLError, RecursionError):
            cause = "is not valid YAML"
        else:
            if key != "description" or not re.search(r"\s#\S", value):
                return entry[0]
            cause = "has a #, where YAML would end it"
        remarks.append((front.count("\n", 0, entry.start()) + 1, f"the value of {key} {cause}. Put it in quotes."))
        return f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}" + "\n" * value.count("\n")

    return _ENTRY.sub(quote, front)


def _fields(front: str, remarks: list[tuple[int, str]]) -> Fields:
    # Nodes have lines, keep `name: 2048` as text, and do not expand aliases.
    try:
        root = yaml.compose(front, TextLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if error.context_mark and "block" not in str(error.context) else error.problem_mark
        line = mark.line + 1 if mark else 1
        raise SkillError(_at(line, f"the front matter is not valid YAML: {error.problem}.")) from None
    except yaml.reader.ReaderError as error:
        line = front.count("\n", 0, error.position) + 1
        raise SkillError(_at(line, "the front matter holds a control character. Remove it.")) from None
    except (RecursionError, ValueError, OverflowError):
        raise SkillError(_at(1, "the front matter is not valid YAML.")) from None
    if not isinstance(root, yaml.MappingNode):
        raise SkillError(_at(2, "the front matter must be lines like `name: ...` and `description: ...`."))
    fields: Fields = {}
    for key, value in root.value:
        name, line = key.value if isinstance(key, yaml.ScalarNode) else "?", key.start_mark.line + 1
        if name in fields:
            remarks.append((line, f"{name} is given twice. The last one is used."))
        fields[name] = (line, value)
    return fields


def _required(fields: Fields, key: str) -> tuple[int, str]:
    if key not in fields:
        raise SkillError(_at(1, f"the front matter has no {key}. Add a line `{key}: ...`."))
    line, node = fields[key]
    if not isinstance(node, yaml.ScalarNode):
        raise SkillError(_at(line, f"the {key} must be text. Put it in quotes."))
    if not node.value.strip():
        raise SkillError(_at(line, f"the {key} is empty."))
    return line, node.value.strip()


def _optional(fields: Fields) -> Iterator[tuple[int, str]]:
    for key, (line, node) in fields.items():
        if key not in FIELDS:
            yield line, f"{key} is not a field of the format, and is ignored. Move it under metadata."
        elif key == "metadata":
            if not isinstance(node, yaml.MappingNode) or not all(isinstance(v, yaml.ScalarNode) for _, v in node.value):
                yield line, "metadata should be keys with text values."
        elif not isinstance(node, yaml.ScalarNode):
            yield line, f"{key} should be text."
        elif key == "compatibility" and not 0 < len(node.value) <= MAX_COMPATIBILITY:
            yield line, f"compatibility should have 1 to {MAX_COMPATIBILITY} characters."
