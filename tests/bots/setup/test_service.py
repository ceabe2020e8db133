"""The systemd unit. No test installs one for the machine: `systemctl` is a script that notes what it is told."""

import os
import shutil
import subprocess

import pytest

from bots.setup import service
from tests.needs import missing


@pytest.mark.parametrize("user", [0, 1000])
def test_the_service_is_installed_for_root_or_for_a_user(command, tmp_path, monkeypatch, user):
    (tools := tmp_path / "bin").mkdir()
    (tools / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/told\n')
    (tools / "systemctl").chmod(0o755)
    home = tmp_path / 'Our "data" 100%h $HOME'
    env = {"HARTLINE_HOME": str(home), "XDG_CONFIG_HOME": str(tmp_path), "PATH": str(tools), "HARTLINE_PORT": "8123"}
    flags = ("setup", "--yes", "--model", "starter", "--sandbox", "none", "--service")
    monkeypatch.setattr(service, "_is_root", lambda: not user)
    monkeypatch.setattr(service, "SYSTEM_UNITS", tmp_path / "system")
    monkeypatch.setattr(service, "BOOTED", tmp_path / "nowhere")
    assert "does not run systemd" in command(*flags, **env).error

    monkeypatch.setattr(service, "BOOTED", tmp_path)
    outcome = command(*flags, **env)

    assert outcome.status == 0, outcome.error
    scope, unit = "--user " * bool(user), tmp_path / ("systemd/user" if user else "system") / "hartline.service"
    told = [f"{scope}{each}" for each in ("daemon-reload", "enable hartline.service", "restart hartline.service")]
    assert (tmp_path / "told").read_text().splitlines() == told
    assert ("loginctl enable-linger" in outcome.out) == bool(user)
    assert "will not see HARTLINE_PORT" in outcome.out
    assert unit.read_text() == command("setup", "--show-service", **env).out
    assert f'Environment="HARTLINE_HOME={tmp_path}/Our \\"data\\" 100%%h $HOME"\n' in unit.read_text()

    if not (analyze := shutil.which("systemd-analyze")):
        missing("systemd-analyze, from the systemd package")
    line = [analyze, *scope.split(), "verify", "--recursive-errors=no", unit]
    verdict = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)})
    assert (verdict.returncode, verdict.stderr) == (0, "")
