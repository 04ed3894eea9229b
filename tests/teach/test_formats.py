"""Each format of document, its includes, and the page of its text. Nothing here compiles."""

import json
import re

import pytest
from support import cuinspect

from inspector.errors import InputError
from inspector.teach.read.files import read_document

KERNEL = "__global__ void k(int *p) { *p = 1; }  // déjà vu"
SOURCE = f"// ANCHOR: k\n// --8<-- [start:k]\n{KERNEL}\n// --8<-- [end:k]\n// ANCHOR_END: k\nint main() {{}}\n"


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
        assert document.include_problems == []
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
        ("k.cu:nowhere", "lacks the part"),
        ("other.md", "doc.md includes itself: doc.md → other.md → doc.md"),
    ],
)
def test_an_include_that_cannot_be_had_is_named(read, tmp_path, include, problem):
    (tmp_path / "secret.cu").write_text("int hidden;")
    (tmp_path / "course" / "link.cu").symlink_to(tmp_path / "secret.cu")
    (tmp_path / "course" / "other.md").write_text("{{#include doc.md}}")
    document = read("doc.md", f"{{{{#include {include}}}}}\n\n```cuda\n{KERNEL}\n```")
    (found,) = document.include_problems
    assert problem in found
    assert [listing.text for listing in document.listings] == [KERNEL]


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
