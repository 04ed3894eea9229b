"""Finding listings, commands and markers. Nothing here compiles."""

from pathlib import Path

import pytest
from support import CASES

from inspector.errors import InputError
from inspector.teach.listings.nvcc_lines import commands_by_listing
from inspector.teach.listings.structure import Structure
from inspector.teach.read.classify import kind_of
from inspector.teach.read.document import MAX_LISTINGS, Document
from inspector.teach.read.files import LARGEST_DOCUMENT, find_documents, read_document

KERNEL = "__global__ void k(int *p) { *p = 1; }"
PLAIN = """\
Counting on the GPU

Each thread of the kernel below adds one; the host then prints the sum.

// tally.cu - one atomic a thread
#include <cstdio>

/* The counter lives on the device,
   and every thread of the grid may write to it.

   Nothing resets it. */
__device__ int total;

__global__ void
tally(int step,
      int limit)
{
    atomicAdd(&total, step);

    // a blank line and a sentence of many plain words do not end a listing
}

int main() { tally<<<1, 32>>>(1, 2); }

$ nvcc -arch=sm_86 tally.cu -o tally && ./tally
total = 32

Its PTX starts like this:

.version 7.8
.target sm_86

.visible .entry _Z5tallyii(
    .param .u32 _Z5tallyii_param_0,

An excerpt need not close its brackets, and the text still goes on after it.

tally<<<4, 32>>>(2, 0);

Leave the brackets out and the compiler says

tally.cu(9): error: a __global__ function call must be configured

1 error detected in the compilation of "tally.cu".

• Remember to call cudaFree(p);
"""


def markdown(text):
    return Document(Path("doc.md"), text)


def test_fences_md_has_two_whole_listings_and_a_fragment():
    document = read_document(CASES / "traps" / "fences.md")
    is_whole = {s.line: Structure(s.text).is_whole for s in document.listings}
    assert is_whole == {4: True, 10: True, 19: False}
    assert [s.kind for s in document.snippets if s.kind != "listing"] == ["diagnostics", "other"]


@pytest.mark.parametrize("saved", [PLAIN, "\ufeff" + PLAIN.replace("\n", "\r\n"), PLAIN.replace("    ", "\xa0" * 4)])
def test_plain_text_is_cut_by_shape(saved, tmp_path):
    (tmp_path / "doc.txt").write_bytes(saved.encode())
    document = read_document(tmp_path / "doc.txt")
    found = [(s.line, s.line + s.text.count("\n"), s.kind) for s in document.snippets]
    assert found == [
        (5, 23, "listing"),
        (25, 26, "other"),
        (30, 34, "ptx"),
        (38, 38, "listing"),
        (42, 44, "diagnostics"),
    ]
    assert document.listings[0].name == "tally.cu"
    assert commands_by_listing(document)[document.listings[0]].flags == ("-arch=sm_86",)


def test_a_comment_that_ends_in_a_backslash_does_not_swallow_the_chapter():
    (listing,) = Document(Path("doc.txt"), "int a;  // in C:\\\n\nThe text goes on after the code.\n").listings
    assert listing.text == "int a;  // in C:\\"


def test_two_programs_with_no_text_between_them_are_two_listings():
    program = "#include <cstdio>\n\nint main() {}\n\n"
    assert [s.line for s in Document(Path("doc.txt"), program * 2).listings] == [1, 5]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f'```cuda title="a.cu"\n{KERNEL}\n```', "a.cu"),
        (f"```{{.cpp filename=a.cu}}\n{KERNEL}\n```", "a.cu"),
        (f"~~~C++\n// a.cu: the first try\n{KERNEL}\n~~~", "a.cu"),
        (f"```{{code-block}} cuda\n:caption: a.cu\n\n{KERNEL}\n```", "a.cu"),
        (f"**File:** `a.cu`\n\n```\n{KERNEL}\n```", "a.cu"),
        (f"```cpp\n%%writefile a.cu\n{KERNEL}\n```", "a.cu"),
        (f"```cpp,ignore\n{KERNEL}\n```", None),
        (f"Text\n\n    {KERNEL}\n", None),
        (f"> ```CUDA\n> {KERNEL}\n> ```", None),
        (f'!!! note "Try"\n\n    ```cuda\n    {KERNEL}\n    ```\n', None),
        (f"---\ntitle: x\n---\n```c\n{KERNEL}\n```", None),
    ],
)
def test_a_listing_is_found_however_it_is_fenced(text, name):
    (listing,) = markdown(text).listings
    assert listing.name == name
    offset = listing.text.split("\n").index(KERNEL)
    assert KERNEL in text.split("\n")[listing.line + offset - 1]


@pytest.mark.parametrize(
    ("text", "tag", "kind"),
    [
        ("ld.global.f32 %f1, [%rd4];", "cpp", "ptx"),
        ("/*0010*/ S2R R0, SR_TID.X ;", "", "sass"),
        ("void __device_stub__Z1kv(void){ __cudaLaunchPrologue(1); }", "cpp", "stub"),
        ("Fatbin elf code:\n====\narch = sm_80", "", "fatbin"),
        ("k.cu:4:6: warning: unused variable", "console", "diagnostics"),
        ('__device__ int f() { int r; asm("mov.u32 %0, %laneid;" : "=r"(r)); return r; }', "", "listing"),
        ("void f() {\nerror: return;\n}", "c", "listing"),
        ("nvcc -o a a.cu", "cpp", "other"),
        ("CUDA error: out of memory", "", "other"),
        ("x = 1;", "python", "other"),
    ],
)
def test_the_text_counts_for_more_than_the_tag(text, tag, kind):
    assert kind_of(text, tag) == kind


@pytest.mark.parametrize(
    ("command", "flags", "refused"),
    [
        ("$ nvcc -O3 -arch sm_80 a.cu -o a && ./a -DX", ("-O3", "-arch", "sm_80"), ()),
        ("$> nvcc --keep -c \\\n  -Xcompiler -Wall -DN=4 a.cu  # quick", ("-Xcompiler", "-Wall", "-DN=4"), ()),
        ("!nvcc a.cu -lineinfo -lcublas -L /x > log", ("-lineinfo",), ()),
        ("nvcc -ccbin=mine -G a.cu", ("-G",), ("-ccbin=mine",)),
        ("nvcc -Xcompiler -fplugin=x.so '-DA=$(id)' a.cu", (), ("-Xcompiler -fplugin=x.so", "-DA=$(id)")),
    ],
)
def test_an_nvcc_line_gives_only_harmless_flags(command, flags, refused):
    (found,) = commands_by_listing(markdown(f"```cuda\n{KERNEL}\n```\n```sh\n{command}\n```")).values()
    assert (found.source, found.flags, found.refused) == ("a.cu", flags, refused)


def test_an_nvcc_line_belongs_to_the_listing_that_it_names_or_stands_beside():
    fence = "```cuda\n{}void f();\n```\n"
    document = markdown(
        fence.format("// a.cu\n")
        + fence.format("// b.cu\n")
        + "```\nnvcc -DA a.cu\n```\n# Next\nBuild this with `nvcc -DC c.cu`:\n"
        + fence.format("")
    )
    commands = commands_by_listing(document)
    assert [commands[s].flags if s in commands else None for s in document.listings] == [("-DA",), None, ("-DC",)]


def test_an_nvcc_line_reaches_the_next_listing_across_a_heading_and_the_program_above_an_excerpt():
    def flags(text):
        document = markdown(text)
        commands = commands_by_listing(document)
        return [commands[s].flags if s in commands else None for s in document.listings]

    command, program, excerpt = "```sh\nnvcc -G a.cu\n```\n", "```cuda\nint main() {}\n```\n", "```cuda\nf();\n```\n"
    assert flags(f"{command}# Next\n{program}{program}") == [("-G",), None]
    assert flags(f"{program}{excerpt}# Building\n{command}") == [("-G",), None]


def test_a_quoted_marker_is_text():
    pair = "<!-- cuinspect show a.cu -->\n<!-- /cuinspect -->"
    assert (
        markdown(f"````md\n```\n{pair}\n````\n`<!-- cuinspect show -->`\n\n<!-- cuinspect is handy -->").markers == []
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n<!-- cuinspect show -->\ntext", "doc.md:2: this marker is not closed"),
        (
            "<!-- cuinspect show -->\n\n<!-- cuinspect show -->\n<!-- /cuinspect -->",
            "doc.md:1: this marker is not closed",
        ),
        ("<!-- /cuinspect -->", "doc.md:1: this closing marker has no opening marker"),
        ("<!-- cuinspect shwo -->\n<!-- /cuinspect -->", "doc.md:1: a marker is `show` or `diff`, not `shwo`"),
        ("a\nSee <!-- cuinspect show --> here", "doc.md:2: a marker must be on its own lines"),
        ("<!-- cuinspect show --><!-- /cuinspect -->", "doc.md:1: a marker must be on its own lines"),
        ("<!-- cuinspect show\n<!-- /cuinspect -->", "doc.md:1: this comment has no `-->`"),
        ("<!-- cuinspect setup\nint n;\n-->", "doc.md:1: no listing follows"),
        ("```c\nx;\n```\n" * (MAX_LISTINGS + 1), "501 listings. The limit is 500"),
    ],
    ids=lambda value: value[:40],
)
def test_a_broken_document_is_refused_at_its_line(text, message):
    with pytest.raises(InputError, match=message):
        markdown(text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("big.md", b"a\n" * LARGEST_DOCUMENT, "limit for a document is 2 MB"),
        ("wide.md", "# A".encode("utf-16"), "UTF-16"),
        ("k.cu", b"", "not a Markdown or text file"),
    ],
    ids=["size", "encoding", "kind"],
)
def test_what_is_no_chapter_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / name)


def test_a_folder_gives_its_chapters_once_each_in_reading_order(tmp_path):
    for name in ("ch10.md", "ch2.MD", "notes.txt", "CMakeLists.txt", ".draft.md", "k.cu"):
        (tmp_path / name).touch()
    (tmp_path / "same.md").symlink_to("ch10.md")
    assert [path.name for path in find_documents([tmp_path])] == ["ch2.MD", "ch10.md", "notes.txt"]


def test_a_marker_may_have_the_colon_of_a_source_comment():
    assert len(markdown("<!-- cuinspect: show a.cu -->\n<!-- /cuinspect -->\n<!-- cuinspect: handy -->").markers) == 1
