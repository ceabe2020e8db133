"""The contract for host folders in a sandbox, on every back end."""

import pytest

from sandbox.backend import Bind
from sandbox.grant import Grant

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "shared folder").mkdir()
    folder.chmod(0o777)
    (folder / "prices.txt").write_text("12")
    return folder


async def test_a_mount_is_read_only_unless_it_is_writable_and_other_threads_lack_it(shared, folder):
    grant = Grant((Bind("/mnt/prices", folder, writable=False), Bind("/mnt/drop", folder)))

    result = await shared.run("main", "cat /mnt/prices/*; touch /mnt/prices/no /mnt/drop/yes", grant=grant)

    assert result.output == "12touch: cannot touch '/mnt/prices/no': Read-only file system\n"
    assert sorted(path.name for path in folder.iterdir()) == ["prices.txt", "yes"]
    assert (await shared.run("other", "ls /mnt")).output == "packages\nskills\nuser-data\n"


async def test_a_mount_that_is_withdrawn_is_gone_at_the_next_command(shared, folder):
    await shared.run("main", "echo kept >own", grant=Grant((Bind("/mnt/prices", folder, writable=False),)))
    assert (await shared.run("main", "cat /mnt/prices/prices.txt")).output == "12"

    assert (await shared.run("main", "cat own; ls /mnt", grant=Grant())).output == "kept\npackages\nskills\nuser-data\n"
