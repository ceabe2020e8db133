"""Markdown as HTML that can do nothing but be read."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup


class _Inert(RendererHTML):
    def link_open(self, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        """A link to a path of ours could pass for part of the console, so only a whole address leads anywhere."""
        token = tokens[index]
        address = str(token.attrs.pop("href", ""))
        if address.lower().startswith(("http://", "https://", "mailto:")):
            token.attrs = {"href": address, "title": address, "target": "_blank", "rel": "noopener noreferrer"}
        return self.renderToken(tokens, index, options, env)

    def th_open(self, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
        """The content policy allows no style attribute."""
        if side := str(tokens[index].attrs.pop("style", "")).removeprefix("text-align:"):
            tokens[index].attrs["class"] = side
        return self.renderToken(tokens, index, options, env)

    td_open = th_open


def markdown(text: str) -> Markup:
    """This blocks, for seconds if the text is long and odd. A parser sets itself up on use, so threads share none."""
    # An image would be fetched unasked, and its address can carry what the model has read.
    return Markup(MarkdownIt("js-default", {"breaks": True}, renderer_cls=_Inert).disable("image").render(text))
