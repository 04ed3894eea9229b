from xml.etree import ElementTree

from support import SAMPLES, cuinspect

import inspector
from inspector.render.blocks import Picture, Text
from inspector.render.html.svg import to_svg
from inspector.render.markdown import to_markdown
from inspector.render.shapes import Box, Label
from inspector.render.terminal import to_terminal
from inspector.render.views.ruler import Bytes, Strip, byte_ruler


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_text_outputs_print_the_alternative():
    picture = Picture("A picture", 50, 20, (Label(0, 8, "drawn"),), (Text("said"),))
    assert to_markdown([picture]) == "said"
    assert "said" in to_terminal([picture])


def test_a_users_text_stays_text_in_a_picture():
    picture = Picture("<b>&", 200, 20, (Label(0, 8, "</text><script>\x01"), Box(0, 0, 9, 9, hint="a<b")))
    assert texts(to_svg([picture])) == ["<b>&", "</text><script>\ufffd"]


def test_the_ruler_is_to_scale_and_wraps_inside_its_frame():
    parts = tuple(Bytes(f"m{n}", 12 * n + offset, size) for n in range(9) for offset, size in ((0, 8), (8, 4)))
    picture = byte_ruler("", [Strip("host", "host", parts)])
    boxes = [shape for shape in picture.shapes if isinstance(shape, Box)]
    assert len(boxes) == len(parts)
    assert boxes[0].width + 2 == 2 * (boxes[1].width + 2)
    assert all(box.x + box.width <= picture.width and box.y + box.height <= picture.height for box in boxes)


def test_show_writes_pictures_and_refuses_a_view_without_one(tmp_path):
    def show(*views):
        return cuinspect("show", SAMPLES / "07_padding.cu", *views, "-o", tmp_path / "p.svg")

    assert show("--view", "ptx").returncode == 2
    assert not (tmp_path / "p.svg").exists()
    assert show("--view", "launch", "--view", "params").returncode == 0
    assert {"4. Device: the arguments arrive", "padding"} <= set(texts((tmp_path / "p.svg").read_text()))


def test_a_page_has_the_timeline_and_omits_the_views_that_need_another_compile(open_page):
    page = open_page(inspector.to_html(inspector.inspect(SAMPLES / "07_padding.cu")))
    assert page.locator("#types, #host").count() == 0
    page.locator("#timeline g[data-line='13']").first.click()
    assert "Line 13" in page.inner_text("#selection")
