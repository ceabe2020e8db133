"""The folders of scratch sandboxes."""

import os

from sandbox.pool import Sandboxes, open_sandboxes
from sandbox.settings import SandboxSettings


async def test_a_start_sweeps_the_scratch_folders_that_nobody_holds(tmp_path):
    settings = SandboxSettings(sandbox="none")
    living = Sandboxes(settings, tmp_path)
    for thread_id in ("scratch-killed", "scratch-new", "7"):
        living.folders(thread_id).write("notes.txt", b"words")
    async with living.scratch() as held:
        for thread_id in (held, "scratch-killed", "7"):
            os.utime(living.folders(thread_id).root, (0, 0))
        await open_sandboxes(settings, home=tmp_path, cache=tmp_path, skills=tmp_path, report=print)
        assert {path.name for path in (tmp_path / "threads").iterdir()} == {held, "scratch-new", "7"}
    await living.close()
    assert not living.folders(held).root.exists()
