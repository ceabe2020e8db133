"""A web page's main text as Markdown, and what it says about itself."""

import re

import trafilatura

from .extract import Extract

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
    # The extensive search takes any year on the page, such as that of its copyright, for its date.
    about = trafilatura.extract_metadata(tree, url, extensive=False)
    extract.title, extract.date, extract.site = about.title or "", about.date or "", about.sitename or ""
    extract.authors = (about.author or "").split(";")
    extract.text = trafilatura.extract(tree, url, output_format="markdown", include_links=True, favor_recall=True) or ""
    return extract
