"""What is on the screen of a comparison's page."""

import pytest
from diff.ptx_pairs import compare_texts, kernel
from msgspec.structs import replace
from support import CASES

import inspector
from inspector.api.comparing import DiffOptions, compare_architectures

DESKTOP, PHONE = {"width": 1440, "height": 800}, {"width": 390, "height": 760}
AT_POINT = "([x, y]) => document.elementFromPoint(x, y).closest('summary')?.innerText"


@pytest.fixture(scope="module")
def inspection():
    return inspector.inspect(CASES / "diff" / "kernels.cu", archs=["75,80,90,100,120"])


@pytest.fixture(scope="module")
def five_steps(inspection):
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


def test_at_phone_width_the_sides_share_one_column(five_steps, open_page):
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


def focused_top(page):
    return page.evaluate("document.activeElement.getBoundingClientRect().top")


def test_the_current_change_stays_in_place_when_names_unfold(five_steps, open_page):
    page = open_page(five_steps)
    page.locator(".overview tr", has_text="tiled_matmul").get_by_text("changed").click()
    for _ in range(3):
        page.keyboard.press("n")
    before = focused_top(page)
    for _ in range(2):
        page.keyboard.press("s")
        assert focused_top(page) == pytest.approx(before, abs=2)


def test_n_goes_into_an_identical_kernel_whose_card_was_opened(five_steps, open_page):
    page = open_page(five_steps)
    card = page.locator(".compared:has(.judged.is-identical):has(tr.changed):not([open])").nth(1)
    name = card.get_attribute("id")
    card.locator("summary").click()
    page.keyboard.press("n")
    assert page.locator(f"#{name} tr.changed").first.evaluate("row => row === document.activeElement")


def test_kernel_names_stay_when_the_matrix_scrolls_sideways(five_steps, open_page):
    page = open_page(five_steps, viewport=PHONE)
    assert page.locator(".overview").evaluate("table => (table.scrollLeft = 999, table.scrollLeft)") > 100
    assert page.locator(".overview td").first.bounding_box()["x"] >= 0


def test_closing_a_long_kernel_by_its_sticky_heading_stays_at_that_heading(five_steps, open_page):
    page = open_page(five_steps)
    page.locator(".overview tr", has_text="tiled_matmul").get_by_text("changed").click()
    page.evaluate("scrollBy(0, 1500)")
    page.mouse.click(200, 12)
    assert "tiled_matmul sm_90 → sm_100" in heading_at_top(page)
    assert not page.evaluate("document.activeElement.closest('details').open")


@pytest.mark.parametrize("key", ["Tab", "Shift+Tab"])
def test_the_focus_is_never_under_a_sticky_bar(key, five_steps, open_page):
    page = open_page(five_steps)
    page.locator(".overview tr", has_text="bf16_axpy").get_by_text("changed").last.click()
    is_uncovered = """() => {
        const focused = document.activeElement, { x, y, width, height } = focused.getClientRects()[0];
        return focused.contains(document.elementFromPoint(x + width / 2, y + height / 2)) || focused.outerHTML;
    }"""
    for _ in range(20):
        page.keyboard.press(key)
        assert page.evaluate(is_uncovered) is True


def test_a_regression_looks_different_from_an_improvement(inspection, open_page):
    comparison = compare_architectures(inspection, DiffOptions(archs=("75", "80", "90"), max_trials=0))
    steps = []
    for step, spills in zip(comparison.steps, [(0, 64), (64, 0)], strict=True):
        first = step.kernels[0]
        old, new = (replace(first.old, spill_bytes=number) for number in spills)
        steps.append(replace(step, kernels=(replace(first, old=old, new=new),)))
    page = open_page(inspector.to_html(replace(comparison, steps=tuple(steps))))
    for part in (".overview", ".figures", ".compared > summary"):
        worse, better = (page.locator(f"{part} .is-{kind}") for kind in ("worse", "better"))
        assert len({cell.evaluate("cell => getComputedStyle(cell).color") for cell in (worse, better)}) == 2


def test_a_line_number_links_to_that_lines_changed_rows(five_steps, open_page):
    page = open_page(five_steps)
    page.get_by_role("link", name="kernels.cu:16").first.click()
    assert "cg::reduce" in page.evaluate("document.activeElement.closest('tr.from').innerText")


def test_a_reports_changes_section_works_like_the_comparison_page(inspection, open_page):
    page = open_page(inspector.to_html(replace(inspection, targets=inspection.targets[:2])))
    page.get_by_role("link", name="Changes", exact=True).click()
    page.keyboard.press("n")
    assert "warp_sum" in focused_card(page)
    page.locator("#comparison .figures").get_by_role("link", name="vec_add").click()
    assert "vec_add" in focused_card(page)
    assert page.evaluate("document.activeElement.closest('details').open")
