"""The contract for what a command cannot reach, on every back end."""

import socket
from pathlib import Path

import pytest

from sandbox.folders import OUTPUTS, FolderError
from tests.sandbox.conftest import TOKEN

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture
def secret(shared):
    """A file in the data folder that anyone on the host may read."""
    path = shared.folders("main").root.parent.parent / "config.yaml"
    path.write_text(TOKEN)
    return path


async def test_the_gateway_s_environment_is_nowhere_to_be_found(shared):
    result = await shared.run("main", "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline")

    assert "MPLBACKEND=Agg" in result.output
    assert not result.omitted_bytes
    assert TOKEN not in result.output


async def test_the_data_folder_and_other_threads_are_not_there(shared, secret):
    shared.folders("other").write("theirs.txt", b"private")
    shared.folders("main").write("ours.txt", b"shared")
    paths = [secret, shared.folders("other").root, Path(__file__), "../../other", "/etc/machine-id", "/run/docker.sock"]
    skipped = "\\( -path /proc -o -path /sys -o -path /usr -o -name lib \\) -prune"
    search = f"find / {skipped} -o -name theirs.txt -print -o -name ours.txt -print"

    listed = await shared.run("main", f"ls -d {' '.join(map(str, paths))} 2>/dev/null")
    found = await shared.run("main", f"{search} 2>/dev/null")

    assert listed.output == ""
    assert found.output == "/mnt/user-data/workspace/ours.txt\n"


async def test_a_listener_on_the_host_s_loopback_cannot_be_reached(shared):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.create_connection(listener.getsockname()).close()

        result = await shared.run("main", f"echo hello >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}")

    assert "Connection refused" in result.output


async def test_there_is_no_route_to_anywhere(shared):
    assert (await shared.run("main", "tail -n +2 /proc/net/route")).output == ""


@pytest.mark.parametrize(
    ("trick", "path"),
    [
        ("ln -s {secret} report.txt", "report.txt"),
        ("ln -s ../../../config.yaml relative.txt", "relative.txt"),
        ("ln -s {secret.parent} charts", "charts/config.yaml"),
        ("mkdir -p a/b && mv a/b a/old && ln -s {secret.parent} a/b", "a/b/config.yaml"),
    ],
    ids=["file", "relative", "folder", "swapped"],
)
async def test_a_link_gives_the_host_s_file_neither_to_be_read_nor_written(shared, secret, trick, path):
    await shared.run("main", f"cd {OUTPUTS} && {trick.format(secret=secret)}")
    folders = shared.folders("main")
    assert (folders.root / "outputs" / path).read_text() == TOKEN

    with pytest.raises(FolderError, match="links are not followed"):
        folders.open(f"{OUTPUTS}/{path}")
    with pytest.raises(FolderError, match="links are not followed"):
        folders.write(f"{OUTPUTS}/{path}", b"overwritten")
    assert secret.read_text() == TOKEN


async def test_the_outputs_folder_itself_cannot_be_swapped(shared):
    result = await shared.run("main", f"mv {OUTPUTS} {OUTPUTS}.old")

    assert result.exit_code
    assert (shared.folders("main").root / "outputs").is_dir()


async def test_skills_are_readable_and_only_the_thread_s_folders_and_scratch_are_writable(shared):
    folders = "/ /etc /dev /usr/bin /opt/toolbox /mnt/skills /mnt/user-data /mnt/user-data/* /tmp"

    result = await shared.run("main", f"cat /mnt/skills/*; echo; for f in {folders}; do [ -w $f ] && echo $f; done")

    writable = [f"/mnt/user-data/{name}" for name in ("outputs", "uploads", "workspace")]
    assert result.output.splitlines() == ["a skill", *writable, "/tmp"]
    mounts = await shared.run("main", "grep ' /mnt/skills ' /proc/self/mountinfo")
    assert mounts.output.split()[5].startswith("ro,")


async def test_a_command_has_no_privileges_even_when_the_gateway_is_root(shared):
    result = await shared.run("main", "cat /proc/self/status")
    status = dict(line.split(":\t", 1) for line in result.output.splitlines())

    assert {int(status[name], 16) for name in ("CapPrm", "CapEff", "CapBnd", "CapAmb")} == {0}
    assert status["NoNewPrivs"] == "1"
    assert (await shared.run("main", "[ -O /dev/null ] || [ -w /proc/sys/kernel/core_pattern ]")).exit_code == 1
    await shared.run("main", "touch owned")
    assert (shared.folders("main").root / "workspace/owned").stat().st_uid != 0


async def test_a_command_cannot_stop_the_supervisor_or_write_to_its_connection(shared):
    command = "touch /tmp/same; for s in INT TERM STOP KILL; do kill -$s $PPID; done; echo junk >/proc/$PPID/fd/1"

    assert "Permission denied" in (await shared.run("main", command)).output
    assert (await shared.run("main", "ls /tmp/same")).exit_code == 0
