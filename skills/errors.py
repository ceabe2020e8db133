class SkillError(Exception):
    """A skill cannot be read, opened or installed. The message says why, and what to do."""


def printable(text: str) -> str:
    """Skills come from strangers, and what they hold is shown in terminals, logs and chats."""
    return "".join(character if character.isprintable() else "\ufffd" for character in " ".join(text.split()))
