"""Real Sphinx and MkDocs builds, in a browser. Every site has the same listings, so they are compiled once."""

import subprocess
import sys
from textwrap import indent
from types import SimpleNamespace

import pytest

PROGRAM = """\
#include <cstdio>
__global__ void fill(int *p) { p[threadIdx.x] = 1; }
int main() {
    int *p;
    cudaMallocManaged(&p, 4 * sizeof(int));
    fill<<<1, 4>>>(p);
    cudaDeviceSynchronize();
    printf("<last> %d\\n", p[3]);
}
"""
KERNEL = PROGRAM.split("\n")[1]
TYPO = "__global__ void k(int *p) { p[threadidx.x] = 1; }"
MARKDOWN = f"""\
---
title: Lesson
---
# Lesson

<p class="muted">Mine</p>

```cuda
{PROGRAM}```

```python
print(1)
```

This does not compile:

```cuda
{TYPO}
```
"""
RST = f"""\
Index
=====

.. toctree::

   lesson

.. literalinclude:: listing.cu
   :lines: 2
   :emphasize-lines: 1
   :name: kernel

.. code-block:: cuda

{indent(TYPO, "   ")}
"""
SNIPPETS = f'# Index\n\n```cuda hl_lines="1" linenums="1"\n--8<-- "listing.cu:2:2"\n```\n\n```cuda\n{TYPO}\n```\n'
MATERIAL = """\
theme: {name: material, font: false}
markdown_extensions: [pymdownx.superfences, pymdownx.snippets]
plugins: [{cuinspect: {views: [ptx], run: true}}]
"""
SITES = {
    "sphinx": {"conf.py": "extensions = ['inspector.sphinx', 'myst_parser']", "index.rst": RST, "lesson.md": MARKDOWN},
    "mkdocs": {
        "mkdocs.yml": "site_name: A\ntheme: {name: mkdocs, highlightjs: false}\nplugins: [cuinspect]",
        "docs/index.md": "# Index",
        "docs/lesson.md": MARKDOWN,
    },
    "material": {"mkdocs.yml": f"site_name: A\n{MATERIAL}", "docs/index.md": SNIPPETS, "docs/lesson.md": MARKDOWN},
}
DARK = {
    "sphinx": "document.body.dataset.theme = 'dark'",
    "mkdocs": "document.documentElement.dataset.bsTheme = 'dark'",
    "material": "document.body.dataset.mdColorScheme = 'slate'",
}


def build(folder, name, *options):
    strict = ["sphinx", "-W", "-q", ".", "out"] if name == "sphinx" else ["mkdocs", "build", "-s", "-d", "out"]
    strict += [] if name == "sphinx" else ["--no-directory-urls"]
    return subprocess.run([sys.executable, "-m", *strict, *options], cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    built = {}
    for name, files in SITES.items():
        folder = tmp_path_factory.mktemp(name)
        for path, text in {**files, "listing.cu": PROGRAM}.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        built[name] = SimpleNamespace(folder=folder, result=build(folder, name))
    return built


@pytest.fixture
def visit(browser, sites):
    context = browser.new_context(viewport={"width": 380, "height": 800}, color_scheme="dark", offline=True)

    def visited(name, path):
        page = context.new_page()
        page.goto((sites[name].folder / "out" / path).as_uri())
        return page

    yield visited
    context.close()


@pytest.mark.parametrize("name", SITES)
def test_listings_become_cards_that_follow_the_sites_theme_and_leave_the_rest_alone(visit, name):
    page = visit(name, "lesson.html")
    program, announced = page.locator(".cuinspect .card").all()
    assert program.locator(".mark").all_inner_texts()[1::4] == ["D", "H→D"]
    assert "threadidx" in announced.locator(".message.error").inner_text()
    assert "print(1)" in page.locator("pre:not(.cuinspect *)").inner_text()

    program.locator(".fold > summary", has_text="PTX").click()
    program.locator('.line[data-line="2"]').click()
    assert "st.global" in " ".join(program.locator(".row.lit:visible").all_text_contents())
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

    background = "card => getComputedStyle(card).backgroundColor"
    assert program.evaluate(background) == "rgb(255, 255, 255)"  # the site is light, although the system is dark
    page.evaluate(DARK[name])
    assert program.evaluate(background) == "rgb(23, 27, 33)"

    styles = """() => [...document.querySelectorAll('body, body :not(.cuinspect, .cuinspect *)')].map(getComputedStyle)
        .map(style => [style.font, style.color, style.borderLeft, style.paddingLeft, style.boxSizing].join())"""
    page.add_style_tag(content="* { transition: none !important }")
    with_ours = page.evaluate(styles)
    page.eval_on_selector("link[href*='cuinspect.css']", "link => link.remove()")
    assert page.evaluate(styles) == with_ours


def test_only_an_unexpected_failure_stops_a_strict_build(sites):
    assert sites["mkdocs"].result.returncode == 0, sites["mkdocs"].result.stderr
    for name, place in (("sphinx", "index.rst:13: "), ("material", "index.md:7: ")):
        result = sites[name].result
        (warning,) = (line for line in result.stderr.splitlines() if "cuinspect" in line and "WARNING" in line)
        assert result.returncode != 0
        assert place in warning
        assert 'does not compile on its line 1: identifier "threadidx" is undefined' in warning


def test_an_unchanged_page_still_warns_in_the_next_build(sites):
    assert "threadidx" in build(sites["sphinx"].folder, "sphinx").stderr


@pytest.mark.parametrize("name", ["sphinx", "material"])
def test_an_included_excerpt_is_compiled_inside_its_file(visit, name):
    card = visit(name, "index.html").locator("#kernel .card" if name == "sphinx" else ".card.compiled")
    assert card.locator(".highlighted code").inner_text() == KERNEL
    assert "Compiled as line 2 of listing.cu" in card.inner_text()


def test_options_choose_the_views_and_turn_on_running(visit):
    card = visit("material", "lesson.html").locator(".card.compiled")
    assert card.locator(".fold > summary").all_inner_texts() == ["Output", "PTX"]
    assert "<last> 1" in card.inner_text()
    assert "Output" not in visit("mkdocs", "lesson.html").locator(".fold > summary").all_inner_texts()


def test_a_wrong_option_is_named(tmp_path):
    (tmp_path / "index.rst").write_text("Title\n=====\n")
    (tmp_path / "conf.py").write_text("extensions = ['inspector.sphinx']\ncuinspect_views = ['ptxx']")
    result = build(tmp_path, "sphinx")
    assert result.returncode != 0
    assert "There is no view `ptxx`" in result.stderr
