"""Taking out the reasoning that a model writes into its text, where its server has not done so."""

import re
from dataclasses import dataclass

from core.models.markup import CODE, is_mention

_NAMES = ("think", "thinking", "reasoning", "thought", "seed:think", "mm:think")
_PAIRS = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>": "<channel|>",
}
_OPENS, _CLOSES = ("|".join(map(re.escape, tags)) for tags in (_PAIRS, _PAIRS.values()))
_AROUND_THE_ANSWER = r"<\|(?:start|end)_response\|>|<\|(?:begin|end)_of_solution\|>"
_ARGUMENTS = r'<(?P<call>tool_call|function)[>=](?:(?!<(?P=call)).)*?</(?P=call)>|": ?"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    r'(?=[`~<\[◁"])'  # Only for speed.
    rf"(?:{CODE}|{_ARGUMENTS}|(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|(?P<wraps>{_AROUND_THE_ANSWER}))",
    re.I | re.S,
)
_CLOSING = re.compile(_CLOSES, re.I)
_OPENING = re.compile(_OPENS, re.I)

# The harmony format of gpt-oss, and what is left of it by a server that drops special tokens.
_HARMONY = re.compile(r"\s*<\|(?:start|channel)\|>")
_HARMONY_END = re.compile(r"<\|(?:end|return|call)\|>|(?=<\|start\|>)")
_HARMONY_FINAL = re.compile(r"(?<!`)<\|start\|>assistant<\|channel\|>final<\|message\|>")
_BARE_HARMONY = re.compile(r"\s*analysis(?=[A-Z])")
_BARE_CHANNEL = re.compile(r"assistant(final|analysis|commentary(?: to=[\w.-]+ ?(?:json)?)?)")


@dataclass(frozen=True)
class Answer:
    text: str
    marked: bool = False
    """The text showed where its reasoning was."""
    unopened: bool = False
    """It began inside reasoning, which the server's template must have opened."""


def without_reasoning(text: str, *, ended: bool) -> Answer:
    if not ended and "analysis".startswith(text.lstrip()):
        return Answer("")
    if _BARE_HARMONY.match(text):
        rest = _BARE_CHANNEL.sub(r"<|end|><|channel|>\1<|message|>", text)
        return Answer(_final_channel(rest), marked=True)
    if _HARMONY.match(text):
        return Answer(_final_channel(text), marked=True)
    answer = _untagged(text, ended=ended)
    if (final := _HARMONY_FINAL.search(answer.text)) and not _inside_code(answer.text, final.start()):
        return Answer(_final_channel(answer.text[final.start() :]), marked=True, unopened=True)
    return answer


def _inside_code(text: str, at: int) -> bool:
    return any(code.start() <= at < code.end() for code in re.finditer(CODE, text, re.S))


def _final_channel(text: str) -> str:
    kept = []
    for message in _HARMONY_END.split(text):
        header, _, body = message.partition("<|message|>")
        if "<|channel|>" not in header or not body:
            continue
        if tool := re.search(r"to=(?:functions\.)?([\w.-]+)", header):
            kept.append(f"<function={tool[1]}>{body}</function>")
        elif "<|channel|>final" in header:
            kept.append(body)
    return "\n".join(kept)


def _untagged(text: str, *, ended: bool) -> Answer:
    kept: list[str] = []
    mentioned: set[str] = set()
    start = at = 0
    marked = unopened = False
    while token := _TOKEN.search(text, at):
        at, tag = token.end(), token[0].lower()
        if token["opens"] and (is_mention(token) or _is_indented(token)):
            mentioned.add(_PAIRS[tag])
        elif token["opens"]:
            kept.append(text[start : token.start()])
            end = re.compile(re.escape(_PAIRS[tag]) + "(?!`)", re.I).search(text, at)
            start = at = end.end() if end else len(text)
            marked = True
        elif token["wraps"]:
            kept.append(text[start : token.start()])
            start = at
        elif token["closes"] and tag not in mentioned and not is_mention(token):
            kept, start, unopened, marked = [], at, unopened or not marked, True
        elif ended and not marked and token["fence"] and not token["closed"]:
            # Reasoning may leave a block of code open.
            end = _CLOSING.search(text, token.start())
            at = end.start() if end and not _OPENING.search(token[0]) else at
    answer = "".join([*kept, text[start:]])
    return Answer(answer.lstrip() if marked else answer, marked, unopened)


def _is_indented(tag: re.Match[str]) -> bool:
    """As an element of some XML that was asked for would be."""
    earlier, _, line = tag.string[: tag.start()].rpartition("\n")
    return len(line) > 1 and line.isspace() and bool(earlier.strip())
