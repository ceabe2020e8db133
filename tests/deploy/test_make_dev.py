"""`make dev`, from the Makefile to a second start of the installed command."""

import os
import shutil
import signal
from pathlib import Path

from tests.deploy.compose import PACKAGES, ROOT
from tests.emulators.base import until
from tests.installed import COMMAND, Installation


async def test_a_change_of_the_code_stops_the_server_in_good_order_and_starts_it_again(tmp_path, model):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy", ignore=shutil.ignore_patterns("tls"))
    for name in PACKAGES:
        (tmp_path / name).mkdir()
    hartline = Installation(tmp_path, model.env | {"MAKEFLAGS": ""})
    already_installed = ["--old-file=install", f"BIN={os.path.relpath(Path(COMMAND).parent, tmp_path)}"]
    run = await hartline.start("-f", ROOT / "Makefile", *already_installed, "dev", program="make")
    try:
        await run.logs("Ready")
        (tmp_path / "core" / "new.py").touch()
        await until(lambda: run.log.count("Ready") == 2, timeout=120, what=lambda: run.log)
    finally:
        await run.end(signal.SIGTERM)
    assert run.log.count("Stopping") == 2
    await hartline.close()
