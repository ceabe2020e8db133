"""A web page's main text as Markdown, and what it says about itself."""

import re
from contextlib import suppress
from urllib.parse import urldefrag, urljoin

import trafilatura

from .extract import Extract

MOST_LINKS = 2000
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,]\s*url\s*=\s*['"]?([^'"]+)""", re.I)


def read(body: bytes, url: str, encoding: str) -> Extract:
    page = trafilatura.utils.decode_file(body.decode(encoding, "replace") if encoding else body)
    # trafilatura takes a fragment for something that is not HTML.
    tree = trafilatura.load_html(page if "<html" in page[:5000].lower() else f"<html>{page}</html>")
    if tree is None:
        return Extract()
    extract = Extract()
    for tag in tree.iter("meta"):
        name, content = tag.get("name", "").lower(), tag.get("content", "").strip()
        if name.startswith("citation_") and name != "citation_reference" and content:
            extract.citation.setdefault(name.removeprefix("citation_"), []).append(content)
        elif tag.get("http-equiv", "").lower() == "refresh" and (onward := _REFRESH.match(content)):
            extract.refresh = onward[1]
    for base in tree.xpath("//base/@href")[:1]:
        with suppress(ValueError):
            url = urljoin(url, base)
    for anchor in tree.xpath("//a[@href]")[:MOST_LINKS]:
        with suppress(ValueError):
            address = urldefrag(urljoin(url, anchor.get("href").strip())).url
            if address.startswith(("http://", "https://")) and address != url and not extract.links.get(address):
                extract.links[address] = " ".join(anchor.text_content().split())[:80]
    # The extensive search takes any year on the page, such as that of its copyright, for its date.
    about = trafilatura.extract_metadata(tree, url, extensive=False)
    extract.title, extract.date, extract.site = about.title or "", about.date or "", about.sitename or ""
    # Failing a tag for it, trafilatura takes the first heading, which is often the site's name or a section's.
    in_tab = " ".join((tree.findtext(".//title") or "").split())
    if in_tab and not in_tab.startswith(extract.title) and not tree.xpath('//meta[@property="og:title"]'):
        extract.title = in_tab
    extract.authors = (about.author or "").split(";")
    extract.text = trafilatura.extract(tree, url, output_format="markdown", favor_recall=True) or ""
    return extract
