import pytest

from tests.core.attachments.desk import Desk
from tests.core.workbench import sandboxed_workbench, workbench


@pytest.fixture
async def desk(request, tmp_path):
    async with sandboxed_workbench(tmp_path, getattr(request, "param", "bubblewrap")) as bench:
        yield Desk(bench)


@pytest.fixture
def bare_desk(tmp_path):
    """With no sandbox."""
    return Desk(workbench(tmp_path))
