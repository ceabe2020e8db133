"""Having a platform's guide examine its bot."""

import asyncio
from collections.abc import Sequence
from functools import partial

from pydantic import BaseModel

from bots.doctor.limits import limited
from bots.doctor.records import Records
from bots.platforms import Platform
from core.checkup import Bot, Checkup, Finding


async def examine(platform: Platform, settings: BaseModel, records: Records) -> Checkup:
    guide = await asyncio.to_thread(lambda: platform.guide)
    bot: Bot | None = None

    async def ask() -> Sequence[Finding]:
        nonlocal bot
        checkup = await guide.examine(settings, partial(records.note, platform.name) if records.is_served else None)
        bot = checkup.bot
        return checkup.findings

    remedy = f"Check this machine's network and proxy, and {platform.name.upper()}_API_URL if you set it."
    findings = await limited(f"{platform.name}.{guide.TOKENS[0].field}", ask(), remedy=remedy)
    return Checkup(findings, bot)
