"""Discord's Markdown. Discord refuses no markup: what it cannot read, it shows.

Its clients try a list of rules at each position and take the first that matches, so an outer style ends at the first
closing sign, even one inside code. Mentions, and the addresses to embed, are found apart from that, in the raw text
outside code.
"""

import re

from tests.emulators.markup import Page

ESCAPED_OR_ANY = r"(?:\\.|[^\\])"
LINE_RULES = {
    "quote_rest": r" *>>> (?P<inner>.*)",
    "quote": r"(?P<inner>(?: *> [^\n]*(?:\n|\Z))+)",
    "heading": r" *#{1,3} +(?P<inner>[^\n]+?)(?:(?<!\\)#)* *(?=\n|\Z)",
    "subtext": r"-# +(?P<inner>[^\n]+)",
    "bullet": r"(?P<inner> *)[-*] +(?=\S)",
}
INLINE_RULES = {
    "pre": r"```(?:(?P<language>[A-Za-z0-9_+.#-]+)\n)?\n*(?P<inner>[^\n].*?)\n*```",
    "escape": r"\\(?P<inner>[^0-9A-Za-z\s])",
    "code": r"(?P<fence>`+)(?P<inner>.*?[^`])(?P=fence)(?!`)",
    "masked": r"\[(?P<inner>[^\[\]\n]+)\]\(<?(?P<url>https?://[^\s<>()]+)>?\)",
    "autolink": r"<(?P<url>[^:\s>]+:/[^\s>]+)>",
    "url": r"(?P<url>https?://[^\s<]+[^<.,:;\"')\]\s])",
    "mention": r"<(?P<sign>[@#])[!&]?(?P<inner>\d+)>",
    "token": r"<(?:a?:\w+:\d+|t:-?\d+(?::\w)?|/[\w -]+:\d+)>",
    "bold": rf"\*\*(?P<inner>{ESCAPED_OR_ANY}+?)\*\*(?!\*)",
    "underline": rf"__(?P<inner>{ESCAPED_OR_ANY}+?)__(?!_)",
    "italic": r"\*(?=\S)(?P<inner>(?:\*\*|\\.|[^*\\])+?)(?<!\s)\*(?!\*)",
    "italic_": r"(?<![A-Za-z0-9])_(?P<inner>(?:__|\\.|[^\\_])+?)_(?![A-Za-z0-9_])",
    "strikethrough": r"~~(?P<inner>.+?)~~(?!_)",
    "spoiler": r"\|\|(?P<inner>.+?)\|\|",
    "text": r"[^\n\\`\[<*_~|h]+|.",
}
RULES = {name: re.compile(rule, re.DOTALL) for name, rule in (LINE_RULES | INLINE_RULES).items()}
MENTION = re.compile(r"@(?:everyone|here)|<@(?P<role>&)?!?(?P<id>\d+)>")
EMBEDDED = re.compile(r"<https?://[^\s>]+>|(https?://[^\s<]+)", re.IGNORECASE)


def show(content):
    """Pings are "everyone" (also for @here), "user:ID" and "role:ID", before allowed_mentions is applied."""
    page = Page()
    outside_code = content
    for code in _read(page, content, RULES):
        outside_code = outside_code.replace(code, " ", 1)
    for match in MENTION.finditer(outside_code):
        page.pings.append(f"{'role' if match['role'] else 'user'}:{match['id']}" if match["id"] else "everyone")
    page.fetchable += filter(None, EMBEDDED.findall(outside_code))
    return page.shown()


def _read(page, text, names):
    """Write the text to the page, and yield the source of each piece of code in it."""
    position = 0
    while position < len(text):
        line_start = position == 0 or text[position - 1] == "\n"
        name, match = next(
            (name, match)
            for name in names
            if (line_start or name in INLINE_RULES) and (match := RULES[name].match(text, position))
        )
        start, position = len(page.text), match.end()
        match name:
            case "quote" | "quote_rest":
                inner = re.sub(r"(?m)^ *> ", "", match["inner"]) if name == "quote" else match["inner"]
                yield from _read(page, inner, [other for other in names if not other.startswith("quote")])
                page.style("blockquote", start)
            case "bullet":
                page.text += f"{match['inner']}• "
            case "pre":
                page.text += match["inner"]
                page.style(name, start, language=match["language"] or "")
                yield match[0]
            case "code":
                page.text += re.sub(r"^ (?= *`)|(?<=`)( *) $", r"\1", match["inner"])
                page.style(name, start)
                yield match[0]
            case "masked" | "autolink" | "url":
                page.text += match["inner" if name == "masked" else "url"]
                page.style("text_link", start, url=match["url"])
            case "escape":
                page.text += match["inner"]
            case "mention":
                page.text += match["sign"] + match["inner"]
            case "token":
                page.text += "\N{OBJECT REPLACEMENT CHARACTER}"
            case "text":
                page.text += match[0]
            case _:
                yield from _read(page, match["inner"], INLINE_RULES)
                page.style(name.rstrip("_"), start)
