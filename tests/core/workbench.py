"""What tools work with, outside a run."""

from contextlib import asynccontextmanager

from sqlalchemy import text

from core.settings import AgentSettings
from core.sources.ledger import Ledger
from core.tools.tool import Workbench
from sandbox.pool import Sandboxes, open_sandboxes
from sandbox.settings import SandboxSettings
from skills.library import Library
from storage.blobs import Blobs
from storage.database import open_database
from tests.sandbox.backends import CACHE, backend_settings
from tests.sql import connection

THREAD = "1"


def workbench(folder, sandboxes=None, library=None, **settings):
    """Its ledger is in a SQLite database in the folder, which is made at first need."""
    sandboxes = sandboxes or Sandboxes(SandboxSettings(), folder)

    @asynccontextmanager
    async def transaction():
        async with open_database(None, folder) as database:
            async with connection("", folder) as sql:
                await sql.execute(text(f"INSERT OR IGNORE INTO threads (id, created_at) VALUES ('{THREAD}', 0)"))
            async with database.write() as work:
                yield work

    ledger = Ledger(transaction, THREAD, sandboxes.folders(THREAD))
    return Workbench(THREAD, sandboxes, Blobs(folder / "blobs"), 2**24, ledger, AgentSettings(**settings), library)


@asynccontextmanager
async def sandboxed_workbench(folder, backend="bubblewrap", sandbox=None, **settings):
    """With a real sandbox, which has the built-in skills."""
    library = Library(folder)
    assert not library.refresh(()).problems
    options = {"home": folder, "cache": CACHE, "skills": library.mount, "report": print}
    sandboxes = await open_sandboxes(backend_settings(backend, **sandbox or {}), **options)
    assert sandboxes.backend == backend, sandboxes.advice
    try:
        yield workbench(folder, sandboxes, library, **settings)
    finally:
        await sandboxes.close()
