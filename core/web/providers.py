"""Searching the web with the provider that the operator chose."""

import asyncio
import json
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, assert_never

import structlog

from core.web.bibliography import without_tags
from core.web.errors import WebError
from core.web.hits import MOST_HITS, Hit, Period, Results, usable
from core.web.services import Request, ask, endpoint
from core.web.settings import WebSettings
from core.wording import duration

log = structlog.get_logger()

_SPENT = "has reached the quota of the operator's plan"
# ddgs blocks for seconds at a time, and must not use up the threads that the rest of the process shares.
_threads = ThreadPoolExecutor(4, "ddgs")

_Exchange = tuple[Request, Callable[[bytes], Results]]


async def search(query: str, recent: Period | None, settings: WebSettings) -> Results:
    match settings.search_provider:
        case "ddgs":
            return await _ddgs(query, recent, settings.web_timeout_seconds)
        case "searxng":
            request, read = _searxng(query, recent, settings)
        case "brave":
            request, read = _brave(query, recent, settings)
        case "tavily":
            request, read = _tavily(query, recent, settings)
        case "serpapi":
            request, read = _serpapi(query, recent, settings)
        case unknown:
            assert_never(unknown)
    return await ask(request, read, settings.web_timeout_seconds)


async def _ddgs(query: str, recent: Period | None, seconds: float) -> Results:
    def blocking() -> Results:
        from core.web import keyless

        return keyless.search(query, recent)

    try:
        async with asyncio.timeout(seconds):
            results = await asyncio.get_running_loop().run_in_executor(_threads, blocking)
    except TimeoutError:
        results = Results([], [f"ddgs did not answer within {duration(seconds)}."])
    for problem in results.problems:
        log.warning("A search failed", service="ddgs", reason=problem)
    return results


def _searxng(query: str, recent: Period | None, settings: WebSettings) -> _Exchange:
    if not settings.search_url:
        raise WebError("SearXNG has no address. The operator must set HARTLINE_SEARCH_URL.")
    parameters = {"q": query, "format": "json"} | ({"time_range": recent} if recent else {})
    url = endpoint(settings.search_url, "/search").update_query(parameters)
    meanings = {403: "refused the request. The operator should add json to search.formats in its settings.yml"}

    def read(body: bytes) -> Results:
        reply = json.loads(body)
        hits = _hits(reply["results"], "url", "content", "publishedDate")
        failed = ", ".join(f"{_words(name)} ({_words(why)})" for name, why in reply.get("unresponsive_engines", [])[:8])
        return Results(hits, [f"These engines of SearXNG did not answer: {failed}."] if failed else [])

    return Request("SearXNG", url, meanings=meanings), read


def _brave(query: str, recent: Period | None, settings: WebSettings) -> _Exchange:
    key = _key(settings, "Brave", "BRAVE_API_KEY")
    parameters = {"q": query, "count": str(MOST_HITS)} | ({"freshness": f"p{recent[0]}"} if recent else {})
    url = endpoint(settings.search_url or "https://api.search.brave.com", "/res/v1/web/search").update_query(parameters)
    meanings = {402: _SPENT, 422: "refused the key, which the operator should check, or a query of over 50 words"}

    def read(body: bytes) -> Results:
        reply = json.loads(body)
        if reply["type"] != "search":
            raise ValueError("not a search")
        # With no results, there is no `web`.
        hits = _hits((reply.get("web") or {}).get("results", []), "url", "description", "page_age")
        return Results([Hit(without_tags(hit.title), hit.url, without_tags(hit.snippet), hit.date) for hit in hits])

    headers = {"Accept": "application/json", "X-Subscription-Token": key}
    return Request("Brave", url, headers, key=key, meanings=meanings), read


def _tavily(query: str, recent: Period | None, settings: WebSettings) -> _Exchange:
    key = _key(settings, "Tavily", "TAVILY_API_KEY")
    url = endpoint(settings.search_url or "https://api.tavily.com", "/search")
    asked = {"query": query, "max_results": MOST_HITS, **({"time_range": recent} if recent else {})}

    def read(body: bytes) -> Results:
        return Results(_hits(json.loads(body)["results"], "url", "content", "published_date"))

    return Request("Tavily", url, {"Authorization": f"Bearer {key}"}, asked, key, {432: _SPENT, 433: _SPENT}), read


def _serpapi(query: str, recent: Period | None, settings: WebSettings) -> _Exchange:
    key = _key(settings, "SerpAPI", "SERPAPI_API_KEY")
    parameters = {"engine": "google", "q": query, "api_key": key} | ({"tbs": f"qdr:{recent[0]}"} if recent else {})
    url = endpoint(settings.search_url or "https://serpapi.com", "/search.json").update_query(parameters)

    def read(body: bytes) -> Results:
        reply = json.loads(body)
        # An empty search has an `error` too, so only the status tells the two apart.
        if reply["search_metadata"]["status"] != "Success":
            return Results([], ["SerpAPI could not complete the search. Try again later."])
        return Results(_hits(reply.get("organic_results", []), "link", "snippet", "date"))

    return Request("SerpAPI", url, key=key), read


def _key(settings: WebSettings, service: str, variable: str) -> str:
    key = settings.search_api_key.get_secret_value() if settings.search_api_key else os.getenv(variable, "").strip()
    if not key:
        raise WebError(f"{service} needs a key, and has none. The operator must set HARTLINE_SEARCH_API_KEY.")
    return key


def _hits(items: Iterable[dict[str, Any]], url: str, snippet: str, date: str) -> list[Hit]:
    return usable(Hit(*(str(item.get(name) or "") for name in ("title", url, snippet, date))) for item in items)


def _words(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 :]", " ", text[:40]).strip()
