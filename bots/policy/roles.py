"""`hartline access`. A server on the same database acts on each change within a second."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.policy.office import at_the_database, carry_out, table, when
from core.policy.access import Standing, allow_setting, guests_setting
from core.policy.granting import Registrar
from storage.access import Grant
from storage.database import Database, Work
from storage.records import Json


@dataclass(frozen=True)
class Holder:
    subject: str
    role: Standing
    source: str | Grant
    """A setting's name, or a grant."""


def change(order: Callable[[Registrar], Awaitable[str]]) -> None:
    carry_out(lambda work, setup: order(Registrar(work, setup, OPERATOR)))


def show(*, as_json: bool) -> None:
    found = at_the_database(_read)
    if as_json:
        print(json.dumps(found, indent=2))
        return
    roles = [(each["subject"], each["role"], each["source"]) for each in found["roles"]]
    print(table([("WHO", "ROLE", "FROM"), *roles], "<<<") if roles else "Nobody has a role yet.")
    if codes := [(each["code"], each["person"], each["expires_at"], each["name"]) for each in found["pairings"]]:
        print(f"\n{table([('CODE', 'STRANGER', 'EXPIRES', 'NAME'), *codes], '<<<<')}")
        print("\nAnyone can choose any name. Accept a code that the person has given you: hartline access accept CODE")


async def holders(work: Work, setup: Setup) -> list[Holder]:
    """Everyone whom the settings or a grant name."""
    access, config = await setup.access_in(work), setup.config
    # In rising order of precedence.
    sources: dict[str, str | Grant] = {
        f"{platform}:{name}": variable(platform)
        for variable, lists in ((allow_setting, config.allowed), (guests_setting, config.guests))
        for platform, names in lists.items()
        for name in names
    }
    sources |= {each.subject: each for each in await work.grants.everything()}
    sources |= dict.fromkeys(config.admins, "HARTLINE_ADMINS")
    return [Holder(subject, access.standing((subject,)), sources[subject]) for subject in sorted(sources)]


async def _read(database: Database, setup: Setup) -> Json:
    async with database.read() as work:
        found, pairings = await holders(work, setup), await work.pairings.live()

    def said(source: str | Grant) -> str:
        return source if isinstance(source, str) else f"{source.granted_by}, {when(source.granted_at, setup)}"

    return {
        "roles": [{"subject": each.subject, "role": each.role, "source": said(each.source)} for each in found],
        "pairings": [
            {"code": each.code, "person": each.principal, "name": each.name, "expires_at": when(each.expires_at, setup)}
            for each in pairings
        ],
    }
