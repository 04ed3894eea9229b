"""What may reach a page or a filled block: only the course's own files, and no path of the author's machine."""

import pytest
from support import cuinspect

SECRET = "hunter2"
IMAGE = '<svg xmlns="http://www.w3.org/2000/svg"/>'
CHAPTER = """\
![photo](../private.svg) ![link](link.svg) [the source](k.cu) [more](../private.cu)

```cuda
#include "../notes.txt"
```

```cuda
#include "../stop.txt"
```

<!-- cuinspect show ../private.cu --view split -->
<!-- /cuinspect -->

<!-- cuinspect show link.cu --view split -->
<!-- /cuinspect -->

<!-- cuinspect show k.cu --view ptx -->
<!-- /cuinspect -->

{{#include ../notes.txt}}
"""


@pytest.fixture
def book(tmp_path):
    folder = tmp_path / "alice" / "book"
    folder.mkdir(parents=True)
    outside = {
        "private.svg": IMAGE,
        "private.cu": f"__global__ void {SECRET}() {{}}\n",
        "private.md": f"# {SECRET}\n",
        "notes.txt": f"{SECRET}\n",
        "stop.txt": f"#error {SECRET}\n",
    }
    for name, text in outside.items():
        (folder.parent / name).write_text(text)
    for suffix in ("svg", "cu", "md"):
        (folder / f"link.{suffix}").symlink_to(f"../private.{suffix}")
    (folder / "k.cu").write_text('#include "../private.cu"\n')
    return folder


def published(book, *arguments):
    out = book.parents[1] / "out"
    result = cuinspect("annotate", book, "-o", out, *arguments)
    return result, "".join(page.read_text() for page in out.glob("*.html"))


def test_no_file_outside_the_course_and_no_path_reaches_a_page(book):
    (book / "a.md").write_text(CHAPTER)
    result, pages = published(book)
    assert result.returncode == 2
    for name in ("private.svg", "link.svg", "notes.txt", "stop.txt", "private.cu", "link.cu", "link.md"):
        assert f"{name} is outside the course's folder" in result.stderr
    for private in (SECRET, "base64", "alice"):
        assert private not in pages
    assert 'href="k.cu"' in pages

    assert cuinspect("annotate", book / "a.md").returncode == 2
    assert (book / "a.md").read_text() == CHAPTER


@pytest.mark.parametrize("way", ["repository", "-I", "argument"])
def test_the_repository_and_the_folders_on_the_command_line_are_part_of_the_course(book, way):
    (book / "a.md").write_text('![photo](../private.svg)\n\n```cuda\n#include "../k.cuh"\n```\n')
    (book.parent / "k.cuh").write_text("__global__ void k() { int unused; }\n__global__ int wrong() {}\n")
    if way == "repository":
        (book.parent / ".git").mkdir()
    result, pages = published(book, *{"repository": [], "-I": ["-I", book.parent], "argument": [book.parent]}[way])
    assert "outside" not in result.stderr
    assert "base64" in pages
    assert "../k.cuh(2): error" in pages
    assert "alice/" not in pages


def test_a_text_file_is_a_chapter_only_with_a_listing_or_a_link_from_the_index(tmp_path):
    files = {
        "index.md": "Your grades come later. Read [the preface](preface.txt).\n",
        "preface.txt": "Preface\n",
        "grades.txt": f"Alice {SECRET}\n",
        "loops.txt": "Loops\n\nvoid f(...) { ... }\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "grades.txt is skipped" in cuinspect("annotate", ".", "-o", "out", cwd=tmp_path).stderr
    assert {page.stem for page in (tmp_path / "out").iterdir()} == {"index", "index.md", "preface", "loops"}
    assert cuinspect("annotate", "grades.txt", "-o", "named.html", cwd=tmp_path).returncode == 0
    assert SECRET in (tmp_path / "named.html").read_text()
