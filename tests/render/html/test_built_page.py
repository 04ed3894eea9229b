"""The page of a built file, in a real browser."""

import shutil
import zipfile

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect
from support import CASES, cuinspect

from inspector import to_html
from inspector.model.program import Kernel, Param
from inspector.render.html.treemap import lay_out
from inspector.render.views.names import short_titles

HOSTILE = "k</script><!--<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def library(built, read):
    """A real Inspection, with the kernels of its first image multiplied."""
    inspection = read(built("a.o"))
    kernels = [
        Kernel(f"_Z{n}", f"f{n % 70}", f"lib::f{n % 70}<{n}>", (), registers=n % 251, code_bytes=128 + n)
        for n in range(49_999)
    ]
    kernels.append(Kernel(HOSTILE, HOSTILE, HOSTILE, (), registers=255, code_bytes=10**9))
    image = replace(inspection.images[0], kernels=tuple(kernels))
    return to_html(replace(inspection, images=(image,), targets=(), binary=replace(inspection.binary, has_code=False)))


def column(page, index):
    return page.locator(f"#kernels tbody td:nth-child({index})").all_inner_texts()


def test_fifty_thousand_kernels_are_sorted_and_searched_with_few_drawn(library, open_page):
    page = open_page(library)
    assert page.inner_text("#kernels [role=status]") == "50,000 rows"
    assert len(column(page, 1)) <= 200
    page.click("#kernels th button:text('Registers')")
    assert column(page, 4)[:3] == ["255", "250", "250"]
    page.fill("#kernels input", "F69< 4997")
    assert column(page, 1) == ["lib::f69<49979>"]
    page.fill("#kernels input", "f69<")
    page.click("#kernels th button:text('Kernel')")
    assert column(page, 1)[:3] == ["lib::f69<69>", "lib::f69<139>", "lib::f69<209>"]
    page.locator("#kernels .more").scroll_into_view_if_needed()
    page.wait_for_selector("#kernels tbody tr:nth-child(150)", state="attached")
    assert "-k NAME" in page.inner_text("#code")


def test_names_stay_text_and_the_first_rows_need_no_script(library, open_page):
    for scripts in (True, False):
        page = open_page(library, java_script_enabled=scripts)
        assert column(page, 1)[0] == HOSTILE
        assert page.locator("img").count() == 0
    assert "The first 100 of 50,000 rows" in page.inner_text("#kernels")


def titles_chosen(page):
    page.wait_for_selector("#kernels .chosen")
    return sorted(column(page, 1))


@pytest.fixture(scope="module")
def namesakes(built, read):
    """Each name is part of another's, and the smallest families fold into one tile."""
    inspection = read(built("a.o"))
    sizes = {"add<1>": 9000, "add<11>": 8000, "add_bias": 7000, "padd<1>": 6000, **{f"z{n}": 99 - n for n in range(50)}}
    kernels = tuple(Kernel(title, title, title, (), code_bytes=size) for title, size in sizes.items())
    image = replace(inspection.images[0], kernels=kernels)
    return to_html(replace(inspection, images=(image,), targets=(), binary=replace(inspection.binary, has_code=False)))


def test_a_tile_selects_exactly_its_kernels_and_back_undoes_it(namesakes, open_page):
    page = open_page(namesakes)
    for tile, titles in (
        (".treemap b:text-is('add')", ["add<11>", "add<1>"]),
        (".treemap i[data-label='add<1>']", ["add<1>"]),
        (".largest button:text-is('add<1>')", ["add<1>"]),
        (".treemap .rest button", ["z45", "z46", "z47", "z48", "z49"]),
    ):
        page.click(tile)
        assert titles_chosen(page) == titles
        page.go_back()
        page.wait_for_selector("#kernels [role=status]:text-is('54 rows')")
    page.go_forward()
    page.reload()
    assert titles_chosen(page) == titles


def test_back_undoes_a_tile_after_a_section_link_and_a_section_link_keeps_it(namesakes, open_page):
    page = open_page(namesakes)
    status = page.locator("#kernels [role=status]")
    page.click("nav a:text('Size breakdown')")
    page.click(".treemap b:text-is('add')")
    expect(status).to_have_text("2 of 54 rows")
    page.click("nav a:text('Runs on')")
    expect(status).to_have_text("2 of 54 rows")
    page.go_back()
    page.go_back()
    expect(status).to_have_text("54 rows")


@pytest.fixture(scope="module")
def templates(built, read):
    """A large family whose names differ only at their ends, a kernel with `offset` in its name, and a tiny family."""
    inspection = read(built("a.o"))
    common = "lib::detail::gemm<lib::Config<lib::RowMajor, lib::Epilogue<float, 4, lib::Relu>, lib::Swizzle<3, 3, 3>"
    sizes = {f"{common}, {n}>>": 9000 for n in range(300)} | {"add_offset": 9000, "tiny<1>": 1500, "tiny<2>": 1500}
    params = (Param(0, 8),)
    kernels = tuple(Kernel(f"_Z{n}x", t, t, params, code_bytes=size) for n, (t, size) in enumerate(sizes.items()))
    image = replace(inspection.images[0], kernels=kernels)
    return to_html(replace(inspection, images=(image,), targets=(), binary=replace(inspection.binary, has_code=False)))


def test_names_show_the_part_that_differs_and_the_search_matches_names_only(templates, open_page):
    page = open_page(templates)
    assert column(page, 1)[7] == "gemm<Config<… 7 …>>"
    assert page.locator(".largest button").nth(7).inner_text() == "gemm<Config<… 7 …>>"
    for words, count in (("offset", 1), ("bytes", 0), ("swizzle 299", 1), ("_Z301x", 1)):
        page.fill("#kernels input", words)
        assert len(column(page, 1)) == count


def test_generated_names_keep_their_ends():
    titles = [
        f"cutlass::Kernel2<cutlass_80_tensorop_f16_s16816gemm_relu_f16_256x64_32x6_{end}>" for end in ("nn", "tn")
    ]
    assert [name[-4:] for name in short_titles(titles).values()] == ["_nn>", "_tn>"]


def test_the_table_is_one_tab_stop_and_a_small_familys_tile_can_be_clicked(templates, open_page):
    page = open_page(templates)
    page.focus("#kernels input")
    for key in ("Tab", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert "Swizzle<3, 3, 3>, 1>>" in page.inner_text("#kernels details[open]")
    page.keyboard.press("Tab")
    assert page.locator("#kernels :focus").count() == 0
    page.click(".treemap button[data-label=tiny]")
    assert titles_chosen(page) == ["tiny<1>", "tiny<2>"]


def test_a_wheels_page_tells_unzipped_from_decompressed_and_a_missing_image_stands_out(
    built, read, open_page, tmp_path
):
    with zipfile.ZipFile(tmp_path / "lib.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(built("libboth.so"), "lib/libboth.so")
    page = open_page(to_html(read(tmp_path / "lib.whl")))
    text = page.inner_text("#bytes")
    assert "unzipped" in text and "decompressed" in text and "unpacked" not in text
    colour = "cell => getComputedStyle(cell).color"
    missing, native = (page.locator(f"#runs-on td:has-text('{words}')").first for words in ("no image", "natively"))
    assert missing.evaluate(colour) != native.evaluate(colour)


@pytest.mark.parametrize("width", [1440, 390])
def test_tiles_work_by_keyboard(namesakes, open_page, width):
    page = open_page(namesakes, viewport={"width": width, "height": 800})
    assert page.locator(".treemap button[tabindex='0']").count() == 1
    page.focus(".treemap button")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert titles_chosen(page) == ["add_bias"]
    page.keyboard.press("Escape")
    page.wait_for_selector(".treemap button[data-label=add_bias]:focus")
    assert len(column(page, 1)) == 54


def test_on_a_phone_tiles_fit_a_finger_and_no_table_scrolls_sideways(namesakes, open_page):
    page = open_page(namesakes, viewport={"width": 390, "height": 800})
    assert min(page.eval_on_selector_all(".treemap button", "all => all.map(b => b.offsetHeight)")) >= 32
    overflow = "all => all.map(table => table.scrollWidth - table.clientWidth)"
    assert set(page.eval_on_selector_all(":is(.long-table, #runs-on) .table", overflow)) == {0}


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_the_page_is_accessible_and_fits(built, read, open_page, axe_violations, scheme, width):
    page = open_page(to_html(read(built("linked"))), color_scheme=scheme, viewport={"width": width, "height": 800})
    assert axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_k_chooses_the_code_and_the_table_still_has_every_kernel(built, open_page, tmp_path):
    result = cuinspect("report", built("a.o"), "-a", "90", "-k", "plain", "-o", tmp_path / "a.html")
    assert result.returncode == 0
    page = open_page((tmp_path / "a.html").read_text())
    assert len(column(page, 1)) == 4
    code = page.text_content("#code")
    assert all(text in code for text in ("only for the kernels that -k selects: plain", ".entry plain", "EXIT"))
    assert "scale" not in code
    assert "runs natively" in page.inner_text("#runs-on")


def test_one_bad_binary_does_not_cost_the_others_their_pages(built, tmp_path):
    (tmp_path / "bad.so").write_bytes(built("libboth.so").read_bytes()[:5000])
    result = cuinspect("report", tmp_path / "bad.so", built("host.o"), "-o", tmp_path / "site")
    assert (result.returncode, "bad.so: offset 0x" in result.stderr) == (2, True)
    assert "contains no device code" in (tmp_path / "site" / "index.html").read_text()


def test_tiles_have_areas_in_proportion_and_do_not_overlap():
    sizes = [500, 433, 78, 25, 25, 7, 1, 300]
    boxes = lay_out(sizes, 200, 100)
    assert [box.width * box.height for box in boxes] == pytest.approx([20_000 * size / sum(sizes) for size in sizes])
    for x, y in ((x + 0.37, y + 0.37) for x in range(0, 200, 3) for y in range(0, 100, 3)):
        assert sum(b.left <= x < b.left + b.width and b.top <= y < b.top + b.height for b in boxes) == 1


def test_ptx_with_line_tables_has_its_python_beside_it_and_no_word_of_a_stub(tmp_path, open_page):
    for name in ("twice.py", "twice_py.ptx"):
        shutil.copy(CASES / "built" / name, tmp_path)
    result = cuinspect("report", tmp_path / "twice_py.ptx", "-o", tmp_path / "k.html")
    assert (result.returncode, result.stderr) == (0, "")
    page = open_page((tmp_path / "k.html").read_text())
    assert page.locator("#source i.k").all_inner_texts() == ["def", "for"]
    assert "STG" in page.inner_text("[data-language=SASS]")
    text = page.inner_text("main")
    assert "come from ptxas" in text and "stub" not in text
