"""A data folder and a current folder, whose settings a test writes and edits."""

import json
import os

import pytest

from bots.live import Live
from bots.saves import SETTLE_SECONDS
from bots.settings import load


class Files:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "data"
        self.home.mkdir()
        self.dotenv, self.home_dotenv = folder / ".env", self.home / ".env"
        self.config, self.extensions = self.home / "config.yaml", self.home / "extensions_config.json"
        self._now = 0.0

    def clock(self):
        return self._now

    def save(self, **contents):
        for name, content in contents.items():
            text = json.dumps(content, indent=2) if isinstance(content, dict) else content
            getattr(self, name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def load(self, environment=(), **contents):
        self.save(**contents)
        return load({"HARTLINE_HOME": str(self.home), **dict(environment)}, self.folder)

    def follow(self, environment=(), **contents):
        """Its clock stands still, so every save is a fresh one until `rest`."""
        self.live = Live(self.load(environment, **contents), clock=self.clock)
        return self.rest()

    def rest(self):
        self.live.current()
        self._now += 2 * SETTLE_SECONDS
        return self.live.current()

    def edit(self, **contents):
        self.save(**contents)
        return self.rest()


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    return Files(tmp_path)
