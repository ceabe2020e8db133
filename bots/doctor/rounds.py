"""Every check, side by side, and the verdict."""

import asyncio
import json
from collections import Counter
from dataclasses import asdict

from bots import logs, settings
from bots.doctor import machine, models, replicas, risks, systems
from bots.doctor.chats import examine
from bots.doctor.limits import limited
from bots.doctor.records import Records, open_records
from bots.doctor.servers import check_server
from bots.doctor.showing import new_console, show, waiting
from bots.platforms import Platform
from bots.problem import Problem
from bots.settings import Configuration
from core.checkup import Finding
from core.policy import secrets
from core.wording import counted

NO_PLATFORM = Finding(
    "platforms", "warning", "No chat platform is on.", "Run `hartline setup` to connect Slack, Discord or Telegram."
)


def report(*, as_json: bool, strict: bool) -> int:
    console = new_console()
    try:
        config = settings.load()
    except Problem as problem:
        remedy = "Mend that and run this again. Nothing else can be checked until the settings load."
        findings = [Finding("settings", "failure", str(problem), remedy)]
    else:
        logs.configure("error", config.secrets)
        with waiting(new_console(quiet=as_json), "Checking"):
            findings = asyncio.run(check_all(config))
    count = Counter(finding.state for finding in findings)
    is_ok = not (count["failure"] or (strict and count["warning"]))
    if as_json:
        print(json.dumps({"ok": is_ok, "findings": secrets.scrubbed(list(map(asdict, findings)))}, indent=2))
    else:
        show(console, findings, named=True)
        found = [counted(count[state], state) for state in ("failure", "warning") if count[state]]
        console.print(f"\n{' and '.join(found) or 'All is well'}.", style="bold")
    return int(not is_ok)


async def check_all(config: Configuration) -> list[Finding]:
    async with open_records(config) as records:
        found = await asyncio.gather(
            models.check_all(config),
            *(_platform(config, platform, records) for platform in config.platforms),
            machine.check_sandbox(config),
            records.check(),
            limited("redis", replicas.check_redis(config)),
            limited("disk", asyncio.to_thread(machine.check_disk, config)),
            limited("port", asyncio.to_thread(machine.check_port, config)),
            *(check_server(name, server) for name, server in config.extensions.servers.items()),
            *(limited("databases", systems.check_database(*each)) for each in config.settings.databases.items()),
        )
        granted, servers = await records.granted(), await records.servers()
    return [
        *risks.check_settings(config, granted),
        *(finding for each in found for finding in each),
        *systems.check_declared(config.settings, list(config.allowed)),
        *replicas.check_roles(servers),
        *[NO_PLATFORM] * (not config.has_token),
        *risks.check_risks(config, granted),
    ]


async def _platform(config: Configuration, platform: Platform, records: Records) -> list[Finding]:
    return list((await examine(platform, config.platforms[platform], records)).findings)
