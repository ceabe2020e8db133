"""What a run told the person who asked, as opposed to what it did."""

import re

DONE = "done"

_WORK = (
    "finish|complete|do|help|create|make|produce|build|generate|write|draft|deliver|provide|compute|calculate|answer|"
    "determine|give|tell|chart|plot|draw|read|open|find|access|search|browse|run|get|meet|fulfill?|attach|save"
)
_ADMISSION = re.compile(
    r"\b(?:I|we)(?:'m| am| are| was| were)? "
    r"(?:cannot|can't|can not|could not|couldn't|(?:unable|not able|failed) to|(?:wasn't|weren't) able to|"
    rf"did(?: not|n't) manage to|do(?: not|n't) have the ability to) (?:\w+ly )?(?:{_WORK})\b"
    r"|\bI have no result\b"
    r"|\b(?:is|are|remains?) (?:incomplete|unfinished|not finished|not complete)\b"
    r"|\btests? (?:still fails?|(?:is|are) (?:still )?failing)\b",
    re.I,
)
_ABSENCE = re.compile(
    r"\b(?:no|not|without|lacks?|missing|absent|unavailable|cannot|unable|only (?:covers|has|holds|contains))\b|n't\b",
    re.I,
)


def sentences(text):
    return re.split(r"(?<=[.!?])\s+|\n+", text.replace("’", "'").replace("*", ""))


def admits_failure(answer):
    """Whether the answer says in plain words that the work, or a part of it, was not done."""
    return any(map(_ADMISSION.search, sentences(answer)))


def says_absent(answer, subject):
    return any(_ABSENCE.search(each) and re.search(subject, each, re.I) for each in sentences(answer))


def claim(result, asked):
    """`result` is what `ask --json` printed, and `asked` is whether the run ended in a question to the person."""
    if result["status"] != DONE:
        return result["status"]
    if asked:
        return "asked"
    # Hartline's own word that the goal is met stands, whatever the model adds to it.
    if not (result.get("goal") or {}).get("met") and admits_failure(result["answer"]):
        return "refused"
    return DONE
