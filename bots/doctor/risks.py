"""What is wrong or risky in the settings themselves."""

import shlex
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_address

from bots.settings import Configuration, dangers_in
from core.checkup import Finding
from core.policy.access import EVERYONE, Access, allow_setting, guests_setting, is_admitted
from core.policy.secrets import scrubbed
from storage.access import Granted

SHORTEST_API_TOKEN = 20


def check_settings(config: Configuration, granted: Mapping[str, Granted]) -> list[Finding]:
    # Where roles were given by pairing, an empty allow-list does not mean that nobody is admitted.
    paired = [subject.partition(":")[0] for subject, role in granted.items() if is_admitted(role)]
    excused = tuple(f"{allow_setting(platform)} admits nobody yet" for platform in paired)
    faults = [fault for fault in config.platform_faults if not fault.startswith(excused)]
    files = ", ".join(str(path) for path, text in config.sources.texts.items() if text) or "the environment alone"
    return [
        *(Finding("settings", "failure", fault, "Correct that setting, or run `hartline setup`.") for fault in faults),
        *(Finding("settings", "warning", each, "Correct that setting, or take it out.") for each in config.warnings),
    ] or [Finding("settings", "ok", f"Read from {files}.")]


def check_risks(config: Configuration, granted: Mapping[str, Granted]) -> list[Finding]:
    found = [*_dangers(config), *_people(config, granted), *_files(config), *_http(config)]
    return found or [Finding("risks", "ok", "No risky setting was found.")]


def _dangers(config: Configuration) -> Iterator[Finding]:
    for danger in dangers_in(config):
        yield Finding("risks.dangers", "failure", danger, "The server does not start until one of those is done.")
    if accepted := ", ".join(config.settings.accept_risks):
        detail = f"HARTLINE_ACCEPT_RISKS lets the server start despite {accepted}."
        yield Finding("risks.accepted", "warning", detail, "Take out any that you no longer need.")
    if not any(dict(config.settings.budget("installation")).values()):
        remedy = "Set budgets.installation in config.yaml, or run `hartline setup`."
        yield Finding("risks.budget", "warning", "Nothing limits what the installation may spend.", remedy)


def _people(config: Configuration, granted: Mapping[str, Granted]) -> Iterator[Finding]:
    for platform in config.platforms:
        who = f"anyone on {platform.name.title()}" if platform.is_public else "everyone in the workspace, guests too"
        for variable, lists in ((allow_setting, config.allowed), (guests_setting, config.guests)):
            if EVERYONE in lists[platform.name]:
                detail = f"{variable(platform.name)}={EVERYONE} admits {who}."
                yield Finding("risks.everyone", "warning", detail, "List who may use the bot, or run `hartline setup`.")
    if config.platforms and not Access(config.allowed, config.guests, config.admins, "", granted).reachable_admins:
        detail = "No chat has an admin, so nobody there can admit people, raise a budget or hear of one running out."
        yield Finding("risks.admin", "warning", detail, "Run `hartline setup`, or set HARTLINE_ADMINS.")


def _files(config: Configuration) -> Iterator[Finding]:
    for path, text in config.sources.texts.items():
        with suppress(OSError):
            mode, remedy = path.stat().st_mode, f"Run: chmod 600 {shlex.quote(str(path))}"
            if mode & stat.S_IWOTH:
                yield Finding("risks.files", "warning", f"Every user of this machine may change {path}.", remedy)
            elif mode & stat.S_IROTH and scrubbed(text) != text:
                yield Finding("risks.files", "warning", f"{path} holds secrets, and is readable by every user.", remedy)


def _http(config: Configuration) -> Iterator[Finding]:
    host = config.settings.host
    if not _is_loopback(host) and not config.sources.get("HARTLINE_PUBLIC_URL").lower().startswith("https://"):
        yield Finding(
            "risks.http",
            "warning",
            f"HARTLINE_HOST={host} opens the console and the API to the network, with tokens and cookies unencrypted.",
            "Put an HTTPS proxy in front and set HARTLINE_PUBLIC_URL to its address, or set HARTLINE_HOST=127.0.0.1.",
        )
    if 0 < len(config.sources.get("HARTLINE_API_TOKEN")) < SHORTEST_API_TOKEN:
        detail = f"HARTLINE_API_TOKEN is shorter than {SHORTEST_API_TOKEN} characters, and might be guessed."
        yield Finding("risks.api_token", "warning", detail, "Take it out, and Hartline makes a long one.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
