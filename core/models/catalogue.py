"""The models in use, each made once."""

import asyncio
import time
from dataclasses import dataclass

from core.models.discovery import discover
from core.models.model import Model
from core.models.settings import NamedModel

ASK_AGAIN_SECONDS = 10


@dataclass
class _Entry:
    settings: NamedModel
    model: Model
    asking: asyncio.Task[None] | None = None
    ask_at: float | None = 0
    """When its server may next be asked about it. None once the server has answered."""

    async def ask(self) -> None:
        served = await discover(self.settings)
        self.asking, self.ask_at = None, None if served else time.monotonic() + ASK_AGAIN_SECONDS
        if served:
            self.model.learn(served)


class Models:
    def __init__(self) -> None:
        self._made: dict[str, _Entry] = {}

    async def get(self, name: str, settings: NamedModel) -> Model:
        """The same object for as long as the settings are the same. It never raises: a call to the model will."""
        if name not in self._made or self._made[name].settings != settings:
            self._made[name] = _Entry(settings, Model(name, settings))
        entry = self._made[name]
        if entry.ask_at is not None and time.monotonic() >= entry.ask_at:
            entry.asking = entry.asking or asyncio.create_task(entry.ask())
            # One caller being stopped must not stop the others' question.
            await asyncio.shield(entry.asking)
        return entry.model
