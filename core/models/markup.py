"""Telling what a model does from what it only talks about: a tag in code, or in mid-sentence, is just text."""

import re

CODE = (
    r"(?<![`~])(?P<fence>`{3,}+|~{3,}+)[^\n`]{0,80}+\n(?P<body>.*?)(?:(?P<closed>(?P=fence))|\Z)"
    r"|(?P<ticks>`{1,3})[^`\n]++(?P=ticks)"
)
"""A fenced block, which may be unfinished, or a span. For a pattern with DOTALL."""

_UNFINISHED_TAG = re.compile(r"[<\[◁][^\s<>\[\]▷]{0,30}\Z")
_IN_A_SENTENCE = re.compile(r"(?:[\w,] |[`\"'“‘(])\Z")
_SENTENCE_GOES_ON = re.compile(r"[ `\"'”’).,;:?…]|\Z")


def is_mention(tag: re.Match[str]) -> bool:
    before = tag.string[max(0, tag.start() - 2) : tag.start()]
    return bool(_IN_A_SENTENCE.search(before) and _SENTENCE_GOES_ON.match(tag.string, tag.end()))


def settled(text: str) -> str:
    """Without an end that may yet become a tag."""
    tag = _UNFINISHED_TAG.search(text, max(0, len(text) - 31))
    return text[: tag.start()] if tag else text
