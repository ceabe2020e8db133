"""A real sandbox with a real Chromium, a site that it serves itself, and one that lies beyond its proxy."""

import ast
import re
import shlex
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from core.tools.browser import BROWSER_TOOLS
from core.tools.tool import ToolError, Workbench
from sandbox import parts
from sandbox.egress.rules import Network
from sandbox.grant import Grant
from tests.core.workbench import workbench
from tests.needs import missing
from tests.sandbox.conftest import open_in

OWN = "http://localhost:8000"
_TOOLS = {tool.name: tool for tool in BROWSER_TOOLS}


@dataclass
class Doorkeeper:
    rules: Network = field(default_factory=Network)
    visits: list = field(default_factory=list)

    async def network(self):
        return self.rules

    async def record(self, visit):
        self.visits.append(visit)


@dataclass
class Desk:
    bench: Workbench
    door: Doorkeeper
    tab: str = ""
    """The one that was last reported on."""
    text: str = ""

    async def result(self, verb, **arguments):
        result = await _TOOLS[f"browser_{verb}"](**{"tab": self.tab} | arguments).run(self.bench)
        if named := re.match(r"Tab (t\d+)\.", result.text):
            self.tab = named[1]
        if "[ref=" in result.text:
            self.text = result.text
        return result

    async def do(self, verb, **arguments):
        return (await self.result(verb, **arguments)).text

    async def open(self, page, **arguments):
        """In a new tab."""
        return await self.do("open", url=page if "//" in page else f"{OWN}/{page}", tab=None, **arguments)

    def ref(self, name):
        return ref_in(self.text, name)

    async def click(self, name, **arguments):
        return await self.do("click", ref=self.ref(name), **arguments)

    def file(self, text):
        with self.bench.folders.open(re.search(r"/mnt/user-data/\S*\w", text)[0]) as file:
            return file.read()

    async def serve(self):
        for page in Path(__file__).with_name("site").iterdir():
            self.bench.folders.write(f"site/{page.name}", page.read_bytes())
        await self.bench.sandbox.start_job("python -m http.server 8000 --bind 127.0.0.1 --directory site")
        waited = await self.bench.sandbox.run(f"until curl -s {OWN} >/dev/null; do sleep 0.05; done", 60)
        assert not waited.exit_code, waited


def ref_in(outline, name):
    found = re.search(rf'"{name}".*?\[ref=(\w+)\]', outline)
    assert found, outline
    return found[1]


async def colours(sandboxes, png, *points):
    """Its size, and its colour at each point. Only the toolbox can decode it."""
    sandboxes.folders("1").write("looked-at.png", png)
    script = "from PIL import Image; picture = Image.open('looked-at.png').convert('RGB')\n"
    script += f"print([picture.size, *map(picture.getpixel, {points})])"
    return ast.literal_eval((await sandboxes.run("1", f"python -c {shlex.quote(script)}")).output)


def need_browser(backend, said):
    if parts.missing("browser") in said:
        missing(f"the browser: run HARTLINE_SANDBOX={backend} hartline sandbox install browser")


@asynccontextmanager
async def open_desk(folder, backend, **settings):
    sandboxes = await open_in(folder, backend, **settings)
    try:
        door = Doorkeeper()
        desk = Desk(replace(workbench(folder, sandboxes), grant=Grant(doorkeeper=door)), door)
        await desk.serve()
        with pytest.raises(ToolError) as first:
            await desk.do("read")
        need_browser(backend, str(first.value))
        yield desk
    finally:
        await sandboxes.close()
