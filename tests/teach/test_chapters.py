"""An unmodified chapter: its listings' results, its pasted output, and its page in a browser."""

import json
import re
from types import SimpleNamespace

import pytest
from support import cuinspect, tool

CHAPTER = """\
# Clamping

```cuda
#define LIMIT 9
__device__ int clamp_it(int v) { return v > LIMIT ? LIMIT : v; }
__global__ void unrelated() {}
```

## A kernel that needs it

```C
__global__ void fill(int *p) {
    p[threadIdx.x] = clamp_it(N);
}
void go(int *p) { fill<<<1, 4>>>(p); printf("sent"); }
```

```sh
$ nvcc -arch=sm_86 -DN=threadIdx.x -ccbin=mine -c fill.cu
```

```
.version 8.0
.target sm_86
    st.global.u32 [%rd99], %r77;
    tanh.approx.f32 %f1, %f2;
```

```
Fatbin ptx code:
================
arch = sm_86
code version = [8,0]
```

```cpp
void __device_stub__Z4fillPi(int *__par0) {
    __cudaLaunchPrologue(1);
    __cudaSetupArgSimple(__par0, 0UL);
}
```

## A mistake

```
__device__ int half_of(int v) { return v / 2; }
int main() {
    return half_of(4);
}
```

```
nvcc -arch=sm_35 wrong.cu
wrong.cu(7): error: calling a __device__ function("half_of(int)")
from a __host__ function("main") is not allowed
```

```cpp
fill<<<...>>>(p);
```

## Markup

<script>document.title = "ran"</script>

<img src=x onerror="document.title = 'ran'"> <a href="javascript:alert(1)">link</a> <kbd>Ctrl</kbd>

![far](https://example.com/a.png) ![near](dot.svg) [next](more/index.md#top)
"""

STUB = "void __device_stub__Z4fillPi(int *__par0)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    (folder / "clamp.md").write_text(CHAPTER)
    (folder / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>')
    (folder / "more").mkdir()
    (folder / "more" / "index.md").write_text("# Top\n")
    (folder / "index.txt").write_text("Preface\n\nNo code here.\n")
    result = cuinspect("annotate", ".", "-o", "out", cwd=folder)
    return SimpleNamespace(folder=folder, result=result, html=(folder / "out" / "clamp.html").read_text())


def test_json_gives_each_listing_its_status(site):
    result = cuinspect("annotate", "clamp.md", "--json", cwd=site.folder)
    listings = [(4, "compiled"), (12, "compiled"), (46, "failed"), (59, "fragment")]
    facts = json.loads(result.stdout)
    assert (facts["schema"], facts["blocks"], facts["listings"][0]["file"]) == (1, [], "clamp.md")
    assert [(listing["line"], listing["status"]) for listing in facts["listings"]] == listings
    assert [listing["announced"] for listing in facts["listings"]] == [False, False, True, False]
    assert (site.folder / "clamp.md").read_text() == CHAPTER


def test_the_terminal_reports_each_listing(site):
    assert site.result.returncode == 0  # the chapter announces its one failure
    assert re.search(
        r"clamp.md:12: compiled for sm_86\..*LIMIT and clamp_it from the listing on line 4", site.result.stdout
    )
    assert "clamp.md:46: failed on line 48, as expected: calling a __device__" in site.result.stdout
    assert "clamp.md:19: -ccbin=mine was ignored" in site.result.stderr


def test_pasted_output_is_compared_with_the_toolkit(site):
    (site.folder / "empty.cu").touch()
    version = re.search(r"\.version (\S+)", tool("nvcc", "-ptx", "empty.cu", "-o", "/dev/stdout", cwd=site.folder))[1]
    said = re.findall(r"clamp.md:(\d+): (quoted .*)", re.sub(r"nvcc [\d.]+", "nvcc", site.result.stdout))
    assert said == [
        ("23", f"quoted .version 8.0; nvcc gives {version}"),
        ("23", "quoted tanh.approx.f32 %f1, %f2; nvcc gives no such line"),
        ("30", f"quoted code version = [8,0] for the ptx code; nvcc gives [{version.replace('.', ',')}]"),
        ("37", f'quoted {STUB}; the closest line from nvcc is __attribute__((visibility("hidden"))) {STUB}'),
        ("53", "quoted at line 7; nvcc gives it at line 3"),
    ]


def test_a_failure_that_the_chapter_does_not_announce_is_a_finding(site, tmp_path):
    (tmp_path / "a.md").write_text(re.search(r"(?s)```\n__device__ int half_of.*?```", CHAPTER)[0])
    assert cuinspect("annotate", tmp_path / "a.md").returncode == 1


def test_a_comment_that_denies_an_error_announces_none(tmp_path):
    listing = "// We will not get a compile error here.\nvoid f() { int *p = malloc(4); }"
    (tmp_path / "c.md").write_text(f"```c\n{listing}\n```\n")
    result = cuinspect("annotate", "c.md", "-o", "c.html", cwd=tmp_path)
    assert result.returncode == 1
    assert "rejects some valid C" in result.stdout
    assert "rejects some valid C" not in (tmp_path / "c.html").read_text()  # advice is for the author


def test_footnotes_and_alerts_keep_their_text_and_a_lone_kernel_is_not_called_unused(tmp_path):
    (tmp_path / "c.md").write_text(
        "Said[^1], [here].\n\n[^1]: Ibid.\n\n[here]: other.md\n\n> [!NOTE]\n> Mind.\n\n"
        "```cuda\n__global__ void k() {}\n```\n"
    )
    cuinspect("annotate", "c.md", "-o", "c.html", cwd=tmp_path)
    html = (tmp_path / "c.html").read_text()
    for text in ('<a href="#footnote-1">', "<p>Ibid.</p>", '<a href="other.md">here', "<strong>Note:</strong>"):
        assert text in html
    assert "Launch it or remove it" not in html


def test_a_folder_gives_a_page_for_each_chapter_and_an_index(site):
    links = re.findall(r'<h2><a href="(.*?)">(.*?)<', (site.folder / "out" / "index.html").read_text())
    assert links == [("clamp.html", "Clamping"), ("index.txt.html", "Preface"), ("more/index.html", "Top")]
    assert all((site.folder / "out" / link).is_file() for link, _ in links)
    assert 'href="more/index.html#top"' in site.html


def test_a_listing_has_its_gutter_and_unfolds(site, open_page):
    card = open_page(site.html).locator("#line-12")
    assert card.locator(".mark").all_inner_texts() == ["D", "D", "D", "H→D"]
    for title, expected in (("Launch", "__cudaPushCallConfiguration(1, 4)"), ("SASS", "STG"), ("PTX", "st.global")):
        assert expected not in card.inner_text()
        card.locator(".fold > summary").get_by_text(title, exact=True).click()
        assert expected in card.inner_text()
    assert "unrelated" not in card.text_content()
    card.locator('.line[data-line="2"]').click()
    assert any("st.global" in row for row in card.locator(".row.lit").all_text_contents())


def test_an_error_stands_at_its_line_and_a_fragment_gives_its_reason_on_request(site, open_page):
    page = open_page(site.html, java_script_enabled=False)
    assert "half_of(int)" in page.inner_text('#line-46 .line[data-line="3"] + .message')
    assert "cannot build sm_35" in page.inner_text("#line-46 .assumed")
    fragment = page.locator("#line-59")
    assert fragment.locator(".mark").all_inner_texts() == [""]
    assert "in place of some code" not in fragment.inner_text()
    fragment.locator("summary").click()
    assert "in place of some code" in fragment.inner_text()


@pytest.mark.parametrize(
    ("line", "term"), [(23, ".version"), (23, "tanh.approx.f32"), (30, "code version"), (37, "__cudaLaunchPrologue")]
)
def test_pasted_output_is_explained(site, open_page, line, term):
    assert term in open_page(site.html).locator(f"#line-{line} td:first-child").all_text_contents()


def test_html_in_a_chapter_stays_text(site, open_page):
    page = open_page(site.html)
    assert page.title() == "Clamping · cuinspect"
    assert page.locator("main script, [onerror], [href^='javascript']").count() == 0
    assert '<script>document.title = "ran"</script>' in page.inner_text("main")
    assert page.inner_text("kbd") == "Ctrl"
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)") == [8]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 380)])
def test_the_page_is_accessible_and_fits(site, open_page, axe_violations, scheme, width):
    page = open_page(site.html, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.locator("#line-12 .fold > summary", has_text="Launch").click()
    assert axe_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_listing_says_first_where_it_runs_and_can_be_copied(site, open_page):
    page = open_page(site.html, permissions=["clipboard-read", "clipboard-write"])
    card = page.locator("#line-12")
    assert re.search(r"Line 4 launches fill with 1 block\b.* 4 threads", card.locator(".summary").inner_text())
    assert "from listing 1" in card.locator(".assumed").inner_text()
    assert card.locator(".fold > summary").first.inner_text() in ("Threads", "Timeline")
    assert "fill.cu:" not in " ".join(card.locator(".group > summary").all_text_contents())
    card.get_by_role("button", name="Copy").click()
    card.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == re.search(r"(?s)```C\n(.*?)```", CHAPTER)[1]


def test_a_phone_has_the_contents_and_paper_has_no_controls(site, open_page):
    page = open_page(site.html, viewport={"width": 380, "height": 800})
    page.click("#contents summary")
    page.click("#contents a >> text=A mistake")
    assert page.url.endswith("#a-mistake")
    assert page.get_attribute("[rel=next]", "href") == "index.txt.html"
    page.emulate_media(media="print")
    assert not any(control.is_visible() for control in page.locator("nav, .copy, .fold > summary").all())
    assert page.locator("#line-12 .printed svg").first.is_visible()


DETAILS = """\
A heading that names cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
===========================================================================

cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
------------------------------------------------------

.. figure:: dot.svg
   :width: 120px

.. code-block:: cuda
   :emphasize-lines: 2

   constexpr int twice(int x) { return 2 * x; }
   __global__ void hello() { printf("Hello %d\\n", twice(threadIdx.x)); }

.. code-block:: cuda

   hello<<<1, 2>>>();
   cudaDeviceSynchronize();  // a comment that is long enough to push the label far beyond the edge of a phone
"""


def test_a_card_describes_the_listing_and_not_its_wrapper_and_fits_a_phone(site, open_page):
    (site.folder / "details.rst").write_text(DETAILS)
    cuinspect("annotate", "details.rst", "-o", "details.html", cwd=site.folder)
    page = open_page((site.folder / "details.html").read_text(), viewport={"width": 380, "height": 800})
    kernel, launch = page.locator(".card").all()
    assert "CPU" not in kernel.locator(".summary").inner_text()
    assert "Hello 62" in kernel.inner_text()
    assert kernel.locator(".highlighted").get_attribute("data-line") == "2"
    assert "excerpt" not in launch.inner_html()
    label = launch.locator(".chip").last.bounding_box()
    assert label["x"] + label["width"] <= 380
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.locator("img").bounding_box()["width"] == 120
