"""A real nginx on loopback, with the configuration that we ship."""

import asyncio
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.emulators.base import until
from tests.needs import missing

START = Path(__file__).parents[2] / "deploy" / "nginx" / "start.sh"
PATH = f"{os.environ['PATH']}:/usr/sbin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


async def certify(folder):
    """Put a certificate for 127.0.0.1 there, and return what trusts it."""
    certificate, key = folder / "fullchain.pem", folder / "privkey.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    await asyncio.to_thread(subprocess.check_call, [*request.split(), "-out", certificate, "-keyout", key])
    return ssl.create_default_context(cafile=certificate)


@dataclass
class Nginx:
    port: int
    url: str
    output: Path

    @property
    def log(self):
        """The access log and the error log."""
        return self.output.read_text()


@asynccontextmanager
async def nginx(replicas, *, tls="", resolver=""):
    """In front of those ports of 127.0.0.1, or HOST:PORTs. `tls` is a folder. Raises RuntimeError if it fails."""
    if not shutil.which("nginx", path=PATH):
        missing("nginx: apt-get install nginx-light")
    # Not in pytest's folder, which the workers of a root's nginx cannot enter.
    with tempfile.TemporaryDirectory(prefix="nginx-") as name:
        (folder := Path(name)).chmod(0o755)
        port = free_port()
        front = Nginx(port, f"{'https' if tls else 'http'}://127.0.0.1:{port}", folder / "output")
        env = {
            "PATH": PATH,
            "NGINX_LISTEN": f"127.0.0.1:{port}",
            "NGINX_REPLICAS": " ".join(f"127.0.0.1:{each}" if isinstance(each, int) else each for each in replicas),
            "NGINX_RESOLVER": resolver,
            "NGINX_TLS": str(tls),
            "NGINX_FOLDER": name,
        }
        with front.output.open("a") as output:
            process = await asyncio.create_subprocess_exec(START, env=env, stdout=output, stderr=output)
        try:
            await until(lambda: (folder / "nginx.pid").exists() or process.returncode is not None)
            if process.returncode is not None:
                raise RuntimeError(front.log)
            yield front
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
