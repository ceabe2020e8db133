"""The words of a Slack message, wherever it keeps them, as a person would read them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from adapters.slack.payloads import Attached, Element, Identity, Post
from adapters.slack.render import escape

SEQUENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_UNLABELLED = re.compile(r"<(?:[@#]|!subteam\^)(\w+)\|?>")
_CALL = re.compile(r"<(?:@|!subteam\^|!here|!channel|!everyone)")
_ON_ONE_LINE = {"rich_text_section": "", "rich_text_quote": "", "rich_text_preformatted": "", "context": " "}


def written(post: Post) -> str:
    """All that its author put in a message, in Slack's markup. Link previews and other messages are not theirs."""
    # `text` repeats a person's rich text. For an app it is a summary, which its blocks may or may not repeat.
    blocks = post.blocks or []
    is_typed = post.text and (not post.bot_id or len(blocks) == 1)
    layout = _lines(_element(block) for block in blocks if not (is_typed and block.type == "rich_text"))
    boxes = [boxed(box) for box in post.attachments or [] if not (box.is_message or box.from_url)]
    rest = _lines([layout, *boxes])
    return rest if post.bot_id and (post.text or "") in rest else _lines([post.text, rest])


def boxed(box: Attached) -> str:
    """An attachment's words, in Slack's markup."""
    title = f"<{box.title_link}|{box.title}>" if box.title and box.title_link else box.title
    fields = [
        ": ".join(str(half) for half in (field.title, field.value) if half not in (None, ""))
        for field in box.fields or []
    ]
    blocks = [_element(block) for block in box.blocks or [] if not (box.text and block.type == "rich_text")]
    author, footer = (None, None) if box.is_message else (box.author_name, box.footer)
    return _lines([box.pretext, author, _lines([title, box.text, *fields, *blocks]) or box.fallback, footer])


def mentions(post: Post, bot: Identity) -> bool:
    return bool(_mention(bot).search(written(post)))


def without_mention(markup: str, bot: Identity) -> str:
    return _mention(bot).sub("", markup)


def calls_anyone(markup: str) -> bool:
    return bool(_CALL.search(markup))


def unlabelled_ids(markup: str) -> list[str]:
    return _UNLABELLED.findall(markup)


def readable(markup: str, names: Mapping[str, str], blocks: Sequence[Element] = ()) -> str:
    def shown(match: re.Match[str]) -> str:
        target, label = match.groups()
        if target[0] in "@#":
            return target[0] + (label or escape(names.get(target[1:], target[1:])))
        if target[0] == "!":
            group = target[1:].removeprefix("subteam^")
            return label or f"@{escape(names.get(group, group))}"
        return written_out(target, label)

    text = SEQUENCE.sub(shown, markup)
    for name, emoji in _emoji(blocks):
        text = re.sub(rf":{re.escape(name)}:(:skin-tone-\d:)?", emoji.replace("\\", "\\\\"), text, count=1)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def written_out(address: str, label: str | None) -> str:
    if not label:
        return address
    # Slack links what merely looks like an address, such as report.py.
    return label if label in (address, address.partition(":")[2].removeprefix("//")) else f"{label} ({address})"


def _mention(bot: Identity) -> re.Pattern[str]:
    return re.compile(rf"<@{bot.user_id}(\|[^<>]*)?>[,:]? ?")


def _lines(lines: Iterable[str | None]) -> str:
    return "\n".join(filter(None, lines))


def _element(node: Element | str | None) -> str:
    if not isinstance(node, Element):
        return escape(node or "")
    match node.type:
        case "mrkdwn" | "plain_text" if isinstance(node.text, str):
            return node.text if node.type == "mrkdwn" else node.text.replace("<", "&lt;").replace(">", "&gt;")
        case "link" | "button":
            # A button without an address does something only in Slack, and says nothing.
            return f"<{escape(node.url)}|{_element(node.text)}>" if node.url else ""
        case "user":
            return f"<@{node.user_id}>"
        case "channel":
            return f"<#{node.channel_id}>"
        case "usergroup":
            return f"<!subteam^{node.usergroup_id}>"
        case "broadcast":
            return f"<!{node.range}>"
        case "emoji":
            return f":{node.name}:"
        case "table":
            return _lines(" | ".join(map(_element, row)) for row in node.rows)
    parts = [node.title, node.text, node.alt_text, *node.fields, *node.elements, node.accessory]
    return _ON_ONE_LINE.get(node.type, "\n").join(filter(None, map(_element, parts)))


def _emoji(elements: Sequence[Element]) -> Iterator[tuple[str, str]]:
    """`text` spells emoji as :names:, and the rich text beside it has their code points."""
    for element in elements:
        if element.type == "emoji" and element.name and element.unicode:
            yield element.name, "".join(chr(int(point, 16)) for point in element.unicode.split("-"))
        yield from _emoji(element.elements)
