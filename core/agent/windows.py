"""How much each model can be given, with what its server's replies have taught us about that."""

from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

from core.models import tokens
from core.models.catalogue import Models
from core.models.model import Model

REPLY_TOKENS = 8192
"""Room kept for the reply, or a quarter of the window if that is less."""
MARGIN = 1.05
MOST_RESULT_TOKENS = 8000
SMALLEST_ROOM = 400


@dataclass
class Window:
    size: int
    ratio: float = 1.0
    """The server's count of tokens for each one of ours."""
    refused: dict[str, frozenset[str]] = field(default_factory=dict)
    """By thread, the calls whose images the server would not take. A restart only costs another failed call."""

    @property
    def for_input(self) -> int:
        return self.size - min(self.size // 4, REPLY_TOKENS)

    def room(self, prompt: str) -> int:
        """For the messages, in our own tokens."""
        return int(self.for_input / self.ratio / MARGIN) - _fixed(prompt)

    def steady_room(self, prompt: str) -> int:
        """The same at every step, and found without loading the tokenizer where the window is large."""
        fixed = len(prompt) // 3 if len(prompt) < self.for_input // 2 else _fixed(prompt)
        return max(SMALLEST_ROOM, int(self.for_input / MARGIN) - fixed)

    def result_tokens(self, prompt: str) -> int:
        return min(self.steady_room(prompt) // 4, MOST_RESULT_TOKENS)

    def calibrate(self, prompt: str, messages: int, reported: int) -> None:
        # Some servers leave out what they had cached, so a lower count than ours is not believed.
        self.ratio = min(2.0, max(1.0, reported / (_fixed(prompt) + messages)))

    def learn(self, prompt: str, messages: int, stated: int | None) -> None:
        """The server has refused messages of that many tokens, and may have `stated` its size."""
        self.size = min(self.size, stated or self.size)
        if self.room(prompt) >= messages:
            # So the size is unknown, or does not explain it. Assume one that leaves room for half as much.
            for_input = int((_fixed(prompt) + messages // 2) * self.ratio * MARGIN)
            self.size = for_input + min(for_input // 3, REPLY_TOKENS)


class Windows:
    def __init__(self) -> None:
        self.models = Models()
        self._known: WeakKeyDictionary[Model, Window] = WeakKeyDictionary()

    def of(self, model: Model) -> Window:
        return self._known.setdefault(model, Window(model.window))


@lru_cache(maxsize=64)
def _fixed(prompt: str) -> int:
    return tokens.count(prompt)
