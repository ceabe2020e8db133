"""Installs that cannot succeed. Every other test of the browser runs on one that did."""

import os

import pytest

from sandbox.parts import PartError, browser, browser_chromium
from tests.emulators.web import Site


async def test_an_install_that_fails_names_the_cause_and_leaves_nothing(open_pool, tmp_path, monkeypatch):
    sandboxes, folder = await open_pool("bubblewrap"), tmp_path / "browser"
    (folder / "partial-killed").mkdir(parents=True)
    monkeypatch.setattr(browser, "_PLAYWRIGHT", "playwright-of-another-lock")
    async with Site() as empty_index:
        monkeypatch.setenv("UV_DEFAULT_INDEX", empty_index.url)
        with pytest.raises(PartError, match=r"(?s)Playwright could not be installed.*UV_DEFAULT_INDEX.*not found"):
            await browser.install(folder, sandboxes, print)
    assert [each for each in folder.iterdir() if each.is_dir()] == []


async def test_without_root_the_command_is_printed(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with pytest.raises(
        PartError, match=r"\n    sudo apt-get update && sudo apt-get install .* chromium-headless-shell"
    ):
        await browser_chromium.from_debian(print)
