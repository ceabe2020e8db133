"""The two commands, each with its defaults and a scratch home folder, and what their processes use."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from importlib import metadata, util
from pathlib import Path

import platformdirs
import psutil

from tests.benchmarks.overhead.stage import CROWD, Model, Telegram
from tests.installed import COMMAND

PEER_VERSION = "0.3.5"
# With other versions of the last three, nanobot tries to install them as it starts.
PEER_PACKAGES = (
    f"nanobot-ai=={PEER_VERSION}",
    "python-telegram-bot[socks,webhooks]>=22.6,<23",
    "socksio<2",
    "python-socks[asyncio]>=2.8,<3",
)
PEER_HOME = platformdirs.user_cache_path("hartline-bench") / f"nanobot-{PEER_VERSION}"


class Hartline:
    name, command, serves = f"Hartline {metadata.version('hartline')}", COMMAND, "serve"

    def __init__(self, **settings):
        self._settings = settings

    def install(self):
        """The first start would build the sandbox's toolbox."""
        subprocess.run([COMMAND, "sandbox"], check=True, stdout=subprocess.DEVNULL, env=self._scratch())
        packages = [Path(util.find_spec(name).origin).parent for name in ("adapters", "bots", "core", "storage")]
        subprocess.run([sys.executable, "-m", "compileall", "-q", *packages], check=True)

    def _scratch(self):
        return os.environ | {"HARTLINE_HOME": str(PEER_HOME.with_name("home"))}

    def set_up(self, home, telegram, model):
        return {
            "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
            "HARTLINE_HOME": str(home / "data"),
            "HARTLINE_PORT": "0",
            "HARTLINE_MODEL": "openai/scripted",
            "HARTLINE_MODEL_BASE_URL": f"{model.url}/v1",
            "HARTLINE_MODEL_API_KEY": "sk-scripted-model-key",
            **telegram.env,
            "TELEGRAM_ALLOW": ",".join(map(str, [telegram.user, *CROWD])),
            **self._settings,
        }


class Nanobot:
    name, command, serves = f"nanobot {PEER_VERSION}", str(PEER_HOME / "bin" / "nanobot"), "gateway"

    def install(self):
        uv, env = Path(sys.executable).with_name("uv"), os.environ | {"UV_SYSTEM_CERTS": "1"}
        subprocess.run([uv, "venv", "-q", "--allow-existing", "--python", sys.executable, PEER_HOME], check=True)
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", PEER_HOME / "bin" / "python"]
        subprocess.run([*install, *PEER_PACKAGES], check=True, env=env)

    def set_up(self, home, telegram, model):
        config = {
            "agents": {"defaults": {"model": "scripted", "provider": "custom"}},
            "providers": {"custom": {"apiKey": "sk-scripted-model-key", "apiBase": f"{model.url}/v1"}},
            "channels": {"telegram": {"enabled": True, "token": telegram.token, "allowFrom": ["*"]}},
        }
        (home / ".nanobot").mkdir(exist_ok=True)
        (home / ".nanobot" / "config.json").write_text(json.dumps(config))
        tokenizers = Path(util.find_spec("litellm").origin).parent / "litellm_core_utils" / "tokenizers"
        return {
            "PYTHONPATH": str(Path(__file__).with_name("peer")),
            "TELEGRAM_API_URL": telegram.url,
            "TIKTOKEN_CACHE_DIR": str(tokenizers),
            "NANOBOT_TUI_NO_DOWNLOAD": "1",
            "NANOBOT_SKIP_WEBUI_BUILD": "1",
        }


class Running:
    def __init__(self, process, telegram, model, log):
        self.process, self.telegram, self.model, self.log = psutil.Process(process.pid), telegram, model, log
        self.start_seconds = 0

    @property
    def _family(self):
        return [self.process, *self.process.children(recursive=True)]

    @property
    def cpu_seconds(self):
        """With its children, living or ended."""
        return sum(sum(each.cpu_times()[:4]) for each in self._family)

    @property
    def mebibytes(self):
        return sum(each.memory_info().rss for each in self._family) / 2**20

    async def rest(self):
        """Until it has used less than a twentieth of a core for a second."""
        for _ in range(120):
            before = self.cpu_seconds
            await asyncio.sleep(1)
            if self.cpu_seconds - before < 0.05:
                return
        raise TimeoutError("It never came to rest.")


@asynccontextmanager
async def running(product, home):
    """From its first poll on."""
    home.mkdir(exist_ok=True)
    async with Telegram() as telegram, Model() as model:
        env = {"HOME": str(home), "PATH": os.environ["PATH"], **product.set_up(home, telegram, model)}
        with (log := home / "log").open("w") as out:
            began = time.monotonic()
            process = await asyncio.create_subprocess_exec(
                product.command, product.serves, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=out, stderr=out
            )
        try:
            ready = Running(process, telegram, model, log)
            ready.start_seconds = await asyncio.wait_for(telegram.first_poll, 60) - began
            yield ready
        except TimeoutError as error:
            raise SystemExit(
                f"{product.name} did not get on. The end of its log:\n{log.read_text()[-3000:]}"
            ) from error
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), 15)
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
