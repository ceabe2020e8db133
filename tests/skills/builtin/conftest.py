import shlex
from dataclasses import dataclass

import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal

from core.tools.tool import Workbench
from sandbox.folders import WORKSPACE, absolute
from tests.core.workbench import sandboxed_workbench


@dataclass
class Sandbox:
    """A real one, with the built-in skills. A relative path is in the workspace. Nothing here is awaited."""

    portal: BlockingPortal
    bench: Workbench

    def run(self, command):
        """The result has `exit_code` and `output`."""
        return self.portal.call(self.bench.sandboxes.run, self.bench.thread_id, f"cd {WORKSPACE} && {command}", 240)

    def output(self, command):
        """Of a command that must succeed."""
        result = self.run(command)
        assert result.exit_code == 0, result.describe()
        return result.output

    def python(self, code):
        return self.output(shlex.join(["python", "-c", code]))

    def write(self, path, content):
        self.bench.folders.write(absolute(path), content.encode() if isinstance(content, str) else content)

    def read(self, path):
        with self.bench.folders.open(absolute(path)) as file:
            return file.read()


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    # It has a loop of its own, which outlives each test's.
    opening = sandboxed_workbench(tmp_path_factory.mktemp("sandbox"))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(opening) as bench:
        yield Sandbox(portal, bench)
