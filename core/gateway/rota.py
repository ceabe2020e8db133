"""Taking turns, so that what one person has piled up does not go before everyone else's."""

from collections.abc import Iterable


class Rota:
    """Whoever arrives, or has just had a turn, goes to the back."""

    def __init__(self) -> None:
        self._line: dict[str, None] = {}

    def places(self, waiting: Iterable[str]) -> dict[str, int]:
        """Of all who wait now, given oldest first. The others are forgotten."""
        present = dict.fromkeys(waiting)
        self._line = dict.fromkeys(who for who in self._line if who in present) | present
        return {who: place for place, who in enumerate(self._line)}

    def served(self, who: str) -> None:
        self._line[who] = self._line.pop(who, None)
