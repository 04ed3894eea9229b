import json

import pytest
from support import CASES

import inspector

KNOWN = json.loads((CASES / "warp" / "loops.json").read_text())["kernels"]


@pytest.fixture(scope="module")
def known():
    return inspector.inspect(CASES / "warp" / "loops.cu", archs=["sm_90"])


def rows_of(inspection):
    return json.loads(inspector.to_json(inspection, views=["loops"]))["loops"]


@pytest.mark.parametrize("level", ["ptx", "sass"])
def test_each_loop_has_its_line_depth_unrolling_and_loads(known, level):
    rows = [row for row in rows_of(known) if row["level"] == level]
    for kernel in KNOWN:
        found = [
            [r["line"], r["depth"], r["unroll"], r["mix"]["global_load"]] for r in rows if r["name"] == kernel["name"]
        ]
        assert found == kernel["loops"], kernel["name"]


def test_the_key_is_worked_out_only_when_its_view_is_named(known):
    assert "loops" not in json.loads(inspector.to_json(known))
