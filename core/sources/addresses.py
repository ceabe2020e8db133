"""Finding addresses in text, and telling when two name the same source."""

import re
from urllib.parse import unquote

_REST = r"""[^\s<>"“”|\]`\u3000-\u9fff\uff00-\uffef]+"""
_ADDRESS = re.compile(rf"https?://{_REST}|(?<![\w/.])10\.\d{{4,9}}/{_REST}|\barXiv:\s?\d{{4}}\.\d{{4,5}}", re.I)
_DOI = re.compile(r"(?:(?:dx\.)?doi\.org/|doi:)?(10\.\d{4,9}/.+)")
_ARXIV = re.compile(
    r"(?:(?:export\.)?arxiv\.org/(?:abs|pdf|html)/|arxiv:\s?|10\.48550/arxiv\.)(.+?)(?:v\d+)?(?:\.pdf)?"
)
_TRACKING = re.compile(r"[?&]utm_\w+=[^&]*")


def addresses_in(text: str) -> list[str]:
    """URLs, DOIs and arXiv ids, without the punctuation of the sentence around them."""
    return [_trimmed(found) for found in _ADDRESS.findall(text)]


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(" ", text)


def _trimmed(address: str) -> str:
    closing = address.count(")") - address.count("(")
    end = len(address)
    while address[end - 1] in ".,;:!?*_'’" or (address[end - 1] == ")" and closing > 0):
        closing -= address[end - 1] == ")"
        end -= 1
    return address[:end]


def identity(address: str) -> str:
    """The same for the ways in which one address is written."""
    bare = re.sub(r"^(?:https?://)?(?:www\.)?", "", unquote(address.strip().partition("#")[0]).casefold())
    bare = _TRACKING.sub("", bare).rstrip("/")
    if doi := _DOI.fullmatch(bare):
        bare = doi[1]
    return f"arxiv:{paper[1]}" if (paper := _ARXIV.fullmatch(bare)) else bare
