"""The models in use, each made once."""

from core.models.model import Model
from core.models.settings import NamedModel


class Models:
    def __init__(self) -> None:
        self._made: dict[str, tuple[NamedModel, Model]] = {}

    async def get(self, name: str, settings: NamedModel) -> Model:
        """The same object for as long as the settings are the same. It never raises: a call to the model will."""
        if name not in self._made or self._made[name][0] != settings:
            self._made[name] = settings, Model(name, settings)
        return self._made[name][1]
