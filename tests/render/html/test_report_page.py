"""The report in a real browser. The `open_page` fixture fails on any request or console error."""

import pytest
from playwright.sync_api import expect
from support import SAMPLES, cuinspect

import inspector


@pytest.fixture(scope="module")
def both_sides():
    return inspector.to_html(inspector.inspect(SAMPLES / "04_both_sides.cu"))


@pytest.fixture(scope="module")
def two_archs():
    return inspector.to_html(inspector.inspect(SAMPLES / "16_architectures.cu"))


@pytest.fixture(scope="module")
def failed():
    return inspector.to_html(inspector.inspect(SAMPLES / "05_wrong_side.cu"))


def lit(page, language):
    return page.locator(f'.listing[data-language="{language}"]:visible .row.lit')


def test_a_line_lights_its_instructions_inlined_ones_too(open_page, both_sides):
    page = open_page(both_sides)
    page.click("#L10")
    expect(lit(page, "PTX").filter(has_text="fma.rn.f32")).to_have_count(1)
    expect(lit(page, "SASS").filter(has_text="STG")).to_have_count(1)
    expect(lit(page, "PTX").filter(has_text="ret;")).to_have_count(0)
    page.click("#L6")
    expect(lit(page, "PTX")).to_contain_text(["sub.f32", "fma.rn.f32"])
    expect(lit(page, "SASS").filter(has_text="STG")).to_have_count(0)


def test_an_instruction_lights_its_line_and_the_call(open_page, both_sides):
    page = open_page(both_sides)
    page.locator(".row", has_text="FFMA").locator(".at").click()
    expect(page.locator("#source .line.lit")).to_have_id("L6")
    expect(page.locator("#source .line.caller")).to_have_id("L10")
    assert "line=6" in page.url


def test_a_host_line_shows_what_the_host_compiler_got(open_page, both_sides):
    page = open_page(both_sides, "#line=16")
    expect(page.locator("#selection")).to_contain_text("__cudaPushCallConfiguration(1, 64)")


def test_an_argument_is_followed_from_the_call_to_the_constant_bank(open_page, both_sides):
    page = open_page(both_sides)
    page.locator(".arrival").get_by_role("button", name="t", exact=True).click()
    expect(page.locator(".card .lit")).to_contain_text(["0.25f", "__par1", "c[0x0][0x168]"])
    expect(lit(page, "PTX")).to_contain_text(["param_1"])
    expect(lit(page, "SASS")).to_contain_text(["c[0x0][0x168]"])


def test_the_switch_changes_architecture_and_the_fragment_restores_it(open_page, two_archs):
    page = open_page(two_archs, "#line=9")
    expect(lit(page, "PTX").filter(has_text="shfl.sync")).to_have_count(5)
    page.locator("#archs").get_by_text("sm_80").click()
    expect(lit(page, "PTX")).to_have_count(0)
    page.click("#L6")
    again = open_page(two_archs, page.url[page.url.index("#") :])
    expect(lit(again, "SASS")).to_contain_text(["REDUX"])


def test_the_keyboard_does_it_all(open_page, two_archs):
    page = open_page(two_archs, "#line=5")
    for key in "jjka":
        page.keyboard.press(key)
    expect(lit(page, "PTX")).to_contain_text(["redux.sync"])
    page.keyboard.press("v")
    expect(page.locator("#L6 .as-device")).to_be_visible()
    expect(page.locator("#L9 .as-device")).to_be_hidden()
    expect(page.locator("#L4 .as-host")).to_contain_text("volatile")
    page.keyboard.press("Escape")
    expect(page.locator(".lit")).to_have_count(0)
    page.keyboard.press("?")
    expect(page.locator("#keys")).to_be_visible()


def test_after_a_failed_compile_the_diagnostics_come_first_and_at_their_line(open_page, failed):
    page = open_page(failed)
    assert page.locator("#diagnostics").bounding_box()["y"] < page.locator("#split").bounding_box()["y"]
    expect(page.locator("#L7 + .diagnostic")).to_contain_text("calling a __device__ function")


def test_every_row_of_a_very_long_table_is_reached_by_filtering_and_by_scrolling(open_page):
    source = "\n".join(f"void f{n}() {{}}" for n in range(250))
    table = open_page(inspector.to_html(inspector.inspect_source(source))).locator("#functions")
    last = table.locator("tbody tr").last
    table.scroll_into_view_if_needed()
    expect(last).to_be_hidden()
    table.get_by_role("searchbox").fill("f249")
    expect(last).to_be_visible()
    table.get_by_role("searchbox").fill("")
    table.locator(".table").evaluate("box => box.scrollTop = 100")
    expect(table.locator("tbody tr:visible")).to_have_count(250)


def test_it_reads_with_scripts_off(open_page, both_sides):
    page = open_page(both_sides, java_script_enabled=False)
    for text in ("fma.rn.f32", "FFMA", "__cudaSetupArgSimple"):
        expect(page.get_by_text(text).first).to_be_visible()


def test_source_text_stays_text(open_page):
    trap = '</script></pre><img src=x onerror="document.title=1">{{ 7 * 7 }}'
    source = f'// {trap}\n#warning {trap}\n#include <cstdio>\n__global__ void k() {{ printf(R"({trap})"); }}'
    page = open_page(inspector.to_html(inspector.inspect_source(source, name="<img src=y>.cu")))
    expect(page.locator("#L1")).to_contain_text(trap)
    expect(page.locator("h1")).to_have_text("<img src=y>.cu")
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("name", "scheme", "width"),
    [
        ("both_sides", "light", 1440),
        ("two_archs", "dark", 1440),
        ("failed", "dark", 390),
    ],
)
def test_no_axe_violations_and_no_sideways_scrolling(request, open_page, axe_violations, name, scheme, width):
    viewport = {"width": width, "height": 800}
    page = open_page(request.getfixturevalue(name), "#line=6", color_scheme=scheme, viewport=viewport)
    assert axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_samples_index_has_a_lesson_and_a_page_for_each(tmp_path, open_page, axe_violations):
    assert cuinspect("report", SAMPLES, "-o", tmp_path / "site").returncode == 0
    page = open_page((tmp_path / "site" / "index.html").read_text())
    links = page.locator("li h2 a")
    names = [link.get_attribute("href") for link in links.all()]
    assert names == [f"{source.stem}.html" for source in sorted(SAMPLES.glob("*.cu"))]
    assert all((tmp_path / "site" / name).is_file() for name in names)
    expect(links.first).to_have_text("Hello from the GPU")
    expect(page.get_by_text("as expected")).to_have_count(1)
    expect(page.locator("li", has_text="10_too_many_threads")).to_contain_text("1 finding: The launch of")
    expect(page.locator("li", has_text="03_vector_add")).not_to_contain_text("finding")
    assert axe_violations(page) == []


def test_a_line_far_down_a_long_source_is_reached_by_link_and_by_scrolling(open_page):
    html = inspector.to_html(inspector.inspect_source("__global__ void k(int *p) {" + "\n" * 1500 + "*p = 1;\n}"))
    page = open_page(html, "#line=1501")
    expect(page.locator("#L1501.lit")).to_be_in_viewport()
    expect(lit(page, "SASS").filter(has_text="STG")).to_have_count(1)
    page.locator("#source .scroll").evaluate("pane => pane.scrollTop = pane.scrollHeight * 0.6")
    expect(page.locator("#L905")).to_be_in_viewport()


def test_a_report_for_two_architectures_compares_them_and_says_where_it_runs(open_page, two_archs):
    page = open_page(two_archs)
    expect(page.locator("#changes")).to_contain_text("redux.sync")
    expect(page.locator("#runs-on")).to_contain_text("sm_90")


def test_a_library_on_the_include_path_adds_only_the_function_that_is_called(tmp_path):
    def page(functions):
        folder = tmp_path / str(functions)
        folder.mkdir()
        lines = (f"__device__ inline int f{n}(int x) {{ return x * x + {n}; }}\n" for n in range(functions))
        (folder / "library.h").write_text("".join(lines))
        (folder / "k.cu").write_text("#include <library.h>\n__global__ void k(int *p) { *p = f70(*p); }\n")
        return inspector.to_html(inspector.inspect(folder / "k.cu", flags=[f"-I{folder}"]))

    small, large = page(200), page(1000)
    assert "1 of 1,000 lines" in large
    assert len(large) - len(small) < 100
