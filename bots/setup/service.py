"""The systemd service: the system's for root, and otherwise the user's own."""

import getpass
import os
import subprocess
import sys
from importlib.resources import files as resources
from pathlib import Path
from string import Template

import platformdirs

from bots.home import is_served
from bots.problem import Problem
from bots.settings import Configuration
from bots.setup import Flags
from bots.setup.dialogue import Dialogue
from bots.setup.files import Files

NAME = "hartline.service"
BOOTED = Path("/run/systemd/system")
SYSTEM_UNITS = Path("/etc/systemd/system")
INHERITED = ("PATH", "XDG_CACHE_HOME", "DOCKER_HOST")
"""They lead to the same MCP servers, toolbox and engine as in this shell, and hold no secret."""


def command() -> Path:
    """`pip install --user` puts it elsewhere than beside Python."""
    beside = Path(sys.executable).with_name("hartline")
    return beside if beside.exists() else Path(sys.argv[0]).absolute()


def unit(config: Configuration) -> str:
    variables = {"HARTLINE_HOME": str(config.home)} | {
        name: os.environ[name] for name in INHERITED if name in os.environ
    }
    # The folder matters only for its .env, and a service does not start in one that has been removed.
    folder = Path.cwd() if Path(".env").is_file() else config.home
    if not all(each.isprintable() for each in (*variables.values(), str(folder), str(command()))):
        raise Problem("A service cannot be given a path with a line break or another control character.")
    identity = [f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()]
    return Template(resources("bots.setup").joinpath(NAME).read_text("utf-8")).substitute(
        command=_quoted(str(command())),
        folder=str(folder).replace("%", "%%"),
        identity="\n".join(["User=root"] * _is_root() + identity),
        target="multi-user.target" if _is_root() else "default.target",
    )


def offer_service(talk: Dialogue, files: Files, flags: Flags) -> str:
    """Returns what to say about starting Hartline, or nothing if there is no service."""
    if not BOOTED.is_dir():
        if flags.service:
            raise Problem("The settings are saved, but no service is installed: this machine does not run systemd.")
        return ""
    if not (talk.prompts or flags.service):
        return ""
    talk.heading("Service")
    path = (SYSTEM_UNITS if _is_root() else platformdirs.user_config_path() / "systemd" / "user") / NAME
    text = unit(files.config)
    if not path.exists():
        question = f"Install {path}, so that Hartline starts now and at boot?"
    elif path.read_text(errors="replace") == text:
        question = "Restart the service with these settings?"
    else:
        question = f"{path} exists, and differs. Replace it, and restart the service?"
    if not talk.agrees(question, default=flags.service):
        return ""
    if lost := files.only_in_environment():
        talk.say(
            f"The service will not see {', '.join(lost)}, which only this shell has. Put that in {files.dotenv}.",
            style="yellow",
        )
    try:
        return _install(path, text, files.config)
    except Problem as problem:
        talk.refuse(problem)
        return ""


def _install(path: Path, text: str, config: Configuration) -> str:
    scope = "" if _is_root() else " --user"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(f".{NAME}.new")).write_text(text, "utf-8")
        draft.replace(path)
    except OSError as error:
        raise Problem(f"{path} cannot be written: {error.strerror}.") from None
    _systemctl("daemon-reload")
    _systemctl("enable", NAME)
    if is_served(config) and not _systemctl("is-active", NAME, may_fail=True):
        state = f"Stop the server that you started by hand, and run: systemctl{scope} start hartline"
    else:
        _systemctl("restart", NAME)
        state = f"The service has been started. Its log, with the console's link: journalctl{scope} -u hartline -f"
    lingering = f"It stops when you log out, unless you run: sudo loginctl enable-linger {getpass.getuser()}"
    return state if _is_root() else f"{state}\n{lingering}"


def _systemctl(*arguments: str, may_fail: bool = False) -> bool:
    line = ["systemctl", *["--user"] * (not _is_root()), *arguments]
    try:
        done = subprocess.run(line, capture_output=True, text=True, errors="replace", timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem(f"`{' '.join(line)}` failed: {error}") from None
    if done.returncode and not may_fail:
        raise Problem(f"`{' '.join(line)}` failed: {done.stderr.strip()}")
    return not done.returncode


def _is_root() -> bool:
    return os.geteuid() == 0


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
