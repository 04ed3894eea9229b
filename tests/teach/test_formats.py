"""Each format of document, its includes, and the page of its text. Nothing here compiles."""

import json
import re

import pytest
from support import cuinspect

from inspector.errors import InputError
from inspector.teach.read.files import find_documents, read_document

KERNEL = "__global__ void k(int *p) { *p = 1; }  // déjà vu"
SOURCE = f"// A kernel\n// ANCHOR: k --8<-- [start:k]\n{KERNEL}\n// ANCHOR_END: k --8<-- [end:k]\nint main() {{}}\n"


def notebook(*cells):
    cells = [{"cell_type": "code", "outputs": [], "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": cells}, indent=1, ensure_ascii=False)


DOCUMENTS = {
    "tabs.md": f"````{{tab-set}}\n:::{{tab-item}} HIP\n```cpp\nf();\n```\n:::\n```{{code}} cuda\n{KERNEL}\n```\n````",
    "myst.md": "```{literalinclude} k.cu\n---\nlines: 3\n---\n```",
    "eval.md": f"```{{eval-rst}}\n.. code-block:: cuda\n\n   {KERNEL}\n```",
    "mdbook.md": "```cpp\n{{#include k.cu:k}}\n```",
    "lines.md": "```cpp\n{{#include ./k.cu:3}}\n```",
    "mkdocs.md": '=== "CUDA"\n\n    ```cpp\n    --8<-- "k.cu:k"\n    ```',
    "jekyll.md": f"Text\n{{% highlight cuda linenos %}}\n{KERNEL}\n{{% endhighlight %}}",
    "kramdown.md": f"~~~\n{KERNEL}\n~~~\n{{: .language-cuda}}\n\n~~~\nint x;\n~~~\n{{: .output}}",
    "tabs.rst": f".. tabs::\n\n   .. tab:: SYCL\n\n      .. code-block:: c++\n\n         f();\n\n"
    f"   .. tab:: CUDA\n      .. code-block:: c++\n         :linenos:\n\n         {KERNEL}\n",
    "literal.rst": f"Título\n======\n\nAs in::\n\n    {KERNEL}\n",
    "include.rst": ".. literalinclude:: k.cu\n   :start-after: [start:k]\n   :end-before: [end:k]\n",
    "write.ipynb": notebook("x = 1", f"%%writefile k.cu\n{KERNEL}", "%%writefile a.py\nf();"),
    "magic.ipynb": notebook(f"%%cuda -c '-O3'\n{KERNEL}"),
    "string.ipynb": notebook(f"source = r'''\n{KERNEL}\n'''\nload(source)"),
    "jekyll.txt": f"---\ntitle: T\n---\n> Mind.\n{{: .note}}\n\n{{% include theme.md %}}\n\n    {KERNEL}",
    "python.md": f"```python\nsource = r'''\n{KERNEL}\n'''\ntemplate = '''__global__ %s''' % name\n```",
    "cell.md": f"```{{code-cell}} ipython3\n%%writefile a.cu\n{KERNEL}\n```",
    "raw.md": f"```cpp\n{{% raw %}}\n{KERNEL}\n{{% endraw %}}\n```",
    "shortcode.qmd": '```{.cpp include="k.cu" start-line=3 end-line=3}\n```',
    "hip.md": f"```cpp\nhipMalloc(&p, 4);\n```\n```cpp\n{KERNEL}\n```",
}


@pytest.fixture
def read(tmp_path):
    (tmp_path / "course").mkdir()
    (tmp_path / "course" / "k.cu").write_text(SOURCE)

    def written(name, text):
        (tmp_path / "course" / name).write_bytes(text.encode())
        return read_document(tmp_path / "course" / name)

    return written


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_format_gives_its_one_listing_at_its_line_however_it_is_saved(read, name):
    text = DOCUMENTS[name]
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")):
        document = read(name, saved)
        (listing,) = document.listings
        assert document.log.errors == []
        assert listing.text.strip() == KERNEL
        assert re.search(r"__global__|k\.cu", text.split("\n")[listing.line - 1])


def test_line_numbers_from_a_web_page_are_taken_off(read):
    code = "dim3 grid(2, 4);\n\nk<<<grid, 32>>>(p);  // 3 times 4\nf(5);"
    for glued in (
        "1dim3 grid(2, 4);2 3k<<<grid, 32>>>(p);  // 3 times 44f(5);Next",
        "1 " + "\n".join(f"{n} {line}" for n, line in enumerate(code.split("\n"), 1))[2:],
    ):
        assert [listing.text for listing in read("page.txt", f"Title\n\n{glued}\n").listings] == [code]


@pytest.mark.parametrize(
    ("include", "problem"),
    [
        ("gone.cu", "gone.cu cannot be included: there is no such file"),
        ("../secret.cu", "outside the course's folder"),
        ("link.cu", "outside the course's folder"),
        ("k.cu:nowhere", "has no anchor `nowhere`"),
        ("other.md", "doc.md includes itself: doc.md → other.md → doc.md"),
    ],
)
def test_an_include_that_cannot_be_had_is_named(read, tmp_path, include, problem):
    (tmp_path / "secret.cu").write_text("int hidden;")
    (tmp_path / "course" / "link.cu").symlink_to(tmp_path / "secret.cu")
    (tmp_path / "course" / "other.md").write_text("{{#include doc.md}}")
    document = read("doc.md", f"{{{{#include {include}}}}}\n\n```cuda\n{KERNEL}\n```")
    (found,) = document.log.errors
    assert problem in found
    assert [listing.text for listing in document.listings] == [KERNEL]


def write_all(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def listings_in(folder):
    documents = [read_document(path, course) for path, course in find_documents([folder]).items()]
    assert [error for document in documents for error in document.log.errors] == []
    return [listing for document in documents for listing in document.listings]


def test_sphinx_includes_are_resolved_as_sphinx_does_without_running_conf_py(tmp_path):
    index = """
.. literalinclude:: ../../examples/two.cu
   :start-at: __global__
   :end-before: __global__

.. literalinclude:: /one.cu
   :prepend: void f() {
   :append: }
   :language: cuda

.. include:: ../../examples/two.cu
   :code: cuda
   :start-line: 1

.. include:: parts/part.inc

.. literalinclude:: one.cu
   :diff: ../../examples/two.cu
"""
    files = {
        ".git/HEAD": "",
        "examples/two.cu": "__global__ void a() {}\n__global__ void b() {}\n",
        "docs/source/conf.py": "raise SystemExit",
        "docs/source/one.cu": "g();\n",
        "docs/source/parts/part.inc": ".. literalinclude:: one.cu\n",
        "docs/source/index.rst": index,
    }
    write_all(tmp_path, files)
    expected = ["__global__ void a() {}", "void f() {\ng();\n}", "__global__ void b() {}", "g();"]
    for folder in (tmp_path, tmp_path / "docs" / "source"):
        assert [listing.text for listing in listings_in(folder)] == expected


def test_snippets_hidden_lines_and_shortcodes_follow_the_sites_configuration(tmp_path):
    files = {
        "a/mkdocs.yml": "x: !!python/name:os.system\nmarkdown_extensions:\n- pymdownx.snippets: {base_path: [code]}",
        "a/code/s.cu": "int a;\nint b;\n",
        "a/docs/page.md": '```cpp\n--8<--\ns.cu\n--8<--\n```\n```cpp\n--8<-- "s.cu:-1"\n```\n',
        "b/book.toml": '[output.html.code.hidelines]\ncpp = "~"',
        "b/src/page.md": "```cpp\n~void f() {\n  g();\n~}\n```\n",
        "c/_part.qmd": "```cpp\n{{< include c.cu >}}\n```\n",
        "c/c.cu": "int c;\n",
        "c/page.qmd": "{{< include _part.qmd >}}\n",
    }
    write_all(tmp_path, files)
    listings = listings_in(tmp_path)
    assert [listing.text for listing in listings] == ["int a;\nint b;", "int b;", "  g();", "int c;"]
    assert (listings[1].origin.lines, listings[2].file_text) == ((2,), "void f() {\n  g();\n}")


@pytest.mark.parametrize(
    ("files", "order"),
    [
        (
            {
                "index.rst": ".. toctree::\n\n   part\n   end\n",
                "part.rst": ".. toctree::\n   :glob:\n   :reversed:\n\n   p/*\n",
                **dict.fromkeys(["p/apple.rst", "p/zebra.rst", "end.rst", "aside.rst"], "Text"),
            },
            "index.rst part p/zebra p/apple end aside",
        ),
        (
            {
                "mkdocs.yml": "nav: [index.md, {Basics: [start.md]}, {More: advanced.md}]",
                **dict.fromkeys(["docs/index.md", "docs/start.md", "docs/advanced.md"], "Text"),
            },
            "index.md start advanced",
        ),
        ({"_quarto.yml": "book: {chapters: [z.qmd, a.qmd]}", "a.qmd": "Text", "z.qmd": "Text"}, "z a"),
    ],
)
def test_chapters_come_in_the_order_of_the_table_of_contents(tmp_path, files, order):
    write_all(tmp_path, files)
    assert cuinspect("annotate", ".", "-o", "out", cwd=tmp_path).returncode == 0
    assert re.findall(r'<h2><a href="(.*?)\.html"', (tmp_path / "out" / "index.html").read_text()) == order.split()


def test_mathematics_is_drawn_and_what_is_not_understood_is_named_and_kept(tmp_path, open_page):
    files = {
        "a.md": "It costs $5 or $6: $a*b*c$, $\\nosuch{x}$, $\\href{javascript:1}{y}$, $\\text{<b>}$.\n\n$$x^2$$\n",
        "b.rst": "===  ===\nab   cd\nlong text\n===  ===\n\n.. raw:: html\n\n   <hr>\n\n:math:`n^2`\n",
    }
    write_all(tmp_path, files)
    notes = cuinspect("annotate", ".", "-o", "out", cwd=tmp_path).stderr
    for named in ("\\nosuch", "b.rst:3: docutils reports: Malformed table", "raw directive"):
        assert named in notes
    first, second = (open_page((tmp_path / "out" / name).read_text()) for name in ("a.html", "b.html"))
    assert first.locator("math").all_text_contents() == ["a*b*c", "y", "<b>", "x2"]
    assert first.locator("main :is(em, b, [href^=javascript])").count() == 0
    assert all(text in first.inner_text("main") for text in ("$5 or $6", "\\nosuch{x}"))
    assert all(text in second.inner_text("main") for text in ("long text", "<hr>"))
    assert second.locator("math msup").count() == 1


def test_plain_text_keeps_its_diagrams_tables_and_closing_sections(read):
    diagram = "High address\n +------+\n | z    |  <- 8 bytes\n +------+\nLow address"
    table = f"Name\tMeaning\nstub\t{'very ' * 40}long"
    sections = "1.1 Types\n\nBackground\n\nChapter Summary\n\nSelf-check\nAnswer these in your head first."
    tokens = read("a.txt", f"Title\n\nSome text.\n\n{diagram}\n\n{table}\n\n{sections}\n").tokens
    assert [token.content for token in tokens if token.type == "code_block"] == [f"{diagram}\n"]
    assert sum(token.type == "tr_open" for token in tokens) == 2
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2", "h3", "h2", "h2"]


def test_a_books_settings_widen_its_folder(read, tmp_path):
    (tmp_path / "book.toml").touch()
    (tmp_path / "shared.cu").write_text(KERNEL)
    assert [listing.name for listing in read("doc.md", "```cpp\n{{#include ../shared.cu}}\n```").listings] == [
        "shared.cu"
    ]


def test_a_marker_is_refused_in_rst_and_is_text_in_a_directive(read):
    pair = "<!-- cuinspect show k.cu -->\n<!-- /cuinspect -->\n"
    assert read("doc.md", f"```{{note}}\n{pair}```\n").markers == []
    assert [marker.line for marker in read("doc.md", f":::{{note}}\n{pair}:::\n").markers] == [2]
    with pytest.raises(InputError, match=r"doc\.rst:3: a marker is filled with Markdown"):
        read("doc.rst", f"Text\n\n{pair}")


def test_a_broken_notebook_is_refused(read):
    with pytest.raises(InputError, match="not a valid Jupyter notebook"):
        read("a.ipynb", '{"cells": 3}')


def test_pages_follow_their_documents_and_link_to_each_other(tmp_path, open_page):
    files = {
        "index.rst": "Kurs\n====\n\n.. toctree::\n\n   zuerst\n   dann\n",
        "README.md": "[Notes](plain.txt)",
        "zuerst.rst": "Eins\n####\n\nSiehe :ref:`dort <ziel>` und :doc:`dann`.\n\nTeil\n----\n\n"
        "#. Ein Schritt::\n\n      ls\n\n#. Noch einer\n",
        "dann.md": "---\ntitle: Zwei\nlang: de\n---\n(ziel)=\n## Ziel des Kapitels\n\n[zurück](zuerst.html#teil)\n",
        "steps.md": "1. Look:\n\n```sh\nls\n```\n\n1. Stop.\n",
        "plain.txt": "Notes\n\n1. First, list the files.\n\n$ ls\n\n2. Then stop.\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cuinspect("annotate", ".", "-o", "out", cwd=tmp_path).returncode == 0
    first, second, plain = ((tmp_path / "out" / f"{name}.html").read_text() for name in ("zuerst", "dann", "plain"))
    page = open_page(first)
    links = page.eval_on_selector_all("main a", "links => links.map(link => link.getAttribute('href'))")
    assert links == ["dann.html#label-ziel", "dann.html", "index.rst.html", "dann.html"]
    assert [page.inner_text(tag) for tag in ("h1", "h2")] == ["Eins", "Teil"]
    assert page.locator("ol > li").count() == 2
    for html in ('<html lang="de">', "<title>Zwei ·", "<h1>Zwei</h1>", 'id="label-ziel"', 'href="zuerst.html#teil"'):
        assert html in second
    assert '<ol start="2"' in plain
    assert '<ol start="2"' in (tmp_path / "out" / "steps.html").read_text()
