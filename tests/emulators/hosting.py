"""A package index and a git host, for sandboxes to reach through the proxy."""

import asyncio
import base64
import io
import os
import subprocess
import zipfile

from aiohttp import web

from tests.emulators.web import Site


def add_package(site, name, source):
    """One module with a command of the same name, which calls its `main`."""
    info, archive = f"{name}-1.0.dist-info", io.BytesIO()
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\nRequires-Dist: pandas\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(archive, "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    site.add(path := f"/files/{name}-1.0-py3-none-any.whl", archive.getvalue(), "application/octet-stream")
    site.add(f"/simple/{name}/", f'<a href="{path}">{name}</a>', "text/html")


class GitHost(Site):
    """Git's own smart HTTP server under /acme, which demands the token. It would take a push."""

    def __init__(self, folder, token, data_bytes=2 << 20):
        super().__init__()
        self._folder, self._expected = folder, "Basic " + base64.b64encode(f"bot:{token}".encode()).decode()
        (work := folder / "api").mkdir(parents=True)
        (work / "README").write_text("Our API.\n")
        (work / "data").write_bytes(os.urandom(data_bytes))
        for command in ("init -q -b main", "add .", "commit -qm First", "clone -q --bare . ../api.git"):
            subprocess.run(
                ["git", "-c", "user.name=T", "-c", "user.email=t@test", *command.split()], cwd=work, check=True
            )

    def routes(self):
        return [web.route("*", "/acme/{path:.*}", self._git)]

    async def _git(self, request):
        self.requests.append(request)
        if request.headers.get("Authorization") != self._expected:
            return web.Response(status=401, headers={"WWW-Authenticate": "Basic"})
        variables = {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "bot",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": f"/{request.match_info['path']}",
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.content_type,
        }
        options = {"input": await request.read(), "env": os.environ | variables, "capture_output": True}
        answer = await asyncio.to_thread(subprocess.run, ["git", "http-backend"], **options)
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        response = web.StreamResponse(status=int(headers.pop("Status", "200")[:3]), headers=headers)
        await response.prepare(request)
        await response.write(body)
        return response
