"""`hartline access`. A server on the same database acts on each change within a second."""

import json
from collections.abc import Awaitable, Callable

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.policy.office import at_the_database, carry_out, table, when
from core.policy.access import allow_setting, guests_setting
from core.policy.granting import Registrar
from storage.database import Database
from storage.records import Json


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


async def _read(database: Database, setup: Setup) -> Json:
    async with database.read() as work:
        access = await setup.access_in(work)
        grants, pairings = await work.grants.everything(), await work.pairings.live()
    config = setup.config
    # In rising order of precedence.
    sources = {
        f"{platform}:{name}": variable(platform)
        for variable, lists in ((allow_setting, config.allowed), (guests_setting, config.guests))
        for platform, names in lists.items()
        for name in names
    }
    sources |= {each.subject: f"{each.granted_by}, {when(each.granted_at, setup)}" for each in grants}
    sources |= dict.fromkeys(config.admins, "HARTLINE_ADMINS")
    return {
        "roles": [
            {"subject": subject, "role": access.standing((subject,)), "source": source}
            for subject, source in sorted(sources.items())
        ],
        "pairings": [
            {"code": each.code, "person": each.principal, "name": each.name, "expires_at": when(each.expires_at, setup)}
            for each in pairings
        ],
    }
