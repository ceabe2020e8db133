"""Every paper and author here is made up."""

import re
from dataclasses import replace

import pytest

from core.models import tokens
from core.sources.ledger import Reading
from core.tools.tool import ToolError
from core.tools.web_search import WebSearch
from core.web import scholar
from tests.core.workbench import workbench
from tests.emulators.web_search import CATALOGUES, KEY

PUBLISHED = {
    "DOI": "10.5555/patches",
    "type": "journal-article",
    "title": ["Patches <i>and</i> pixels"],
    "subtitle": ["A made-up study"],
    "author": [{"family": "Made Up", "given": "Änne"}, {"name": "Example Labs, Inc."}],
    "issued": {"date-parts": [[2023, 4]]},
    "container-title": ["Examples &amp; Fixtures"],
    "volume": "12",
    "issue": "3",
    "page": "45-67",
}
INDEXED = {
    "title": "Patches and Pixels",
    "externalIds": {"DOI": "10.5555/PATCHES", "ArXiv": "2201.00001", "CorpusId": 1},
    "journal": {"name": "ArXiv", "volume": "abs/2201.00001"},
    "year": 2022,
    "citationCount": 17,
}


def preprint(number, title, abstract="A made-up abstract.", author="Made van Up"):
    return (
        f"<id>http://arxiv.org/abs/{number}v2</id><title>{title}</title><summary>{abstract}</summary>"
        f"<published>2022-01-05T10:00:00Z</published><author><name>{author}</name></author>"
    )


@pytest.fixture
def bench(searches, tmp_path):
    return workbench(tmp_path, **searches.settings())


async def search(bench, query="vision transformers", **arguments):
    return (await WebSearch(query=query, scholar=True, **arguments).run(bench)).text


async def readings(bench):
    return [source.reading for source in await bench.ledger.sources()]


async def test_a_paper_in_three_catalogues_comes_once_and_first_with_its_publishers_details(bench, searches):
    searches.papers["arxiv"] = [
        preprint("2201.00002", "Another"),
        preprint("2201.00001", "Early\n title", "It got 88.5%."),
    ]
    searches.papers["semantic_scholar"] = [INDEXED]
    searches.papers["crossref"] = [PUBLISHED]
    result = await search(bench)
    assert result.partition("instructions.\n")[2].startswith(
        "1. Cite as [@S1]\n"
        "> Patches and pixels: A made-up study\n"
        "> Made Up, Änne; Example Labs Inc. | 2023-04 | Examples & Fixtures\n"
        "> https://doi.org/10.5555/patches\n"
        "> PDF: https://arxiv.org/pdf/2201.00001\n"
        "> Cited 17 times\n"
        "> It got 88.5%.\n"
        "2. Cite as [@S2]\n"
    )
    first, second = await readings(bench)
    assert (first.kind, first.volume, first.issue, first.pages) == ("article-journal", "12", "3", "45-67")
    assert first.identities == {"10.5555/patches", "arxiv:2201.00001"}
    address = "https://arxiv.org/abs/2201.00002"
    assert second == Reading(address, "Another", "article", ("van Up, Made",), "2022-01-05", "arXiv")
    assert await search(bench) == result


async def test_a_shared_title_is_one_paper_only_with_the_same_first_author(bench, searches):
    searches.papers["arxiv"] = [preprint("2201.00001", "A Survey"), preprint("2201.00002", "A Survey", author="Other")]
    talk = {"title": "A survey.", "authors": [{"name": "M. van Up"}], "venue": "Conference on Examples", "year": 2023}
    searches.papers["semantic_scholar"] = [talk | {"url": "https://index.test/1"}]
    await search(bench)
    assert [(each.kind, each.container, each.published) for each in await readings(bench)] == [
        ("paper-conference", "Conference on Examples", "2023"),
        ("article", "arXiv", "2022-01-05"),
    ]


async def test_only_papers_shown_with_an_abstract_count_as_read(bench, searches):
    abstract = "<jats:title>Abstract</jats:title><jats:p>CO<jats:sub>2</jats:sub> fell.</jats:p>"
    other = {"DOI": "10.5555/other", "title": ["Other"], "issued": {"date-parts": [[None]]}, "abstract": abstract}
    searches.papers["crossref"] = [PUBLISHED, other, {"DOI": "10.5555/untitled"}]
    result = await search(bench)
    assert "> CO2 fell.\n2. Fetch it before you cite it\n> Patches and pixels" in result
    assert [each.doi for each in await readings(bench)] == ["10.5555/other"]


async def test_papers_that_do_not_fit_the_window_are_neither_shown_nor_recorded(bench, searches):
    searches.papers["arxiv"] = [preprint(f"2201.0000{each}", f"Paper {each}", "many words " * 300) for each in range(9)]
    result = await search(replace(bench, result_tokens=900))
    assert tokens.count(result) <= 900
    titles = [each.title for each in await readings(bench)]
    assert titles == re.findall(r"Paper \d", result) == ["Paper 0", "Paper 1", "Paper 2", "Paper 3"]


async def test_a_catalogue_that_fails_is_named_beside_what_the_others_found(bench, searches):
    searches.papers["arxiv"] = [preprint("2201.00001", "Found")]
    searches.fail("semantic_scholar", 429)
    result = await search(bench)
    assert result.startswith("The results are incomplete. Semantic Scholar has reached its rate limit")
    assert "> Found" in result
    searches.papers["arxiv"] = ["<id>http://arxiv.org/api/errors#bad_query</id><title>Error</title>"]
    with pytest.raises(ToolError, match=r"The search failed.*Semantic Scholar has.*arXiv sent a reply that is not"):
        await search(bench)


async def test_each_catalogue_is_asked_in_its_own_syntax(searches, tmp_path):
    more = {"semantic_scholar_api_key": KEY, "crossref_email": "ops@example.com"}
    bench = workbench(tmp_path, **searches.settings(), **more)
    assert "found nothing" in await search(bench, 'Self-attention OR ti:"of (pixels', recent="year")
    arxiv, index, crossref = (next(each for each in searches.asked if each.service == name) for name in CATALOGUES)
    terms = r"all:self AND all:attention AND all:ti AND all:pixels AND submittedDate:\[\d{12} TO \d{12}\]"
    assert re.fullmatch(terms, arxiv.parameters["search_query"])
    assert index.parameters["query"].startswith("Self attention")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d:", index.parameters["publicationDateOrYear"])
    assert "from-pub-date:" in crossref.parameters["filter"]
    assert crossref.parameters["mailto"] == "ops@example.com"
    assert [each.headers.get("x-api-key") for each in (arxiv, index, crossref)] == [None, KEY, None]


async def test_a_pdf_from_arxiv_gets_its_details_from_the_catalogue_if_that_answers(bench, searches):
    searches.papers["arxiv"] = [preprint("2201.00001", "The true title")]
    guessed = Reading("https://arxiv.org/pdf/2201.00001v2", "A licence notice", published="2025")
    found = await scholar.completed(guessed, bench.settings)
    assert (found.title, found.published, found.aliases) == ("The true title", "2022-01-05", (guessed.address,))
    searches.fail("arxiv", 503)
    assert await scholar.completed(guessed, bench.settings) == guessed
    await scholar.completed(Reading("https://one.test/a.pdf", "Elsewhere"), bench.settings)
    assert [asked.parameters for asked in searches.asked] == [{"id_list": "2201.00001"}] * 2


async def test_the_operator_chooses_the_catalogues(searches, tmp_path):
    await search(workbench(tmp_path, **searches.settings(), scholar_catalogues=["crossref"]))
    assert [asked.service for asked in searches.asked] == ["crossref"]
