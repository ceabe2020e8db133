"""A quiz: a slide for each question, and then the answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from string import ascii_uppercase

from skills.kit.documents.tree import Span
from skills.kit.slides import DeckError
from skills.kit.slides.content import Block, Paragraph, Slide

ANSWER = re.compile(r"[-*_\s]*(?:correct answer|answer|correct)[*_]*\s*[:=][*_]*\s*(.+)", re.IGNORECASE)
_WHY = re.compile(r"[-*_\s]*(?:why|explanation|because|reason)[*_]*\s*:[*_]*\s*(.+)", re.IGNORECASE)
_QUESTION = re.compile(r"(?:Q(?:uestion)? ?\d*\s*[:.)]|\d+[.)] )\s*(.+)", re.IGNORECASE)
_OPTION = re.compile(r"(?:[-*] +)?\(?[A-Ha-h][).:] +(.+)|[-*] +(.+)")


@dataclass
class _Question:
    text: str
    options: list[str] = field(default_factory=list)
    answer: str = ""
    why: str = ""


def quiz(source: str, title: str, inline: Callable[[str], tuple[Span, ...]]) -> list[Slide]:
    questions = _questions(source)
    slides, answers = [], list[Block]()
    for number, each in enumerate(questions, 1):
        options = [Paragraph(inline(text), "letter", 0, at) for at, text in enumerate(each.options, 1)]
        slides.append(Slide(f"{title}: question {number}", [Paragraph(inline(each.text), "heading"), *options]))
        answer, why = _settled(each, number)
        answers += [Paragraph(inline(each.text), "number", 0, number), Paragraph(inline(answer), "heading", 1)]
        answers += [Paragraph(inline(why), "plain", 1)] * bool(why)
    return [*slides, Slide(f"{title}: answers", answers)]


def _questions(source: str) -> list[_Question]:
    questions: list[_Question] = []
    lines = [re.sub(r"^\*\*(.*)\*\*$", r"\1", line.strip()) for line in source.splitlines() if line.strip()]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        last = questions[-1] if questions else None
        if last and (why := _WHY.fullmatch(line)):
            last.why = why[1]
        elif last and (answer := ANSWER.fullmatch(line)):
            last.answer = answer[1]
        elif last and line.startswith("A:") and not following.startswith("B:"):
            last.answer = line[2:].strip()
        elif asked := _QUESTION.fullmatch(line):
            questions.append(_Question(asked[1]))
        elif last and not last.answer and (option := _OPTION.fullmatch(line)):
            last.options.append(option[1] or option[2])
        elif last and not last.answer and not last.options:
            last.text += f" {line}"
        elif last and last.answer and not line.endswith(("?", "？")):
            last.why = f"{last.why} {line}".strip()
        else:
            questions.append(_Question(line))
    if not questions:
        raise DeckError("the quiz has no questions. Write `Q: ...`, any options as `A) ...`, then `Answer: ...`")
    return questions


def _settled(question: _Question, number: int) -> tuple[str, str]:
    """The answer in full, and why."""
    if not question.answer:
        raise DeckError(f"question {number} of the quiz has no `Answer:` line after it")
    if not question.options:
        return question.answer, question.why
    if not 2 <= len(question.options) <= 8:
        raise DeckError(f"question {number} of the quiz needs 2 to 8 options, each on a line of its own")
    options = dict(zip(ascii_uppercase, question.options, strict=False))
    written = question.answer.strip("*. ").casefold()
    letter, rest = next((key for key, text in options.items() if text.strip("*. ").casefold() == written), ""), ""
    if not letter and (named := re.fullmatch(r"\(?([A-Za-z])(?:[).:,]| [-–—]|$)\s*(.*)", question.answer.strip("*"))):
        letter = named[1].upper()
        rest = named[2].removeprefix(options.get(letter, "")).lstrip(" .,:–—")
    if letter not in options:
        raise DeckError(f"the answer to question {number} must be one of {', '.join(options)}, not {question.answer!r}")
    return f"{letter}) {options[letter]}", f"{rest} {question.why}".strip()
