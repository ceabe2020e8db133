_JOINERS = "\u200c\u200d"
"""Unseen, but part of Persian spelling and of some emoji."""


class SkillError(Exception):
    """A skill cannot be read, opened or installed. The message says why, and what to do."""


def printable(text: str) -> str:
    """Skills come from strangers, and what they hold is shown in terminals, logs and chats."""
    return "".join(each if each.isprintable() or each in _JOINERS else "\ufffd" for each in " ".join(text.split()))
