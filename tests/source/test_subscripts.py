"""What a line reads and writes, and the rows of an array that it declares."""

import pytest

from inspector.source.subscripts import array_shape, references_on


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("out[i] = in[i].y;", {("out[i]", "out", "store"), ("in[i].y", "in", "load")}),
        ("if (i < n) a[b[i]] += 1;", {("a[b[i]]", "a", "load store"), ("b[i]", "b", "load")}),
        ("*(float4 *)&c[i] = v;", {("*(float4 *)&c[i]", "c", "store")}),
        ("x = reinterpret_cast<int2 *>(&a[i])[0];", {("reinterpret_cast<int2 *>(&a[i])[0]", "a", "load")}),
        ("for (int k = 0; k < p->count; ++k) {", {("p->count", "p", "load")}),
        ("atomicAdd(&bins[v], 1);", {("bins[v]", "bins", "atomic")}),
        ("float *row = &a[i * n]; int x = threadIdx.x;", {("a[i * n]", "a", "")}),
    ],
)
def test_references(line, expected):
    assert {(r.text, r.root, " ".join(sorted(r.kinds))) for r in references_on(line)} == expected


@pytest.mark.parametrize(
    ("declarator", "size", "row"),
    [
        ("t[32][32 + PAD]", 4224, 132),
        ("t[N][N]", 1024, 64),
        ("t[N][(16)]", 4096, 64),
        ("t[M][N]", 4096, None),
        ("t[64]", 256, None),
    ],
)
def test_a_row_is_known_where_the_bounds_and_the_size_tell_it(declarator, size, row):
    assert array_shape(f"float other[2], {declarator};", "t").row_bytes(size, 4) == row
