import pytest

from tests.core.attachments.desk import Desk
from tests.core.workbench import workbench
from tests.sandbox.conftest import open_pool  # noqa: F401


@pytest.fixture
async def desk(request, open_pool, tmp_path):  # noqa: F811
    sandboxes = await open_pool(getattr(request, "param", "bubblewrap"))
    return Desk(workbench(tmp_path, sandboxes))


@pytest.fixture
def bare_desk(tmp_path):
    """With no sandbox."""
    return Desk(workbench(tmp_path))
