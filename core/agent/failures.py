"""How a run fails."""


class RunFailed(Exception):
    """The run cannot go on. The message is plain text for the people in the thread."""

    is_lasting = False
    """Every later run will fail alike, until the operator acts."""

    def __init__(self, reason: str, invitation: str = "") -> None:
        """The invitation is for a thread in which people can answer."""
        super().__init__(f"{reason} {invitation}" if invitation else reason)
        self.reason = reason
