"""Whatever a block holds, a Markdown parser gives it back as text."""

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from inspector.render.blocks import Code, Table, Text
from inspector.render.markdown import to_markdown

PARSER = MarkdownIt().enable(["table", "strikethrough"])
PIECES = ["a", " ", "_", "*", "~~", "<b>", "<!--", "-->", "&lt;", "[x](y)", "\\", "#", "1. ", "- ", ">", "|", "$", "!"]
SENTENCES = st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip)


@given(st.lists(st.sampled_from([*PIECES, "`", "```", "\n", "\r"])).map("".join))
def test_code_stays_in_one_fence(text):
    (fence,) = PARSER.parse(to_markdown([Code(text)]))
    assert fence.content.split() == text.split()


@given(SENTENCES)
def test_a_sentence_stays_text(text):
    opening, inline, _ = PARSER.parse(to_markdown([Text(text)]))
    assert opening.type == "paragraph_open"
    assert [(child.type, child.content) for child in inline.children] == [("text", " ".join(text.split()))]


def test_a_bar_in_a_cell_does_not_part_it():
    html = PARSER.render(to_markdown([Table(("Name", "Size"), (("`operator|`", 1024), ("a|b", None)))]))
    assert html.count("<td") == 4
    assert "<code>operator|</code>" in html
    assert ">a|b<" in html
