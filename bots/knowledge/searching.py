"""`hartline knowledge search`."""

import json
import sys
import textwrap
from collections.abc import Sequence

from bots.knowledge.findings import described_passage, ranked
from bots.knowledge.opening import at_the_bank
from bots.scopes import scopes_given
from core.knowledge import citing
from core.knowledge.search.searcher import Filters, Way
from core.wording import one_line
from storage.knowledge.records import Passage

SHOWN_CHARACTERS = 600


def search(
    query: str, scopes: list[str] | None, filters: Filters, limit: int, *, way: Way, graph: bool, as_json: bool
) -> None:
    given = scopes_given(scopes)
    found = at_the_bank(lambda bank, _: bank.search(query, given, bank.paying(), filters, limit, way=way, graph=graph))
    rows = ranked(found)
    if as_json:
        print(json.dumps({"passages": [described_passage(*row) for row in rows], "notice": found.notice}, indent=2))
        return
    if found.notice:
        print(found.notice, file=sys.stderr)
    print("\n\n".join(_entry(number, *row) for number, row in enumerate(rows, 1)) or "Nothing matches.")


def _entry(number: int, passage: Passage, via: Sequence[str]) -> str:
    lines = [one_line(f"{passage.content.address or passage.origin} ({passage.scope})", 300)]
    lines += [one_line(f"Through the graph: {'; '.join(via)}", 300)] * bool(via)
    lines += textwrap.wrap(one_line(passage.content.text, SHOWN_CHARACTERS), 100)
    return "\n   ".join([f"{number}. {citing.about(passage)}", *lines])
