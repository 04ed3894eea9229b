import click
import pytest

import inspector
from inspector.api.options import _line_ranges
from inspector.api.showing import ShowOptions
from inspector.errors import InputError
from inspector.render.terminal import to_terminal


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excerpt")
    for part, body in (("a", "x * x"), ("b", "x - 3")):
        (folder / part).mkdir()
        (folder / part / "tile.cuh").write_text(f"__device__ float {part}(float x) {{\n    return {body};\n}}\n")
    includes = '#include "a/tile.cuh"\n#include "b/tile.cuh"\n'
    (folder / "k.cu").write_text(
        includes + "__global__ void k(float *p) {\n    p[1] = a(p[0]);\n    p[3] = b(p[2]);\n}\n"
    )
    inspection = inspector.inspect(folder / "k.cu", archs=["80"])

    def text(view, lines):
        return click.unstyle(to_terminal(ShowOptions((view,), _line_ranges(None, None, lines)).blocks(inspection)))

    return text


@pytest.mark.parametrize("lines", ["a/tile.cuh:2", "./a/tile.cuh:1,2-3", "src/a/tile.cuh:2:3"])
def test_lines_of_a_header_give_its_instructions_alone(shown, lines):
    text = shown("ptx", lines)
    assert "mul.f32" in text
    assert "add.f32" not in text
    assert "st.global" not in text


def test_the_source_and_a_header_can_be_named_together(shown):
    text = shown("split", "4,b/tile.cuh:2")
    assert "p[1] = a(p[0])" in text
    assert "x - 3" in text
    assert "x * x" not in text
    assert "produced no instruction" not in text


@pytest.mark.parametrize(
    ("lines", "cause"),
    [("tile.cuh:2", "may be a/tile.cuh and b/tile.cuh"), ("til.h:2", "not among"), ("a/tile.cuh:9", "ends at line 3")],
)
def test_a_header_that_is_not_one_file_or_too_short_is_refused(shown, lines, cause):
    with pytest.raises(InputError, match=cause):
        shown("ptx", lines)
