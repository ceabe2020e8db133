"""The operator's way in to the console."""

from adapters.terminal.adapter import OPERATOR
from bots.current import Setup
from bots.problem import Problem
from core.policy import signing_in
from core.wording import duration
from core.workstation.links import Unavailable
from storage.database import Database
from storage.sign_ins import SignIn

THE_OPERATOR = SignIn(OPERATOR, "the operator")


async def invitation(setup: Setup, database: Database) -> str:
    try:
        base = setup.console_base()
    except Unavailable as error:
        raise Problem(str(error)) from None
    async with database.write() as work:
        link = await signing_in.link(work, base, THE_OPERATOR)
    return f"This link signs you in to the console, once, within {duration(signing_in.LINK_SECONDS)}: {link}"
