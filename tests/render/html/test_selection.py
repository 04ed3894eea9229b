"""What is on the screen after each action, on pages with two kernels and with many, at desktop and phone width."""

import re

import pytest
from playwright.sync_api import expect
from support import CASES, SAMPLES, cuinspect

import inspector

WIDTHS = pytest.mark.parametrize("width", [1440, 390])
LONG_COMMENT = "// " + "a comment that wraps " * 12
TILE = f"""#pragma once
__device__ inline float unused(float x) {{ return x - 1; }}
{"".join(f"{LONG_COMMENT}{chr(10)}" for _ in range(200))}
__device__ inline float twice(float x) {{
    return x * x;
}}
template <int N> __global__ void tile(float *p) {{
    __shared__ volatile float s[N];
    s[threadIdx.x] = twice(p[threadIdx.x]);
}}
"""
MANY = f"""#include <tile.cuh>
__global__ void first(float *a) {{
    int row = blockIdx.y;
    a[row * 512 + threadIdx.x] = 0.5f;
}}
{"".join(f"{LONG_COMMENT}{chr(10)}" for _ in range(900))}
__global__ void last(int *p) {{
    *p = 7;
}}
void run(float *p, int *q) {{
    last<<<1, 32>>>(q); last<<<1, 4096>>>(q);
{"".join(f"    tile<{n}><<<1, 64>>>(p);{chr(10)}" for n in range(100, 3100, 100))}}}
"""
HELPER = "a_helper_whose_name_is_too_long_to_fit_beside_an_instruction"
LOOPED = f"""__device__ float {HELPER}(float x) {{ return x * x + 3; }}
__global__ void k(float *p, int n) {{
    float x = *p;
#pragma unroll 100
    for (int i = 0; i < n; i++) x = {HELPER}(x);
{"".join(f"    for (int i = 0; i < 4; i++) p[i + {8 * n}] += x;{chr(10)}" for n in range(5))}}}
"""
FAR_LINE = MANY.splitlines().index("    *p = 7;") + 1

# A node counts only if nothing covers it and it is inside its pane and the window.
ON_SCREEN = """(nodes) => nodes.filter((node) => {
  const { left, top, width, height } = node.getBoundingClientRect();
  return height && node.contains(document.elementFromPoint(left + width / 2, top + Math.min(height / 2, 9)));
}).map((node) => node.innerText).join(" | ").replace(/\\s+/g, " ")"""


def seen(page, selector):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.eval_on_selector_all(selector, ON_SCREEN)


def fragment(page):
    return page.url[page.url.index("#") :]


@pytest.fixture(scope="module")
def two():
    return inspector.to_html(inspector.inspect(CASES / "pages" / "two_kernels.cu", archs=["75", "90"]))


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    (folder / "library").mkdir()
    (folder / "library" / "tile.cuh").write_text(TILE)
    (folder / "many.cu").write_text(MANY)
    return inspector.to_html(inspector.inspect(folder / "many.cu", archs=["80"], flags=[f"-I{folder / 'library'}"]))


@pytest.fixture(scope="module")
def strided():
    return inspector.to_html(inspector.inspect(SAMPLES / "20_strided_access.cu"))


@pytest.fixture(scope="module")
def looped():
    return inspector.to_html(inspector.inspect_source(LOOPED))


@pytest.fixture
def open_at(open_page):
    return lambda html, width, address="": open_page(html, address, viewport={"width": width, "height": 800})


@WIDTHS
def test_a_line_selects_its_kernel_everywhere_and_back_undoes_it(open_at, two, width):
    page = open_at(two, width)
    page.click("#L3")
    page.click("#L8")
    assert "7 PTX → 7 SASS instructions in shift" in seen(page, "#selection")
    assert "setp.ge.s32" in seen(page, "[data-language=PTX] .lit")
    assert "ISETP" in seen(page, "[data-language=SASS] .lit")
    assert page.locator(".routine h3:visible").all_inner_texts() == ["shift", "shift"]
    expect(page.locator(".arrival:visible")).to_contain_text("_Z5shiftPdi")
    expect(page.locator(".verdict:visible")).to_contain_text("fails")
    expect(page.locator("#stub [data-symbol]:visible > summary")).to_have_text("The stub of shift")
    assert "kernel=_Z5shiftPdi" in page.url
    page.go_back()
    assert "x[i] *= a" in seen(page, "#source .lit")
    expect(page.locator(".arrival:visible")).to_contain_text("_Z5scalePffi")


def test_a_findings_link_keeps_the_architecture_and_drops_the_argument(open_page, two):
    page = open_page(two)
    page.locator("#archs").get_by_text("sm_90").click()
    page.locator(".arrival:visible").get_by_role("button", name="a", exact=True).click()
    assert "a is read by 1 PTX → 1 SASS" in seen(page, "#selection")
    page.click("#findings .place")
    for each in (page, open_page(two, fragment(page))):
        assert seen(each, "#archs [aria-pressed=true]") == "sm_90"
        assert "Line 13 · Device: no instruction" in seen(each, "#selection")
        assert each.locator(".row.lit:visible, .card .lit:visible").count() == 0


def test_every_line_of_a_launch_has_the_launchs_text(open_page, two):
    page = open_page(two)
    for line in (14, 12, 15):
        page.click(f"#L{line}")
        assert f"__cudaPushCallConfiguration(4, {256 if line == 12 else 2048})" in seen(page, "#selection")


def test_the_upper_half_of_an_address_counts_as_read_and_the_address_restores_it(open_page, two):
    page = open_page(two, "#arch=sm_75")
    page.locator(".row:visible", has_text="IMAD.WIDE R2").get_by_text("R3").click()
    for each in (page, open_page(two, fragment(page))):
        assert "LDG.E.SYS R0, [R2]" in seen(each, ".row.uses")
        assert "IMAD.WIDE R2" in seen(each, ".row.current.sets")


def test_a_kernels_name_in_a_sentence_or_a_table_is_a_link(open_page, two):
    page = open_page(two)
    page.locator("#headline").get_by_role("link", name="shift").click()
    assert seen(page, ".routine h3") == "shift | shift"
    page.locator("#resources").get_by_role("link", name="scale").click()
    assert seen(page, ".routine h3") == "scale | scale"


def test_a_link_to_a_section_keeps_the_selection(open_page, two):
    page = open_page(two, "#arch=sm_90&line=8")
    page.get_by_role("button", name="More").click()
    page.get_by_role("link", name="Build steps").click()
    again = open_page(two, fragment(page))
    assert seen(again, "#steps > h2") == "Build steps"
    expect(again.locator("#selection")).to_contain_text("Line 8")


@WIDTHS
def test_the_table_comes_first_and_a_row_opens_its_kernel_in_its_header(open_at, many, width, axe_violations):
    page = open_at(many, width)
    table = page.locator("#kernels")
    assert seen(page, "#kernels tbody th").count("|") > 8
    table.get_by_role("button", name="Shared").click()
    assert seen(page, "#kernels tbody th").startswith("tile<3000> | tile<2900>")
    table.get_by_role("searchbox").fill("TILE 1700")
    assert seen(page, "#kernels tbody th") == "tile<1700>"
    table.get_by_role("cell", name="6,800 B").click()
    assert "__global__ void tile" in seen(page, "#source .line")
    assert "STS" in page.locator("[data-language=SASS] .routine:visible").inner_text()
    assert page.locator(".routine h3:visible").all_inner_texts() == ["tile<1700>"] * 2
    assert seen(page, "[data-language=SASS] .row")
    expect(page.locator("#figures")).to_contain_text("with 64 threads")
    expect(page.locator(".card:visible").first).to_contain_text("tile<1700><<<1, 64>>>")
    page.locator(".line", has_text="return x * x").click()
    assert "FMUL" in seen(page, ".row.lit")
    assert "in tile<1700>" in seen(page, "#selection")
    assert axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@WIDTHS
def test_a_link_to_a_far_line_lands_on_it(open_at, many, width):
    page = open_at(many, width, f"#line={FAR_LINE}")
    assert "*p = 7;" in seen(page, "#source .lit")
    assert "in last" in seen(page, "#selection")
    for line in (450, 4, 700):
        page.evaluate(f"location.hash = 'line={line}'")
        assert f" {line} " in f" {seen(page, '#source .lit')}"


@WIDTHS
def test_a_findings_link_selects_its_own_launch_of_two_on_a_line(open_at, many, width):
    page = open_at(many, width)
    page.click("#findings li.error .place")
    assert "last<<<1, 4096>>>" in seen(page, "#source .lit")
    expect(page.locator(".verdict:visible")).to_contain_text("1 block × 4,096")
    page.click("#source .lit .chip")
    assert "will fail" in seen(page, "#details p")


@WIDTHS
def test_no_note_is_cut(open_at, many, width):
    page = open_at(many, width, "#line=4")
    overhangs = page.eval_on_selector_all(
        ".routine.shown .note",
        """(notes) => notes.map((note) => {
          const pane = note.closest(".scroll");
          return note.getBoundingClientRect().right - pane.getBoundingClientRect().left - pane.clientWidth;
        })""",
    )
    assert "row * 512" in page.locator(".note:visible").all_inner_texts()
    assert max(overhangs) <= 0


def test_the_keyboard_goes_from_the_table_to_a_register_with_its_focus_in_view(open_page, many):
    page = open_page(many)
    page.keyboard.press("/")
    page.keyboard.type("tile<200>")
    for _ in range(page.locator("#kernels thead button").count() + 2):  # past the table's frame and its headers
        page.keyboard.press("Tab")
    assert seen(page, ":focus-visible") == "tile<200>"
    page.keyboard.press("Enter")
    for key in ("ArrowDown", "k", "k"):
        page.keyboard.press(key)
    assert "return x * x" in seen(page, "#source :focus-visible .lit")
    for key in "nsr":
        page.keyboard.press(key)
    assert "FMUL" in seen(page, ".row.current.sets")
    page.locator("#explained").get_by_role("link", name="tile.cuh:209").press("Enter")
    assert "twice(p[threadIdx.x])" in seen(page, "#source .lit")
    page.keyboard.press("]")
    assert seen(page, ".routine h3") == "tile<2100> | tile<2100>"


def test_of_a_header_on_the_include_path_only_code_with_instructions_is_shown(many):
    assert "x * x;" in many
    assert "unused" not in many.partition('id="workspace"')[2].partition('id="details"')[0]
    assert "7 of 210 lines" in many


def test_an_invalid_address_opens_the_default_view(open_page, two):
    page = open_page(two, "#arch=sm_1&kernel=gone&launch=9&file=x.h&line=99&instruction=SASS.999&register=R1&section=(")
    assert seen(page, ".routine h3") == "scale | scale"


@WIDTHS
def test_the_peak_of_live_registers_leads_to_its_instruction_and_its_line(open_at, two, width):
    page = open_at(two, width, "#arch=sm_75&kernel=_Z5shiftPdi")
    page.get_by_role("button", name="▲ 5 live").click()  # R1, an address and a double
    assert seen(page, ".row.current .live.peak") == "5"
    assert seen(page, ".row.current .address") == "0080"
    assert "LDG.E.64" in seen(page, ".row.current")
    assert seen(page, "#source .lit .chip.device") == "▲ 5 live"
    assert "y[i] += 1" in seen(page, "#source .lit")


def top_of(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def test_reopening_the_selected_kernel_returns_to_its_definition(open_page, many):
    page = open_page(many)
    page.locator("#kernels").get_by_role("link", name="tile<200>").click()
    page.locator("#launch").scroll_into_view_if_needed()
    page.locator("#occupancy a.place:visible").click()
    assert "tile<200><<<1, 64>>>" in seen(page, "#source .lit")
    page.locator("#kernels").get_by_role("link", name="tile<200>").click()
    assert "__global__ void tile" in seen(page, "#source .line")


def test_an_instruction_from_another_file_names_it(open_page, tmp_path):
    (tmp_path / "h.cuh").write_text("\n\n__device__ inline float cube(float x) { return x * x * x; }\n")
    (tmp_path / "k.cu").write_text('#include "h.cuh"\n__global__ void k(float *p) { *p = cube(*p); }\n')
    page = open_page(inspector.to_html(inspector.inspect(tmp_path / "k.cu")))
    assert seen(page, "[data-language=SASS] .inlined").startswith("h.cuh: cube() inlined")
    printed = cuinspect("show", tmp_path / "k.cu", "--view", "sass").stdout.splitlines()
    assert {line.split()[0] for line in printed if re.search(r" [0-9a-f]{4} .*(FMUL|STG)", line)} == {"h.cuh:3", "2"}


@WIDTHS
def test_picking_an_argument_moves_nothing(open_at, strided, width):
    page = open_at(strided, width, "#line=11")
    page.locator("nav").get_by_role("link", name="Launch").click()
    argument = page.locator(".arrival:visible [data-param] button").first
    argument.scroll_into_view_if_needed()
    before = top_of(page, "#launch")
    argument.click()
    expect(page.locator("#details")).to_be_hidden()
    assert top_of(page, "#launch") == pytest.approx(before, abs=1)


@WIDTHS
def test_the_page_opens_on_the_costliest_kernel_and_its_worst_access_is_explained_in_view(open_at, strided, width):
    page = open_at(strided, width)
    assert "kernel=" not in page.url
    page.locator("#figures").get_by_role("link", name="uncoalesced").click()
    assert "sectors per request, ideal 4" in seen(page, "#details p")
    assert "stride" in seen(page, "#details p")
    assert seen(page, "#source .lit")


def test_a_term_is_one_click_from_its_definition(open_page, strided, axe_violations):
    page = open_page(strided, "#line=11")
    page.locator("#details").get_by_role("button", name="uncoalesced").first.click()
    assert seen(page, "#definition dt") == "Coalescing"
    assert axe_violations(page) == []
    page.keyboard.press("Escape")
    expect(page.locator("#definition")).to_be_hidden()
    assert seen(page, "#source .lit")
    page.locator("#occupancy").get_by_role("button", name="Theoretical occupancy").first.press("Enter")
    assert seen(page, "#definition dt") == "Occupancy"


def test_the_address_of_the_table_restores_its_architecture_search_and_order(open_page):
    source = "\n".join(f"__global__ void {name}(int *p) {{ *p = 1; }}" for name in ("add_a", "add_b", "mul"))
    html = inspector.to_html(inspector.inspect_source(source, archs=["75", "90"]))
    page = open_page(html)
    page.locator("#kernels input:visible").fill("add")
    for _ in range(2):
        page.locator("#kernels").get_by_role("button", name="Kernel").click()
    page.locator("#archs").get_by_text("sm_90").click()
    for each in (page, open_page(html, fragment(page))):
        assert seen(each, "#kernels h2") == "3 kernels for sm_90"
        assert seen(each, "#kernels tbody th") == "add_b | add_a"
        expect(each.locator("#kernels input:visible")).to_have_value("add")


def test_a_loops_line_is_a_link(open_page, looped):
    page = open_page(looped)
    page.locator("#loops p", has_text="5 loops are fully unrolled").get_by_role("link", name="line 9").click()
    assert "p[i + 24]" in seen(page, "#source .lit")
    page.locator("#loops td").get_by_role("link").first.click()
    assert "for (int i" in seen(page, "#source .lit")


def test_the_panes_of_a_long_kernel_fill_the_window_and_inlined_notes_add_no_lines(open_page, looped):
    page = open_page(looped, viewport={"width": 1440, "height": 900})
    assert page.locator("[data-language=SASS] .scroll").bounding_box()["height"] > 600
    assert seen(page, "#selection")
    rows = page.locator("[data-language=SASS] .row:has(.inlined):not(:has(.note))")
    assert set(rows.evaluate_all("rows => rows.map((row) => row.offsetHeight)")) == {18}
    rows.first.locator("b").click()
    assert f"{HELPER}() inlined" in seen(page, "#explained")


@WIDTHS
def test_the_navigation_is_one_row_that_stays_in_view(open_at, two, width):
    page = open_at(two, width)
    page.get_by_role("navigation").get_by_role("link", name="Occupancy").click()
    assert seen(page, "#occupancy > h2") == "Occupancy"
    assert seen(page, "nav > a").startswith("Code | Launch | Memory | Profile | Occupancy")
    assert len({link.bounding_box()["y"] for link in page.locator("nav > a").all()}) == 1
    assert "run the command again" not in two


def test_on_a_phone_an_instructions_meaning_and_the_functions_names_are_readable(open_at, two):
    page = open_at(two, 390, "#line=8")
    page.locator("[data-language=SASS] .row.lit:visible b").first.click()
    assert seen(page, ".row.current")
    expect(page.locator("#explained")).to_be_in_viewport(ratio=0.99)
    table = page.locator("#functions .table").first
    table.scroll_into_view_if_needed()
    assert table.evaluate("box => { box.scrollLeft = box.scrollWidth; return box.scrollLeft; }") > 0
    assert seen(page, "#functions td:first-child").startswith("scale")
