"""Checking that all that is cited was read, that enough is cited, and in which style."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from core.goals import goal as naming
from core.goals.contents import with_subsections
from core.goals.evidence import Evidence
from core.goals.goal import Goal
from core.goals.results import Piece, Result, met, some_of, unmet
from core.inspection.report import Inspected, Section
from core.sources.addresses import addresses_in, identity
from core.sources.ledger import Source
from core.sources.marks import ids_in
from core.wording import one_line

NAME = "citations only of what was read"

_LIST_HEADING = re.compile(
    r"[\W\d]*((key |selected |data )?(references?|sources?)( list| cited| used| consulted)?|bibliograph\w+|citations"
    r"|(works|literature) cited|further reading|literatur\w*|quellen\w*|références|refer[eê]ncias|fuentes|bibliograf\w+"
    r"|参考文献|参考資料|参考资料)( (and|&) [\w ]+)?[\W\d]*(cont\w*)?\W*",
    re.IGNORECASE,
)
_YEAR = r"(?:1[89]|20)[0-9]{2}"
_DATE = rf"(?P<year>{_YEAR}|n\.d\.)-?[a-z]?\b\.?"
_SURNAME = r"(?![a-z])[^\W\d_][\w'’-]{1,30}"
_ENTRY = re.compile(rf"\b{_YEAR}\b|n\.d\.|^\W?[0-9]{{1,3}}[\].]|^{_SURNAME}, [A-Z]\.")
_IN_BRACKETS = re.compile(rf"[(;] ?(?:see |e\.g\., )?(?P<who>[^();\n]{{2,150}}?), {_DATE}(?=[,;)]|(?<=\.)[,;)])")
_REPORTING = "found|finds?|show|report|argu|note|observ|suggest|propos|introduc|conclud|estimat|demonstrat|stud"
_NARRATIVE = re.compile(
    rf"(?P<cue>ccording to )?\b(?P<who>{_SURNAME}(?: et al\.?|,? (?:and|&) {_SURNAME})?) \({_DATE}[^()\n]{{0,20}}\)"
    rf"(?P<verb> (?:also )?(?:{_REPORTING}))?"
)
_NUMBERS = re.compile(r"(?<![\w\]])\[([1-9][0-9]{0,2}(?: ?[,;–-] ?[1-9][0-9]{0,2}){0,20})\]")
_NO_AUTHOR = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?"
    r"|dec(ember)?|spring|summer|autumn|fall|winter|q[1-4]|h[12])\b.*"
)
_EXAMPLE_HOST = re.compile(r"(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\w+)?(/.*)?")


def body_of(found: Inspected) -> str:
    listed = set(map(id, _list_of(found)))
    return "\n".join(f"{each.heading}\n{each.text}" for each in found.sections if id(each) not in listed)


def _list_of(found: Inspected) -> Iterator[Section]:
    for at, section in enumerate(found.sections):
        if _LIST_HEADING.fullmatch(section.heading[:100]):
            yield from with_subsections(found.sections, at)


@dataclass
class _Cited:
    """What one document cites."""

    piece: Piece
    entries: list[str] = field(default_factory=list)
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
    if cited.by_id:
        return f"{name} still has marks such as [@S1] in place of citations"
    if not cited.entries:
        return f"{name} has no list under a heading such as “References”"
    if goal.citation_style == "numbered":
        return "" if cited.by_number else f"{name} has no citation such as [1] in its text"
    if not cited.by_author or cited.by_number > cited.by_author:
        return f"{name} does not cite by author and year in its text"
    undated = [entry for entry in cited.entries if not re.search(rf"\(({_YEAR}|n\.d\.)", entry)]
    return f"“{one_line(undated[0], 60)}” in {name} has no (year)" if undated else ""


class _Library:
    def __init__(self, sources: Sequence[Source], evidence: Evidence) -> None:
        self._sources = sources
        self._evidence = evidence
        self._by_address = {each: source.id for source in sources for each in source.reading.identities}

    def cited_in(self, piece: Piece) -> _Cited:
        cited, body = _Cited(piece), body_of(piece.found)
        lines = (line.strip() for section in _list_of(piece.found) for line in section.text.splitlines())
        cited.entries = [line for line in lines if _ENTRY.search(line) or addresses_in(line) or self._titled(line)]
        for entry in cited.entries:
            self._entry(cited, entry)
        in_entries = {identity(each) for entry in cited.entries for each in addresses_in(entry)}
        links = [link for link in piece.found.links if link.lower().startswith(("http://", "https://"))]
        for address in (*addresses_in(body), *links):
            if known := self._at(address):
                cited.read.add(known)
            elif not (identity(address) in in_entries or self._was_given(address)):
                cited.unread.append(one_line(address, 120))
        for source_id in ids_in(piece.found.text):
            cited.by_id += 1
            if any(source.id == source_id for source in self._sources):
                cited.read.add(source_id)
            else:
                cited.unread.append(f"[@{source_id}]")
        self._authors(cited, body)
        for numbers in _NUMBERS.findall(body) if cited.entries else ():
            cited.by_number += 1
            if max(map(int, re.findall("[0-9]+", numbers))) > len(cited.entries) and not cited.by_author:
                cited.unread.append(f"[{numbers}]")
        return cited

    def _at(self, address: str) -> str:
        return self._by_address.get(identity(address), "")

    def _was_given(self, address: str) -> bool:
        bare = identity(address)
        return bare in self._evidence.addresses or (address.startswith("http:") and self._is_example(bare))

    def _is_example(self, bare: str) -> bool:
        """Such as where a prototype will listen. A local site that has been read is none."""
        host = bare.partition("/")[0]
        return bool(_EXAMPLE_HOST.fullmatch(bare)) and all(host != each.partition("/")[0] for each in self._by_address)

    def _entry(self, cited: _Cited, entry: str) -> None:
        """A true title does not excuse a false address."""
        addresses, titled = addresses_in(entry), self._titled(entry)
        found = next(filter(None, map(self._at, addresses)), "")
        if found or (titled and all(map(self._was_given, addresses))):
            cited.read.add(found or titled)
        else:
            cited.unread.append(f"“{one_line(entry, 120)}”")

    def _titled(self, entry: str) -> str:
        """The source with the longest title that the entry holds."""
        plain = _plain(entry)
        titles = {source.id: _plain(source.reading.title) for source in self._sources}
        held = [each for each, title in titles.items() if len(title) >= 7 and title in plain]
        return max(held, key=lambda each: len(titles[each]), default="")

    def _authors(self, cited: _Cited, body: str) -> None:
        for match in (*_IN_BRACKETS.finditer(body), *_NARRATIVE.finditer(body)):
            who, parts = _plain(match["who"]).split(), match.groupdict()
            if not who or match["who"][0].islower() or _NO_AUTHOR.fullmatch(" ".join(who)):
                continue
            if source_id := self._by(who, match["year"]):
                cited.by_author += 1
                cited.read.add(source_id)
                continue
            # "Seattle (2014)" and "(Seattle, 2014)" may well cite nothing.
            is_plainly_one = who[-2:] == ["et", "al"] or parts.get("cue") or parts.get("verb")
            is_name = "cue" not in parts and not any(word.isdecimal() for word in who) and len(who) < 8
            if is_plainly_one or (is_name and not self._evidence.words.issuperset(match["who"].casefold().split())):
                cited.by_author += 1
                cited.unread.append(f"({one_line(match['who'], 60)}, {match['year']})")

    def _by(self, who: list[str], year: str) -> str:
        """A work without an author is cited by its title or its site."""
        names = [word for word in who if word not in ("et", "al", "and", "the")]
        for source in self._sources:
            reading = source.reading
            words = _plain(" ".join([*reading.authors, reading.title, reading.container, reading.address])).split()
            if set(names) <= set(words) and (year == "n.d." or reading.published[:4] in ("", year)):
                return source.id
        return ""


def _plain(text: str) -> str:
    """Words between spaces, without accents, case or punctuation."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    return " ".join(["", *re.findall(r"[^\W_]+", letters.casefold()), ""])
