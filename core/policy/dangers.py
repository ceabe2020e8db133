"""Settings that are each fine alone, and together hand the team's systems or money to anyone at all."""

from collections.abc import Collection, Iterator

from core.mcp.names import prefixes
from core.policy import rules
from core.policy.access import EVERYONE, Access, allow_setting, guests_setting, is_admitted
from core.policy.settings import Risk, Role, within
from core.settings import AgentSettings
from core.systems.settings import SystemSettings


def dangers(settings: AgentSettings, access: Access, public: Collection[str], servers: Collection[str]) -> list[str]:
    """A sentence on each that the operator has not accepted. On a `public` platform, anyone can find the bot."""
    found = []
    for platform in public:
        if is_admitted(role := access.standing((f"{platform}:{EVERYONE}",))):
            variable = guests_setting(platform) if role == "guest" else allow_setting(platform)
            found += [
                f"{variable}={EVERYONE} admits anyone on {platform.title()}, {danger} "
                f"To run so all the same, add {risk} to HARTLINE_ACCEPT_RISKS."
                for risk, danger in _of_role(settings, role, platform, servers)
                if risk not in settings.accept_risks
            ]
    return found


def _of_role(
    settings: AgentSettings, role: Role, platform: str, servers: Collection[str]
) -> Iterator[tuple[Risk, str]]:
    def has(tool: str) -> bool:
        return rules.ruling(settings, role, f"{platform}:", tool).verdict != "deny"

    remedy = f"List who may use the bot, or take that out of roles.{role}.tools."
    # A server's tools are known only once it runs, so the names in the settings stand for them.
    patterns = [*settings.rights(role).tools, *(tool for rule in settings.approvals.values() for tool in rule.tools)]
    named = list(filter(has, patterns))
    if reached := [
        server
        for server, start in prefixes(servers).items()
        if has(start) or any(pattern.startswith(start) for pattern in named)
    ]:
        yield "open_tools", f"and they could use the MCP server {reached[0]}. {remedy}"
    if settings.web and settings.web_allow and has("web_fetch"):
        yield "open_network", f"and with web_fetch they could read the private hosts in HARTLINE_WEB_ALLOW. {remedy}"
    if has("bash") or has("browser_open"):
        if settings.network_private:
            yield "open_network", f"and their sandboxes could reach the hosts in HARTLINE_NETWORK_PRIVATE. {remedy}"
        shared = {f"services.{name}": each.channels for name, each in settings.services.items() if role in each.roles}
        shared |= {f"mounts.{name}": each.channels for name, each in settings.mounts.items()}
        # Anyone can open a direct message, which only a wildcard covers.
        if wide := [name for name, channels in shared.items() if rules.matches(f"{platform}:", channels)]:
            yield "open_tools", f"and their sandboxes could use {wide[0]}. Name its channels one by one."
    for section in (each for each in SystemSettings.model_fields if each != "webhooks"):
        if wide := list(within(getattr(settings, section), f"{platform}:", role)):
            yield "open_tools", f"and they could use {section}.{wide[0]}. Name its channels one by one."
    if not any(dict(settings.budget("installation")).values()):
        yield "open_budget", "and budgets.installation sets no limit, so they could spend without end. Set one."
