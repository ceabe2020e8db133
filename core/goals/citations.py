"""Checking that all that is cited was read, that enough is cited, and in which style."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from core.goals import goal as naming
from core.goals.evidence import Evidence
from core.goals.goal import Goal
from core.goals.references import SURNAME, YEAR, divided, is_entry
from core.goals.results import ANSWER, Piece, Result, met, some_of, unmet
from core.sources.addresses import addresses_in, identity
from core.sources.ledger import Source
from core.sources.marks import ids_in
from core.wording import one_line

NAME = "citations only of what was read"

_DATE = rf"(?P<year>{YEAR}|n\.d\.)-?[a-z]?\b\.?"
_IN_BRACKETS = re.compile(
    rf"[(;] ?(?:see |e\.g\., )?(?P<who>[^();\n]{{2,150}}?)(?:,|(?<= et al\.)) {_DATE}(?=[,;)]|(?<=\.)[,;)])"
)
_REPORTING = (
    "found|finds?|show|report|argu|note|observ|suggest|propos|introduc|conclud|estimat|demonstrat|stud|examin|survey"
    "|analy[sz]|investigat|review"
)
_NARRATIVE = re.compile(
    rf"(?P<cue>ccording to )?\b(?P<who>{SURNAME}(?: et al\.?|,? (?:and|&) {SURNAME})?) \({_DATE}[^()\n]{{0,20}}\)"
    rf"(?P<verb> (?:also )?(?:{_REPORTING}))?"
)
_NUMBERS = re.compile(r"(?<![\w\]])\[([1-9][0-9]{0,2}(?: ?[,;–-] ?[1-9][0-9]{0,2}){0,20})\]")
_NO_AUTHOR = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    r"|dec(ember)?|spring|summer|autumn|fall|winter|q[1-4]|h[12])\b.*"
)
_EXAMPLE_HOST = re.compile(r"(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\w+)?(/.*)?")


@dataclass(frozen=True)
class _Work:
    """How the text may name a source."""

    source_id: str
    words: set[str]
    years: list[str]
    """Empty if it is undated."""


@dataclass
class _Cited:
    """What one document cites."""

    piece: Piece
    entries: list[str] = field(default_factory=list)
    works: list[_Work] = field(default_factory=list)
    """As its own list names those that were read. The ledger often knows no author."""
    read: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)
    by_author: int = 0
    by_number: int = 0
    by_id: int = 0


def check(
    goal: Goal, subjects: Sequence[Piece], pieces: Sequence[Piece], sources: Sequence[Source], evidence: Evidence
) -> list[Result]:
    library = _Library(sources, evidence)
    everything = [library.cited_in(piece) for piece in pieces if piece.is_prose]
    main = [cited for cited in everything if cited.piece in subjects]
    read = f"What was read: {some_of([source.line for source in sources], 15, chr(10))}" if sources else ""
    results = []
    if goal.min_sources:
        name, count = naming.for_sources(goal.min_sources), len(set[str]().union(*(cited.read for cited in main)))
        advice = f"{len(sources)} have been read. One counts once you have fetched it and the work cites it."
        results.append(
            met(name, f"{count} cited") if count >= goal.min_sources else unmet(name, f"{count} cited", advice)
        )
    if goal.citation_style:
        # A report's notes or slides need no list of their own.
        faults = [_style_fault(goal, cited) for cited in main if cited.read or cited.entries] or ["nothing is cited"]
        name = naming.for_style(goal.citation_style)
        results.append(unmet(name, faults[0]) if all(faults) else met(name))
    if unread := [f"{each} in {cited.piece.name}" for cited in everything for each in dict.fromkeys(cited.unread)]:
        advice = f"Fetch each of them, or take it out along with the claims that rest on it. {read}"
        results.append(unmet(NAME, f"never read: {some_of(unread)}", advice))
    elif any(cited.read for cited in everything):
        results.append(met(NAME))
    return results


def _style_fault(goal: Goal, cited: _Cited) -> str:
    name = cited.piece.name
    if cited.by_id and cited.piece.path == ANSWER and goal.citation_style == "numbered":
        return ""
    if cited.by_id:
        return f"{name} still has marks such as [@S1] in place of citations"
    if not cited.entries:
        return f"{name} has no list under a heading such as “References”"
    if goal.citation_style == "numbered":
        return "" if cited.by_number else f"{name} has no citation such as [1] in its text"
    if not cited.by_author or cited.by_number > cited.by_author:
        return f"{name} does not cite by author and year in its text"
    undated = [entry for entry in cited.entries if not re.search(rf"\(({YEAR}|n\.d\.)", entry)]
    return f"“{one_line(undated[0], 60)}” in {name} has no (year)" if undated else ""


class _Library:
    def __init__(self, sources: Sequence[Source], evidence: Evidence) -> None:
        self._evidence = evidence
        self._works = {source.id: _work(source) for source in sources}
        self._titles = {source.id: title for source in sources if (title := _title(source))}
        self._by_address = {each: source.id for source in sources for each in source.reading.identities}
        readable = {unquote(source.reading.address) for source in sources if source.reading.address.startswith("http")}
        self._unescaped = sorted((each for each in readable if not each.isascii()), key=len, reverse=True)

    def cited_in(self, piece: Piece) -> _Cited:
        cited, (body, lines) = _Cited(piece), divided(piece.found)
        links = [link for link in piece.found.links if link.lower().startswith(("http://", "https://"))]
        cited.entries = [line for line in lines if is_entry(line) or self._titled(line)]
        self._list(cited, links)
        in_entries = {identity(each) for entry in cited.entries for each in self._addresses_in(entry)}
        for address in (*self._addresses_in(body), *links):
            if known := self._at(address):
                cited.read.add(known)
            elif not (identity(address) in in_entries or self._was_given(address)):
                cited.unread.append(one_line(address, 120))
        for source_id in ids_in(piece.found.text):
            cited.by_id += 1
            if source_id in self._works:
                cited.read.add(source_id)
            else:
                cited.unread.append(f"[@{source_id}]")
        self._authors(cited, body)
        for numbers in _NUMBERS.findall(body) if cited.entries else ():
            cited.by_number += 1
            if max(map(int, re.findall("[0-9]+", numbers))) > len(cited.entries) and not cited.by_author:
                cited.unread.append(f"[{numbers}]")
        return cited

    def _addresses_in(self, text: str) -> list[str]:
        """Chinese or Japanese text ends an address, unless that of a source goes on so."""
        for address in self._unescaped:
            text = text.replace(address, quote(address, safe=":/?&=#"))
        return addresses_in(text)

    def _at(self, address: str) -> str:
        return self._by_address.get(identity(address), "")

    def _was_given(self, address: str) -> bool:
        bare = identity(address)
        return bare in self._evidence.addresses or (address.startswith("http:") and self._is_example(bare))

    def _is_example(self, bare: str) -> bool:
        """Such as where a prototype will listen. A local site that has been read is none."""
        host = bare.partition("/")[0]
        return bool(_EXAMPLE_HOST.fullmatch(bare)) and all(host != each.partition("/")[0] for each in self._by_address)

    def _list(self, cited: _Cited, links: Sequence[str]) -> None:
        found = {entry: self._sources_of(entry) for entry in cited.entries}
        # An entry may be a link in other words than the title. Files do not say which words a link is on.
        named = {each for ids in found.values() for each in ids}
        spare = [each for each in dict.fromkeys(map(self._at, links)) if each and each not in named]
        bare = [entry for entry, ids in found.items() if not ids and not addresses_in(entry)]
        if len(bare) <= len(spare):
            found |= {entry: [source_id] for entry, source_id in zip(bare, spare, strict=False)}
        for entry, ids in found.items():
            cited.read.update(ids)
            cited.works += [_Work(each, set(_words(entry)), re.findall(YEAR, entry)) for each in ids]
            if not ids:
                cited.unread.append(f"“{one_line(entry, 120)}”")

    def _sources_of(self, entry: str) -> list[str]:
        """Neither a true title nor a true address excuses a false address."""
        addresses = self._addresses_in(entry)
        if not all(self._at(each) or self._was_given(each) for each in addresses):
            return []
        return ids_in(entry) or list(filter(None, map(self._at, addresses))) or self._titled(entry)

    def _titled(self, entry: str) -> list[str]:
        """The source with the longest title that the entry holds, if there is one."""
        folded = _folded(entry)
        held = [each for each, title in self._titles.items() if title.search(folded)]
        return sorted(held, key=lambda each: len(self._titles[each].pattern))[-1:]

    def _authors(self, cited: _Cited, body: str) -> None:
        works = [*self._works.values(), *cited.works]
        for match in (*_IN_BRACKETS.finditer(body), *_NARRATIVE.finditer(body)):
            who, parts = _words(match["who"]), match.groupdict()
            is_team = who[-2:] == ["et", "al"]
            if not who or match["who"].islower() or _NO_AUTHOR.fullmatch(" ".join(who)):
                continue
            if source_id := _by(works, who, match["year"]):
                cited.by_author += 1
                cited.read.add(source_id)
                continue
            # "Seattle (2014)" and "(Seattle, 2014)" may well cite nothing.
            is_plainly_one = is_team or parts.get("cue") or parts.get("verb")
            is_name = "cue" not in parts and not match["who"][0].islower() and not any(map(str.isdecimal, who))
            is_known = self._evidence.words.issuperset(match["who"].casefold().split())
            if is_plainly_one or (is_name and len(who) < 8 and not is_known):
                cited.by_author += 1
                cited.unread.append(f"({one_line(match['who'], 60)}, {match['year']})")


def _by(works: Sequence[_Work], who: list[str], year: str) -> str:
    names = set(who) - {"et", "al", "and", "the"}
    fitting = (work for work in works if names <= work.words and (year in ("n.d.", *work.years) or not work.years))
    return next((work.source_id for work in fitting), "")


def _work(source: Source) -> _Work:
    """One without an author is cited by its title or its site."""
    reading = source.reading
    words = _words(" ".join([*reading.authors, reading.title, reading.container, reading.address]))
    return _Work(source.id, set(words), re.findall(YEAR, reading.published))


def _title(source: Source) -> re.Pattern[str] | None:
    """Punctuation must bound it, or a page on "Remote work" would vouch for "Remote work and its costs"."""
    words = r"[\W_]+".join(_words(source.reading.title))
    if source.reading.address.startswith("/"):
        return re.compile(rf"(?<!\w){words}(?!\w)") if words else None
    return re.compile(rf"(?<!\w)(?<!\w ){words}(?! ?\w)") if len(words) >= 5 else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _folded(text))


def _folded(text: str) -> str:
    """Without accents or case."""
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)).casefold()
