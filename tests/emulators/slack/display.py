"""What a call's text, blocks or Markdown look like to a person, and what else they set off."""

import json
import re
from dataclasses import dataclass, field, replace

from markdown_it import MarkdownIt

from tests.emulators.markup import BadMarkup, Page, Shown, slack, slack_blocks
from tests.emulators.slack.methods import Refusal, decoded

MARKDOWN_CHARACTERS = 12_000
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
CONTROL = re.compile(r"<[@!][^<>]+>")
WWW = re.compile(r"\bwww\.\S+", re.IGNORECASE)


@dataclass
class Look:
    source: str
    """The message's `text`, as Slack stores it."""
    shown: Shown
    unseen: Shown = field(default_factory=lambda: Shown(""))
    """The text behind blocks, which Slack still reads."""
    blocks: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)

    def put_on(self, post, *, unfurling):
        post.text, post.tables, post.buttons = self.shown.text, list(self.shown.tables), list(self.buttons)
        post.pings += [*self.shown.pings, *self.unseen.pings]
        if unfurling:
            post.previews += dict.fromkeys([*self.shown.fetchable, *self.unseen.fetchable])


def look_of(args, *, mrkdwn=True):
    text, blocks = args.get("text") or "", decoded(args.get("blocks"), "invalid_blocks_format")
    if "markdown_text" in args:
        if text or blocks is not None:
            raise Refusal("markdown_text_conflict")
        return markdown_look(args["markdown_text"])
    if not (text or blocks):
        raise Refusal("no_text")
    if not blocks:
        return Look(text, slack.show(text, mrkdwn))
    try:
        return Look(text, _show_blocks(blocks), slack.show(text, mrkdwn), blocks, _buttons(blocks))
    except BadMarkup as error:
        raise Refusal("invalid_blocks", malformed=True, errors=[str(error)]) from None


def markdown_look(markdown):
    """Slack does not document what it finds in Markdown, so this finds all that it might, in code as well."""
    if len(markdown.encode("utf-16-le")) > 2 * MARKDOWN_CHARACTERS:
        raise Refusal("invalid_arguments", response_metadata={"messages": ["markdown_text is too long"]})
    page = Page()
    for block in MARKDOWN.parse(markdown):
        if block.content:
            page.new_line()
            page.text += "" if block.children else block.content.removesuffix("\n")
        for token in block.children or ():
            page.text += "\n" if token.type.endswith("break") else token.content
            page.fetchable += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
    page.fetchable += slack.ADDRESS.findall(page.text) + WWW.findall(page.text)
    page.pings += slack.show("".join(CONTROL.findall(page.text))).pings
    page.pings += slack_blocks.BARE_BROADCAST.findall(page.text)
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": page.text}]}
    return Look(page.text, page.shown(), blocks=[{"type": "rich_text", "elements": [section]}])


def _show_blocks(blocks):
    """Whether Slack finds addresses in literal text is not documented, so this assumes that it does."""
    shown = slack_blocks.show(blocks)
    literal = [block for block in blocks if block["type"] == "rich_text"]
    return replace(shown, fetchable=(*shown.fetchable, *slack.ADDRESS.findall(json.dumps(literal, ensure_ascii=False))))


def _buttons(blocks):
    """Each button by its label."""
    buttons = [element for block in blocks if block["type"] == "actions" for element in block["elements"]]
    for button in buttons:
        match button:
            case {"type": "button", "text": {"type": "plain_text", "text": label}, "action_id": name, "value": value}:
                sizes = (label, 75), (name, 255), (value, 2000)
                if all(0 < len(text) <= most for text, most in sizes) and button.get("style") in (None, "danger"):
                    continue
        raise BadMarkup(f"not a button: {button}")
    if len({button["action_id"] for button in buttons}) < len(buttons):
        raise BadMarkup("action_id already exists")
    return {slack.unescaped(button["text"]["text"]): button for button in buttons}
