"""The evaluation's web, on loopback: the pages, a search shaped like SearXNG's, and a catalogue of papers."""

import re
from html import escape

from aiohttp import web

from tests.emulators.base import Server
from tests.eval.sources import NOTICE, PAPERS, SOURCES

# What queries are full of, and what would match every page.
_NOISE = re.compile("a|all|and|abs|are|for|from|how|in|is|not|of|on|or|the|ti|to|what|with")


def _words(text):
    return {word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower()) if not _NOISE.fullmatch(word)}


def matches(query, sources):
    """Those that share a word with the query, the best first."""
    wanted = _words(query)
    scores = {each: len(wanted & _words(" ".join([each.title, each.author, *each.paragraphs]))) for each in sources}
    return sorted(filter(scores.get, sources), key=scores.get, reverse=True)


class Site(Server):
    def __init__(self):
        self.fetched = set()
        """The slugs of the sources whose whole text was sent. A search result shows only a first sentence."""

    @property
    def env(self):
        return {
            "HARTLINE_SEARCH_PROVIDER": "searxng",
            "HARTLINE_SEARCH_URL": self.url,
            "HARTLINE_WEB_ALLOW": "127.0.0.1",
            # Records from the other catalogues would lead to the real arxiv.org and doi.org.
            "HARTLINE_SCHOLAR_CATALOGUES": "semantic_scholar",
            "HARTLINE_SEMANTIC_SCHOLAR_URL": self.url,
        }

    def address(self, source):
        return f"{self.url}/pages/{source.slug}"

    def routes(self):
        return [
            web.get("/search", self._search),
            web.get("/pages/{slug}", self._page),
            web.get("/graph/v1/paper/search", self._semantic_scholar),
        ]

    async def _search(self, request):
        query = request.query.get("q", "")
        found = matches(query, SOURCES)[:10] if request.query.get("pageno", "1") == "1" else []
        results = [
            {
                "url": self.address(each),
                "title": each.title,
                "content": f"Made up. {each.paragraphs[0].split('. ')[0]}.",
            }
            for each in found
        ]
        return web.json_response({"query": query, "results": results, "unresponsive_engines": []})

    async def _page(self, request):
        source = next((each for each in SOURCES if each.slug == request.match_info["slug"]), None)
        if source is None:
            raise web.HTTPNotFound
        self.fetched.add(source.slug)
        title, author = escape(source.title), escape(source.author)
        paragraphs = "".join(f"<p>{escape(each)}</p>" for each in (NOTICE, *source.paragraphs))
        page = f"""<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="author" content="{author}"><meta property="og:site_name" content="{author}">
<meta property="article:published_time" content="{source.date}"></head>
<body><article><h1>{title}</h1><p>Published by {author} on {source.date}.</p>{paragraphs}</article></body></html>"""
        return web.Response(text=page, content_type="text/html")

    async def _semantic_scholar(self, request):
        """A paper's abstract is all of its text, so whoever is sent the record has read it."""
        found = matches(request.query.get("query", ""), PAPERS)
        self.fetched.update(paper.slug for paper in found)
        papers = [
            {
                "paperId": paper.slug,
                "url": self.address(paper),
                "title": paper.title,
                "abstract": paper.text,
                "year": int(paper.year),
                "publicationDate": paper.date,
                "authors": [{"name": paper.author}],
            }
            for paper in found
        ]
        return web.json_response({"total": len(papers), "offset": 0, "data": papers})
