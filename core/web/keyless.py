"""Searching without a key, through ddgs. Importing this module loads it."""

from typing import Any

from ddgs.base import BaseSearchEngine
from ddgs.ddgs import DDGS
from ddgs.exceptions import DDGSException, TimeoutException
from ddgs.http_client import Response

from core.web.hits import MOST_HITS, Hit, Period, Results, usable

ENGINE_SECONDS = 8
_ENCYCLOPAEDIAS = {"wikipedia", "grokipedia"}
_LIMITED = (202, 403, 418, 429)
"""DuckDuckGo sends its challenge with 202."""
_ADVICE = "Try again later. The operator can set HARTLINE_SEARCH_PROVIDER to a steadier one."


class _Watched(DDGS):
    """ddgs takes any status but 200 for an empty page, so a rate limit would come out as "No results found"."""

    def __init__(self) -> None:
        super().__init__(timeout=ENGINE_SECONDS)
        self.outcomes: dict[str, str] = {}
        """By engine: what went wrong, or nothing."""

    def _get_engines(self, category: str, backend: str) -> list[BaseSearchEngine[Any]]:
        engines = super()._get_engines(category, backend)
        for engine in engines:
            self._watch(engine)
        return engines

    def _watch(self, engine: BaseSearchEngine[Any]) -> None:
        send = engine.http_client.request

        def request(*args: Any, **kwargs: Any) -> Response:
            try:
                response = send(*args, **kwargs)
            except DDGSException as error:
                self.outcomes[engine.name] = "timed out" if isinstance(error, TimeoutException) else "unreachable"
                raise
            status = response.status_code
            problem = f"{'rate limit or block, ' if status in _LIMITED else ''}HTTP {status}"
            self.outcomes[engine.name] = "" if status == 200 else problem
            return response

        engine.http_client.request = request  # type: ignore[method-assign]


def search(query: str, recent: Period | None) -> Results:
    """This blocks."""
    client, broke = _Watched(), False
    try:
        found = client.text(query, max_results=MOST_HITS, timelimit=recent[0] if recent else None)
    except DDGSException as error:
        # It wraps an engine's failure, and has only words of its own when there was none.
        found, broke = [], any(isinstance(each, Exception) for each in error.args)
    hits = usable(Hit(each["title"], each["href"], each["body"]) for each in found)
    failed = ", ".join(f"{name} ({problem})" for name, problem in sorted(client.outcomes.items()) if problem)
    answered = {name for name, problem in client.outcomes.items() if not problem} - _ENCYCLOPAEDIAS
    if failed and not (hits and answered):
        return Results(hits, [f"These engines of ddgs did not answer: {failed}. {_ADVICE}"])
    return Results(hits, [f"ddgs could not read an engine's reply. {_ADVICE}"] if broke else [])
