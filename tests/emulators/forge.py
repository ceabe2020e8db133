"""The git host with GitHub's pull requests and GitLab's merge requests, for its repository acme/api."""

import asyncio
import subprocess

from aiohttp import web

from tests.emulators.hosting import GitHost

TOKEN = "ghp_0123456789abcdefghij"


class Forge(GitHost):
    def __init__(self, folder):
        super().__init__(folder, TOKEN, data_bytes=100)
        self.clone = folder / "api"
        self.opened = []
        """The fields of each pull request or merge request."""
        self.takes_pushes = self.takes_requests = True
        self.garbles_pushes = False
        """A push takes effect, and its answer is broken."""
        self.hangs = False
        """A request is opened, and never answered."""

    def git(self, *arguments):
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@test", "-C", self._folder / "api.git", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    @property
    def branches(self):
        return dict(line.split() for line in self.git("branch", "--format=%(refname:short) %(objectname)").splitlines())

    def routes(self):
        return [
            web.route("*", "/api/v3/repos/acme/api/pulls", self._github),
            web.route("*", "/api/v4/projects/{project}/merge_requests", self._gitlab),
            *super().routes(),
        ]

    async def _git(self, request):
        if "git-receive-pack" in request.path_qs and not self.takes_pushes:
            return web.Response(status=403, text="Write access to repository not granted.")
        if request.path.endswith("git-receive-pack") and self.garbles_pushes:
            # It is sent ahead of the real status line, and goes out with the rest.
            await request.read()
            request.transport.write(b"HTTP/1.1 502 ")
        return await super()._git(request)

    async def _github(self, request):
        def shown(number, fields):
            head = {"ref": fields["head"], "sha": self.branches[fields["head"]]}
            return {"number": number, "head": head, "html_url": f"https://forge.test/acme/my_api/pull/{number}"}

        wanted = request.query.get("head", "").removeprefix("acme:")
        return await self._answer(request, ("head", "base"), wanted, ("open", "closed", "all"), shown, 422)

    async def _gitlab(self, request):
        def shown(number, fields):
            sha = self.branches[fields["source_branch"]]
            return {"iid": number, "sha": sha, "web_url": f"https://forge.test/acme/my_api/-/merge_requests/{number}"}

        if request.match_info["project"] != "acme/api":
            return web.json_response({"message": "404 Project Not Found"}, status=404)
        wanted, states = request.query.get("source_branch"), ("opened", "closed", "locked", "merged", "all")
        return await self._answer(request, ("source_branch", "target_branch"), wanted, states, shown, 409)

    async def _answer(self, request, keys, wanted, states, shown, duplicate):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        if request.method == "GET":
            assert request.query["state"] in states
            return web.json_response([shown(*each) for each in enumerate(self.opened, 1) if each[1][keys[0]] == wanted])
        if not self.takes_requests:
            return web.json_response({"message": "Resource not accessible by personal access token"}, status=403)
        fields = await request.json()
        if not (fields.get("title") and all(fields.get(key) in self.branches for key in keys)):
            return web.json_response({"message": "Validation Failed"}, status=422)
        if any(each[keys[0]] == fields[keys[0]] for each in self.opened):
            return web.json_response({"message": "One already exists for this branch"}, status=duplicate)
        self.opened.append(fields)
        if self.hangs:
            await asyncio.Event().wait()
        return web.json_response(shown(len(self.opened), fields), status=201)
