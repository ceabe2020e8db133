"""The settings as setup sees them: a value that it has saved holds, even if the environment has another."""

import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from bots import logs, settings
from bots.problem import Problem
from bots.rewriting import Draft, rewriting
from bots.settings import Configuration
from bots.sources import Sources, listed
from core.policy.secrets import scrubbed


class Files:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._original, self._environment = dict(environment), dict(environment)
        self.sources = self._read(self._environment)
        self.dotenv = self.sources.home / ".env"

    @property
    def config(self) -> Configuration:
        return self.with_values({})

    def get(self, name: str) -> str:
        return self.sources.get(name)

    def written(self, name: str) -> str:
        """Its value in the files alone."""
        return self._read({"HARTLINE_HOME": str(self.sources.home)}).get(name)

    def is_in_environment(self, name: str) -> bool:
        return bool(self._environment.get(name))

    def with_values(self, values: Mapping[str, str]) -> Configuration:
        """As they would be. Raises Problem."""
        with self.naming(values):
            config = settings.load({**self._environment, **values})
        logs.hide(config.secrets)
        return config

    @contextmanager
    def naming(self, typed: Collection[str]) -> Iterator[None]:
        """A value is tried as if it were in the environment, but is not to be looked for there."""
        try:
            yield
        except Problem as problem:
            words = str(problem)
            for name in (name for name in typed if name not in self._environment):
                words = words.replace(f"{name}, in the environment,", name)
            raise Problem(words) from None

    def save(self, values: Mapping[str, str]) -> None:
        """Each goes where it already stands, so that it wins there. An empty one is taken out. Raises Problem."""
        environment = self._without(values)
        with rewriting(self._read(environment)) as draft:
            for name, value in values.items():
                if value != draft.sources.get(name):
                    self._put(draft, name, value)
        self._environment, self.sources = environment, self._read(environment)

    def changed(self, change: Callable[[Draft], None], ignored: Collection[str]) -> Configuration:
        """As they would be, without those variables of the environment. Raises Problem."""
        change(draft := Draft(self._read(self._without(ignored))))
        return settings.assemble(draft.sources.edited(draft.texts()))

    def change(self, change: Callable[[Draft], None], moved: Mapping[str, str] = {}) -> None:
        """`moved` has the variables whose values it saves in another form. Raises Problem."""
        environment = self._without(moved)
        with rewriting(self._read(environment)) as draft:
            change(draft)
        self._original = {name: value for name, value in self._original.items() if value.strip() != moved.get(name)}
        self._environment, self.sources = environment, self._read(environment)

    def _without(self, names: Collection[str]) -> dict[str, str]:
        return {name: value for name, value in self._environment.items() if name not in names}

    def _put(self, draft: Draft, name: str, value: str) -> None:
        texts = {path: text for path, text in draft.sources.texts.items() if path.name == ".env"}
        dotenvs = [
            path for path, text in texts.items() if name in dotenv_values(stream=StringIO(text), interpolate=False)
        ]
        prefix, _, key = name.lower().partition("_")
        section = draft.config if prefix == "hartline" else draft.config.get(prefix) or {}
        if not value:
            section.pop(key, None)
            for path in dotenvs:
                draft.set_variable(name, None, path)
            return
        if key in section and not dotenvs:
            section[key], path = listed(value) if isinstance(section[key], list) else value, draft.sources.config.path
        else:
            draft.set_variable(name, value, path := next(iter(dotenvs), self.dotenv))
        # One that is shared with a group alone was made so on purpose.
        with suppress(OSError):
            if scrubbed(value) != value and path.stat().st_mode & stat.S_IROTH:
                path.chmod(0o600)

    def overridden(self) -> list[str]:
        return [
            f"{name} is also set in the environment, which comes first. For the saved value to hold: unset {name}"
            for name, value in self._original.items()
            if name not in self._environment and value.strip() not in ("", self.get(name))
        ]

    def only_in_environment(self) -> list[str]:
        """The settings, keys and proxies that a service would lack."""
        known = set(settings.variables()) - {"HARTLINE_HOME"}
        return [
            name
            for name, value in self._environment.items()
            if (name in known or name.upper().endswith(("_API_KEY", "_PROXY"))) and value.strip() != self.written(name)
        ]

    def _read(self, environment: Mapping[str, str]) -> Sources:
        return Sources(environment, Path(), settings.variables())
