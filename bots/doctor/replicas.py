"""Redis, and whether the running servers have every role between them."""

from collections.abc import Sequence

from bots.roles import Role
from bots.settings import Configuration
from core.checkup import Finding
from core.wording import counted
from storage import relay
from storage.servers import Server


async def check_redis(config: Configuration) -> list[Finding]:
    if not (url := config.settings.redis_url):
        return []
    try:
        return [Finding("redis", "ok", f"Redis {await relay.version_at(url.get_secret_value())} answers.")]
    except relay.RelayUnavailable as error:
        detail = f"Redis cannot be used, so replicas hear each other more slowly: {str(error).rstrip('.')}."
        remedy = "Check HARTLINE_REDIS_URL, and that its server is up, is Redis 7 or later, and allows scripts."
        return [Finding("redis", "warning", detail, remedy)]


def check_roles(servers: Sequence[Server]) -> list[Finding]:
    if not servers:
        return []
    have = {role: sum(role in server.roles for server in servers) for role in Role}
    detail = f"{counted(len(servers), 'server')}: {', '.join(f'{count} {role}' for role, count in have.items())}."
    if lacking := " ".join(role for role, count in have.items() if not count):
        return [
            Finding("replicas", "failure", detail, f"Start `hartline serve {lacking}`. Until then, its work waits.")
        ]
    return [Finding("replicas", "ok", detail)]
