"""How embedding fails."""


class NoEmbeddings(Exception):
    """Do without. The message says why, as a sentence for the people in the thread."""

    def __init__(self, message: str, *, is_lasting: bool = True) -> None:
        super().__init__(message)
        self.is_lasting = is_lasting
        """The next caller would meet it too."""


class Resized(NoEmbeddings):
    def __init__(self, stored: int, given: int) -> None:
        super().__init__(
            f"The embedding model now gives {given} numbers for a text, where it gave {stored} under the same name."
            " Whoever runs Hartline should rebuild the knowledge bank's vectors."
        )
