"""What is on the screen of a comparison's page."""

import pytest
from diff.ptx_pairs import compare_texts, kernel
from support import CASES

import inspector
from inspector.api.comparing import compare_architectures

DESKTOP, PHONE = {"width": 1440, "height": 800}, {"width": 390, "height": 760}
AT_POINT = "([x, y]) => document.elementFromPoint(x, y).closest('summary')?.innerText"


@pytest.fixture(scope="module")
def five_steps():
    inspection = inspector.inspect(CASES / "diff" / "kernels.cu", archs=["75,80,90,100,120"])
    return inspector.to_html(compare_architectures(inspection))


def heading_at_top(page):
    return page.evaluate(AT_POINT, [60, 8]) or ""


def focused_card(page):
    return page.evaluate("document.activeElement.closest('details').querySelector('summary').innerText")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_link_puts_its_kernels_heading_at_the_top(viewport, five_steps, open_page):
    page = open_page(five_steps, viewport=viewport)
    links = page.locator(".figures a").all()
    assert len(links) > 10
    for link in links:
        link.dispatch_event("click")
        card = page.locator(link.get_attribute("href"))
        assert abs(card.bounding_box()["y"]) < 2
        assert link.inner_text() in heading_at_top(page)
        assert card.locator(".aligned").is_visible()


def test_n_and_p_go_on_from_where_the_reader_is(five_steps, open_page):
    page = open_page(five_steps)
    page.keyboard.press("n")
    assert "warp_sum" in focused_card(page)
    page.locator(".overview tr", has_text="tiled_matmul").get_by_text("changed").click()
    page.keyboard.press("n")
    assert "tiled_matmul sm_90 → sm_100" in focused_card(page)
    first = page.evaluate("document.activeElement.innerText")
    page.keyboard.press("n")
    assert page.evaluate("document.activeElement.innerText") != first
    page.keyboard.press("p")
    page.keyboard.press("p")
    assert "bf16_axpy sm_80 → sm_90" in focused_card(page)
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("n")
    assert page.inner_text("#change-count").startswith("change 1 of")


def test_a_long_kernels_name_and_step_stay_in_view(five_steps, open_page):
    page = open_page(five_steps)
    page.locator(".overview tr", has_text="tiled_matmul").get_by_text("changed").click()
    page.evaluate("scrollBy(0, 1500)")
    assert "tiled_matmul sm_90 → sm_100" in heading_at_top(page)


def test_the_matrix_has_colours_a_legend_and_links(five_steps, open_page):
    page = open_page(five_steps)
    cells = page.locator(".overview tr", has_text="tiled_matmul").locator("td").all()[1:]
    colours = {
        cell.inner_text().split(",")[0]: cell.evaluate("c => getComputedStyle(c).backgroundColor") for cell in cells
    }
    assert len(set(colours.values())) == len(colours) == 3
    assert page.get_by_text("not proved equivalent").first.is_visible()
    page.locator(".overview tr", has_text="warp_sum").get_by_text("changed").click()
    assert "warp_sum sm_75 → sm_80" in heading_at_top(page)
    page.go_back()
    page.wait_for_function("scrollY === 0")


def test_at_phone_width_the_sides_stand_in_one_column(five_steps, open_page):
    page = open_page(five_steps, viewport=PHONE)
    row = page.locator("tr.changed:visible:has(.old):has(.new)").first
    old, new = (row.locator(side).bounding_box() for side in (".old", ".new"))
    assert old["x"] == new["x"]
    assert new["y"] >= old["y"] + old["height"] - 1
    assert old["width"] > 350
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_change_stands_under_its_source_line_and_names_unfold_on_request(five_steps, open_page):
    page = open_page(five_steps)
    page.keyboard.press("n")
    assert "cg::reduce" in page.evaluate("document.activeElement.previousElementSibling.innerText")
    renamed = page.locator("details:has(.judged.is-same) tr.spelling").first
    assert not renamed.is_visible()
    page.keyboard.press("s")
    assert renamed.is_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_is_accessible_and_keeps_text_as_text(scheme, open_page, axe_violations):
    old, new = (kernel(f"st.u32 [%d1], {n};", directives='.pragma "<img src=x>";' * n) for n in (0, 1))
    page = open_page(inspector.to_html(compare_texts(old, new)), color_scheme=scheme)
    assert "<img src=x>" in page.inner_text("main")
    assert axe_violations(page) == []
