"""Secrets that come as files, and folders whose paths are not the host's."""

from pathlib import Path

import pytest

from bots import settings
from bots.problem import Problem
from sandbox.backend import BackendError, Bind
from sandbox.siblings import OwnContainer


def test_a_setting_can_come_from_a_file_and_is_still_a_secret(tmp_path):
    (file := tmp_path / "url").write_text("postgresql://me:hush-hush-0123@db/name\n")
    env = {"HARTLINE_HOME": str(tmp_path), "HARTLINE_DATABASE_URL_FILE": str(file)}

    config = settings.load(env, tmp_path)
    assert config.settings.database_url.get_secret_value() == "postgresql://me:hush-hush-0123@db/name"
    assert "hush-hush-0123" in config.secrets

    file.unlink()
    with pytest.raises(Problem, match=f"HARTLINE_DATABASE_URL_FILE names {file}, which is missing or empty"):
        settings.load(env, tmp_path)
    own = settings.load(env | {"HARTLINE_DATABASE_URL": "postgresql://own/name"}, tmp_path)
    assert own.settings.database_url.get_secret_value() == "postgresql://own/name"


def test_a_folder_is_found_on_the_host_by_the_nearest_mount_above_it(tmp_path):
    own = OwnContainer(
        "id",
        {
            tmp_path / "data": {"Source": "/volumes/data", "RW": True},
            tmp_path / "data/shared": {"Source": "/srv/shared", "RW": False},
            tmp_path / "data/memory": {"Source": "", "RW": True},
        },
    )
    (tmp_path / "link").symlink_to("data/shared")

    assert own.on_host(Bind("/a", tmp_path / "data/threads/1")) == Bind("/a", Path("/volumes/data/threads/1"))
    assert own.on_host(Bind("/a", tmp_path / "link/x")) == Bind("/a", Path("/srv/shared/x"), writable=False)
    for name in ("database", "data/memory/x"):
        with pytest.raises(BackendError, match=f"{name} is only in Hartline's own container"):
            own.on_host(Bind("/a", tmp_path / name))
