"""A server's place among others: alone on a SQLite file, or one of any number on PostgreSQL."""

import asyncio
import fcntl
import socket
import time
from collections.abc import AsyncIterator, Iterator, Set
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from bots.current import Setup
from bots.database import database_of
from bots.home import server_lock, worker_lock
from bots.problem import Problem
from bots.roles import Role
from bots.settings import Configuration
from bots.wiring import running
from core.gateway.gateway import Gateway
from core.workstation.placing import keep_placed
from storage.database import LEASE_SECONDS, Database
from storage.placements import Holder
from storage.records import StorageUnavailable
from storage.servers import Server

PROBE_SECONDS = 2
"""A lock is waited for this long, since a command takes it for a moment to see whether there is a server."""
ANNOUNCE_SECONDS = 2.0
ONE_EACH = "A SQLite file has one server. For several, set HARTLINE_DATABASE_URL to a PostgreSQL database."


@contextmanager
def admitted(config: Configuration, roles: Set[Role]) -> Iterator[None]:
    """Hold the locks by which commands know of a server, and which keep a second one off a SQLite file."""
    taken = f"Another Hartline server is using {config.home}. Stop it, or set another HARTLINE_HOME."
    with ExitStack() as held:
        if database := _sqlite_of(config):
            held.enter_context(_locked(server_lock(config), fcntl.LOCK_EX, f"{taken} {ONE_EACH}"))
            refusal = f"Another Hartline server is using {database.file}. {ONE_EACH}"
            held.enter_context(_locked(database.lock_file("serving"), fcntl.LOCK_EX, refusal))
        else:
            refusal = f"A restore, or a server of an earlier release, has {config.home} to itself. Wait, or stop it."
            held.enter_context(_locked(server_lock(config), fcntl.LOCK_SH, refusal))
        if Role.WORKER in roles:
            held.enter_context(_locked(worker_lock(config), fcntl.LOCK_SH, taken))
        yield


def _sqlite_of(config: Configuration) -> Database | None:
    # Opening the database says what is wrong with its URL.
    with suppress(StorageUnavailable):
        if (database := database_of(config)).file:
            return database
    return None


@contextmanager
def _locked(path: Path, how: int, refusal: str) -> Iterator[None]:
    """The lock is the one that filelock takes, which cannot share it."""
    deadline = time.monotonic() + PROBE_SECONDS
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("a+"))
            while not _is_taken(file.fileno(), how):
                if time.monotonic() > deadline:
                    raise Problem(refusal)
                time.sleep(0.05)
        except OSError as error:
            raise Problem(f"{path} cannot be locked: {error.strerror}.") from None
        yield


def _is_taken(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def among_replicas(setup: Setup, gateway: Gateway, roles: Set[Role]) -> AsyncIterator[None]:
    """Be listed in the database for the block. Raises Problem if the others have files that we do not."""
    if gateway.database.file:
        yield
        return
    # The second look passes over one that has left in the meantime.
    if await _strangers(gateway) & await _strangers(gateway):
        raise Problem(
            f"Another server on this database does not have the data folder {gateway.home}. Replicas must share one: "
            f"check HARTLINE_HOME and its volume. If that server has just died, wait {LEASE_SECONDS:.0f} seconds."
        )
    server = Server(gateway.database.owner, sorted(roles))
    await _announce(gateway.database, server)
    try:
        async with running(_keep_listed(gateway.database, server)):
            yield
    finally:
        with suppress(StorageUnavailable):
            async with gateway.database.write() as work:
                await work.servers.leave([server.id])


async def _strangers(gateway: Gateway) -> set[str]:
    async with gateway.database.read() as work:
        return {each.id for each in await work.servers.running() if not gateway.shares_files_with(each.id)}


async def _keep_listed(database: Database, server: Server) -> None:
    while True:
        await asyncio.sleep(ANNOUNCE_SECONDS)
        # The heartbeat reports an unavailable database.
        with suppress(StorageUnavailable):
            await _announce(database, server)


async def _announce(database: Database, server: Server) -> None:
    async with database.write(urgent=True) as work:
        await work.servers.announce(server, LEASE_SECONDS)
        await work.servers.evict_the_silent()


async def place_sandboxes(setup: Setup, gateway: Gateway, roles: Set[Role]) -> None:
    """Tell the other replicas which sandboxes this one has, until it is cancelled."""

    def holder() -> Holder:
        takes_runs = Role.WORKER in roles and not gateway.vitals.is_stopping
        return Holder(gateway.database.owner, _address(setup.config), gateway.vitals.port, takes_runs)

    await setup.has_sandboxes.wait()
    assert setup.sandboxes
    await keep_placed(gateway.database, setup.sandboxes, holder)


def _address(config: Configuration) -> str:
    host = config.settings.host
    return config.settings.address or (socket.gethostname() if host in ("0.0.0.0", "::") else host)
