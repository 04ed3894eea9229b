"""Chapters whose verdicts are known: `tests/cases/chapters`, and a course of excerpts."""

import json

import pytest
from click.testing import CliRunner
from support import CASES

from inspector.cli import cli

COURSE = """\
# Excerpts

```cuda
for (int i = 0; i < n; ++i)   // the first lines of a whole that comes later
    x[i] = i;
...
scale<<<1, n>>>(x, 2.0f);
```

```cuda
#include <cstdio>
#define CHECK(call) (call)
__global__ void scale(float *x, float a) { x[threadIdx.x] *= a; }
int main() {
    int n = 32;
    float *x;
    CHECK(cudaMallocManaged(&x, n * sizeof(float)));
    for (int i = 0; i < n; ++i) x[i] = i;
    puts("go");
    scale<<<1, n>>>(x, 2.0f);
}
```

```cuda
__shared__ float tile[TILE][TILE];
tile[threadIdx.y][threadIdx.x] = in[row * width + threadIdx.x];
// and on the host:
CHECK(cudaEventRecord(done[k], stream));
scale<<<blocks, 256, 0, stream>>>(d_x + offset, gain);
```

```cuda
int i = threadIdx.x;
out[i] = in[i] % 2.5f;
```

```cuda
#include <not_installed.h>
int main() {}
```

```cuda
__global__ void k(int *result) { resutl[0] = 1; }
```
"""


def annotate(*arguments):
    result = CliRunner().invoke(cli, ["annotate", "--json", *map(str, arguments)], catch_exceptions=False)
    return json.loads(result.stdout)["listings"]


@pytest.fixture(scope="module")
def verdicts():
    found = {}
    for listing in annotate(CASES / "chapters", "--run"):
        found.setdefault(listing["file"].rpartition("/")[2], []).append(listing)
    return found


@pytest.fixture(scope="module")
def excerpts(tmp_path_factory):
    path = tmp_path_factory.mktemp("course") / "excerpts.md"
    path.write_text(COURSE)
    return annotate(path)


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("appended.ipynb", "compiled compiled compiled compiled"),
        ("dots.md", "fragment failed fragment fragment compiled"),
        ("fails_at_link.md", "failed"),
        ("flags_above.rst", "compiled"),
        ("flattened.txt", "compiled"),
        ("in_directive.md", "compiled"),
        ("included.md", "compiled"),
        ("included_mdbook.md", "compiled"),
        ("one_block.rst", "compiled"),
        ("opens_with_rule.md", "compiled"),
        ("other_error.md", "failed"),
        ("own_errors.md", "failed failed failed failed failed failed failed fragment"),
        ("other_languages.rst", ""),
        ("pasted.md", "compiled compiled"),
        ("plain_c.md", "compiled"),
        ("promised_errors.md", "compiled announced announced"),
    ],
)
def test_each_listing_has_its_status(verdicts, name, statuses):
    found = ("announced" if listing["announced"] else listing["status"] for listing in verdicts.get(name, ()))
    assert " ".join(found) == statuses


@pytest.mark.parametrize(
    ("name", "index", "key", "words"),
    [
        ("dots.md", 1, "summary", "clock64_t"),
        ("dots.md", 2, "summary", "no line continuations"),
        ("dots.md", 4, "summary", "never instantiated, so its body was not checked"),
        ("fails_at_link.md", 0, "summary", "fails to link"),
        ("flags_above.rst", 0, "summary", "-rdc=true"),
        ("one_block.rst", 0, "assumed", "a host function"),
        ("pasted.md", 1, "remarks", "quotes `16` as its output, but the program prints `12`"),
        ("promised_errors.md", 0, "remarks", "accepts it"),
    ],
)
def test_the_cause_is_named(verdicts, name, index, key, words):
    assert words in str(verdicts[name][index][key])


def test_an_error_that_a_guess_caused_is_not_shown(verdicts):
    *_, mixed, guessed = verdicts["own_errors.md"]
    assert 'type "float" cannot be used to initialize an entity of type "int *"' in mixed["summary"]
    assert "expression" not in guessed["summary"]


def test_pasted_ptx_agrees_only_where_its_values_flow_as_the_compilers_do(verdicts):
    (remark,) = verdicts["pasted.md"][0]["remarks"]
    assert remark.startswith("Line 15: quoted `sub.f32 %f3, %f3, %f3`")


def test_a_part_of_a_whole_is_compiled_there(excerpts):
    part, whole = excerpts[:2]
    assert (part["status"], whole["status"], whole["assumed"]) == ("compiled", "compiled", [])
    assert part["assumed"] == ["Compiled as lines 8–10 of the listing on line 11."]


def test_statements_get_definitions_declarations_and_a_function_on_their_side(excerpts):
    assert excerpts[2]["status"] == "compiled"
    assumed = " ".join(excerpts[2]["assumed"])
    for words in ("`CHECK` and `scale` from", "a kernel and a host function", "`TILE = 32`", "`cudaEvent_t *done`"):
        assert words in assumed


def test_only_the_authors_own_error_is_a_failure(excerpts):
    guessed, headerless, misspelt = excerpts[3:]
    assert (guessed["status"], headerless["status"], misspelt["status"]) == ("fragment", "fragment", "failed")
    assert "not_installed.h" in headerless["summary"]
    assert misspelt["remarks"] == ["`resutl` is not defined. Did you mean `result`?"]
