import pytest

from core.tools.tool import Workbench
from sandbox.pool import Sandboxes
from sandbox.settings import SandboxSettings
from storage.blobs import Blobs
from tests.core.attachments.desk import Desk
from tests.sandbox.conftest import open_pool  # noqa: F401


@pytest.fixture
async def desk(request, open_pool, tmp_path):  # noqa: F811
    sandboxes = await open_pool(getattr(request, "param", "bubblewrap"))
    return Desk(Workbench("1", sandboxes, Blobs(tmp_path / "blobs"), 2**20))


@pytest.fixture
def bare_desk(tmp_path):
    """With no sandbox."""
    return Desk(Workbench("1", Sandboxes(SandboxSettings(), tmp_path), Blobs(tmp_path / "blobs"), 2**20))
