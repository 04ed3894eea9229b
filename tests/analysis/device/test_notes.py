import re
from pathlib import Path

import pytest
from support import CASES

import inspector
from inspector.analysis.device.listing import branch_targets
from inspector.formats.ptx.module import parse_ptx
from inspector.lift.functions import lift_function
from inspector.render.views.device.arrows import draw_gutter
from inspector.render.views.device.code import ListingBuilder

ARCHS = ["sm_80", "sm_90", "sm_120"]


@pytest.fixture(scope="module")
def listings():
    inspection = inspector.inspect(Path(__file__).with_name("notes.cu"), archs=ARCHS)
    listers = {str(target.arch): ListingBuilder(inspection, target) for target in inspection.targets}
    return {
        (arch, listing.language, listing.title): listing
        for arch, lister in listers.items()
        for listing in (*lister.ptx(), *lister.sass())
    }


@pytest.fixture(params=[(arch, language) for arch in ARCHS for language in ("ptx", "sass")], ids="-".join)
def notes(request, listings):
    """The notes of a kernel's instructions whose text has this pattern."""

    def found(kernel, pattern=""):
        rows = listings[(*request.param, kernel)].rows
        return [row.comment for row in rows if row.is_instruction and re.search(pattern, row.text)]

    return found


STORE = r"st\.\S*global|STG"


def test_the_index_the_guard_and_the_elements_get_the_sources_names(notes):
    assert "i = blockIdx.x * blockDim.x + threadIdx.x" in notes("add", r"mad\.lo|IMAD")
    assert "if i >= n" in notes("add", "bra|EXIT")
    assert sorted(notes("add", r"ld\.global|LDG")) == ["a[i]", "b[i]"]
    assert notes("add", STORE) == ["c[i] = a[i] * 0.1f + b[i]"]


def test_a_constant_in_an_index_may_be_spelt_in_any_way():
    inspection = inspector.inspect(CASES / "constant_in_index.cu")
    notes = [row.comment for listing in ListingBuilder(inspection, inspection.targets[0]).ptx() for row in listing.rows]
    assert notes.count("i = blockIdx.x * 256 + threadIdx.x") == notes.count("&x[i]") == 4


def test_a_value_read_before_a_store_is_no_longer_called_by_its_element(notes):
    assert notes("rotate", STORE) == ["a[threadIdx.x] = b[threadIdx.x]", "b[threadIdx.x] = …"]


def test_a_loops_index_is_not_given_its_first_value(notes):
    assert notes("stride", STORE) == ["to a[…]"]
    assert any(note.startswith("back") for note in notes("stride", "bra|BRA"))


def test_reinterpreted_bits_and_members_get_no_exact_note(notes):
    assert not any("+" in note for note in notes("punned"))
    assert notes("punned", STORE)[1] == "to p[…]"


def test_signedness_that_differs_from_the_declaration_shows_as_a_cast(listings):
    found = [row.comment for row in listings["sm_80", "ptx", "ranged"].rows]
    assert "(unsigned)(n - 1) > 6" in found
    assert "a[0] = (int)u >> 3" in found


def test_signedness_shows_through_widening_and_arithmetic(listings):
    found = {row.comment for row in listings["sm_80", "ptx", "widened"].rows}
    assert found >= {"a[0] = (int)u", "a[1] = (unsigned)n", "if (int)(u + 1) >= n"}


def test_an_operand_is_not_passed_off_as_the_result(listings):
    rows = listings["sm_80", "sass", "widened"].rows
    assert [row.comment for row in rows if "IABS" in row.text and "c[0x0]" in row.text] == ["abs(n)"]
    assert "uses a" in [row.note for row in listings["sm_80", "sass", "punned"].rows]


@pytest.mark.parametrize("arch", ARCHS)
def test_two_volatile_reads_are_not_one_value(listings, arch):
    assert [row.comment for row in listings[arch, "ptx", "reread"].rows if "st." in row.text] == ["a[0] = …"]


def test_constant_bank_addresses_are_named_on_each_layout(listings):
    for arch in ARCHS:
        rows = listings[arch, "sass", "sizes"].rows
        stored = {}
        held = {}
        for row in filter(lambda row: row.is_instruction, rows):
            registers = re.findall(r"\bR\d+", row.text)
            if "STG" in row.text:
                offset = re.search(r"\+(0x\w+)\]", row.text)
                stored[int(offset[1], 16) // 8 if offset else 0] = held[registers[-1]]
            elif registers:
                held[registers[0]] = row.comment
        assert stored == dict(enumerate(f"{name}.{axis}" for name in ("blockDim", "gridDim") for axis in "xyz"))


def gutter(body):
    (routine,) = parse_ptx(f".version 8.0 .target sm_80 .entry k() {{ .reg .pred p; {body} }}").functions
    return draw_gutter(branch_targets(lift_function(routine)), len(routine.body))[1:]


def test_a_loop_is_drawn_inside_the_branch_that_skips_it():
    assert gutter("@p bra END; TOP: nop; @p bra TOP; END: ret;") == ["╭──", "│╭▸", "││ ", "│╰─", "╰─▸", "   "]


def test_a_label_that_inline_assembly_repeats_belongs_to_its_own_scope():
    assert gutter("{ L: bra L; } { L: bra L; }") == ["  ", "╭▸", "╰─", "  "] * 2


def test_a_branch_that_finds_no_free_lane_points_its_way():
    labels = "ABCDE"
    rows = gutter("".join(f"bra {name};" for name in labels) + "".join(f"{name}: " for name in reversed(labels)))
    assert (rows[0].strip(), rows[-1].strip()) == ("↓", "▸")


def test_a_constant_loaded_through_the_half_unit_is_no_floating_point_work():
    inspection = inspector.inspect_source("__global__ void k(int *p) { p[threadIdx.x] = 7; }", archs=["sm_80"])
    (listing,) = ListingBuilder(inspection, inspection.targets[0]).sass()
    assert any("HFMA2" in row.text for row in listing.rows)
    assert "float" not in dict(listing.mix)


def test_an_index_that_may_be_negative_and_a_local_of_another_type_show_their_casts():
    inspection = inspector.inspect_source("""
        __global__ void half(int *o) { int i = blockIdx.x * blockDim.x + threadIdx.x; o[0] = i / 2; }
        __global__ void below(int *o) { o[0] = ((int)threadIdx.x - 5) >> 1; }
        __global__ void named(int *o) { int i = threadIdx.x - 5; o[0] = i >> 1; }
        __global__ void other(int *o, int n) { unsigned j = n + 5; o[0] = (int)j >> 1; }
        __global__ void mixed(int *o, int n) { int t = threadIdx.x; o[t] = threadIdx.x < n; }
        __global__ void index(int *o, int n) { o[0] = (int)threadIdx.y / n; }
        __global__ void quotient(int *o, unsigned u, unsigned v) { o[0] = (int)(u / v) >> 1; }
        __global__ void chosen(int *o, unsigned u, unsigned v, int n) { o[0] = (int)(n > 1 ? u : v) / n; }
        __global__ void wide(long *o, size_t z, int n) { int low = z + 1; o[low] = (z + 1) >> 40; o[0] = 1L << n; }
    """)
    found = {row.comment for listing in ListingBuilder(inspection, inspection.targets[0]).ptx() for row in listing.rows}
    assert found >= {"(unsigned)i >> 31", "o[0] = (int)(threadIdx.x - 5) >> 1", "o[0] = i >> 1", "o[0] = (int)j >> 1"}
    assert found >= {"t < (unsigned)n", "(int)threadIdx.y / n", "(int)(u / v) >> 1", "(int)(n > 1 ? u : v) / n"}
    assert found >= {"(z + 1) >> 40", "(long)1 << n"}
