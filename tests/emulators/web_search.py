"""The search providers and the catalogues of papers, each under a path of its own on one loopback server."""

from dataclasses import dataclass
from xml.sax.saxutils import escape

from aiohttp import web

from tests.emulators.base import Server

KEY = "made-up-search-key"
KEYED = ("brave", "tavily", "serpapi")
CATALOGUES = ("arxiv", "semantic_scholar", "crossref")


@dataclass
class Asked:
    service: str
    parameters: dict
    headers: dict


class SearchServices(Server):
    def __init__(self):
        self.hits = []
        """(title, url, snippet), which every provider finds."""
        self.papers = {name: [] for name in CATALOGUES}
        """Each catalogue's records, in its own form."""
        self.unresponsive = []
        """SearXNG's [engine, reason] pairs."""
        self.asked = []
        self._faults = {}

    def settings(self, provider=None, key=KEY):
        settings = {f"{name}_url": f"{self.url}/{name}" for name in CATALOGUES}
        if provider:
            settings |= {"search_provider": provider, "search_url": f"{self.url}/{provider}"}
        return settings | ({"search_api_key": key} if provider in KEYED and key else {})

    def fail(self, service, status, times=100, text=None, headers=None):
        """Unless a text is given, the reply repeats the request with its key, as a careless gateway does."""
        self._faults[service] = [(status, text, headers)] * times

    def routes(self):
        return [
            web.get("/searxng/search", self._service("searxng", self._searxng)),
            web.get("/brave/res/v1/web/search", self._service("brave", self._brave)),
            web.post("/tavily/search", self._service("tavily", self._tavily)),
            web.get("/serpapi/search.json", self._service("serpapi", self._serpapi)),
            web.post("/duckduckgo/html/", self._service("duckduckgo", self._duckduckgo)),
            web.get("/mojeek/search", self._service("mojeek", self._mojeek)),
            web.get("/arxiv/api/query", self._service("arxiv", self._arxiv)),
            web.get("/semantic_scholar/graph/v1/paper/search", self._service("semantic_scholar", self._semantic)),
            web.get("/crossref/works", self._service("crossref", self._crossref)),
        ]

    def _service(self, name, answer):
        async def handler(request):
            body = await (request.json() if request.content_type == "application/json" else request.post())
            self.asked.append(asked := Asked(name, {**request.query, **body}, request.headers))
            if self._faults.get(name):
                status, text, headers = self._faults[name].pop()
                return web.Response(status=status, text=text or f"{request.url} {request.headers}", headers=headers)
            return answer(asked)

        return handler

    def _items(self, url, snippet):
        return [dict(zip(("title", url, snippet), hit, strict=True)) for hit in self.hits]

    def _searxng(self, asked):
        if asked.parameters.get("format") != "json":
            return web.Response(text="<html></html>", content_type="text/html")
        return web.json_response({"results": self._items("url", "content"), "unresponsive_engines": self.unresponsive})

    def _brave(self, asked):
        if asked.headers.get("X-Subscription-Token") != KEY:
            error = {"code": "SUBSCRIPTION_TOKEN_INVALID", "status": 422}
            return web.json_response({"type": "ErrorResponse", "error": error}, status=422)
        results = self._items("url", "description")
        for result in results:
            result["description"] = f"<strong>{escape(result['description'])}</strong>"
        return web.json_response({"type": "search", **({"web": {"results": results}} if results else {})})

    def _tavily(self, asked):
        if asked.headers.get("Authorization") != f"Bearer {KEY}":
            return web.json_response({"detail": {"error": "Unauthorized"}}, status=401)
        return web.json_response({"query": asked.parameters["query"], "results": self._items("url", "content")})

    def _serpapi(self, asked):
        if asked.parameters.get("api_key") != KEY:
            return web.json_response({"error": "Invalid API key."}, status=401)
        found = {"organic_results": self._items("link", "snippet")} if self.hits else {"error": "No results."}
        return web.json_response({"search_metadata": {"status": "Success"}, **found})

    def _page(self, frame, row):
        rows = "".join(row.format(*map(escape, hit)) for hit in self.hits)
        return web.Response(text=f"<html><body>{frame.format(rows)}</body></html>", content_type="text/html")

    def _duckduckgo(self, asked):
        return self._page("<div>{}</div>", '<div class="result__body"><h2>{0}</h2><a href="{1}">{2}</a></div>')

    def _mojeek(self, asked):
        return self._page('<ul class="results">{}</ul>', '<li><h2><a href="{1}">{0}</a></h2><p class="s">{2}</p></li>')

    def _arxiv(self, asked):
        spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"'
        entries = "".join(f"<entry>{entry}</entry>" for entry in self.papers["arxiv"])
        return web.Response(text=f"<feed {spaces}>{entries}</feed>", content_type="application/atom+xml")

    def _semantic(self, asked):
        fields = asked.parameters.get("fields", "title").split(",")
        data = [{name: paper.get(name) for name in fields} for paper in self.papers["semantic_scholar"]]
        return web.json_response({"total": len(data), "offset": 0, **({"data": data} if data else {})})

    def _crossref(self, asked):
        fields = asked.parameters["select"].split(",")
        items = [{name: paper[name] for name in fields if name in paper} for paper in self.papers["crossref"]]
        return web.json_response({"status": "ok", "message-type": "work-list", "message": {"items": items}})
