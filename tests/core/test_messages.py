from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from core.markdown import literal

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("ab1é _*`[]()<>&#~|\\-+=.!:;", min_size=1).map(str.strip).filter(bool))
def test_literal_text_reads_as_itself(text):
    opening, inline, _ = PARSER.parse(literal(text))
    assert opening.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_an_ordinary_sentence_needs_no_escapes():
    assert literal(sentence := "It's late (again): check HARTLINE_MODEL, run 3.") == sentence
