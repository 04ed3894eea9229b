"""The cases in cases/split, whose answers are model-labelled and were checked against three toolkits."""

import json

import pytest
from support import CASES

import inspector


@pytest.mark.parametrize("source", sorted((CASES / "split").glob("*.cu")), ids=lambda path: path.stem)
def test_functions_kernels_and_launches_are_exactly_right(source):
    expected = json.loads(source.with_suffix(".json").read_text())
    result = inspector.inspect(source, archs=["sm_80"], flags=expected["flags"])
    found = json.loads(inspector.to_json(result))

    def rows(items, *keys):
        return sorted(tuple(item[key] for key in keys) for item in items)

    named = [function for function in found["functions"] if function["name"]]
    assert rows(named, "name", "line", "space") == rows(expected["functions"], "name", "line", "space")
    assert rows(found["launches"], "line", "kernel") == rows(expected["launches"], "line", "kernel")
    assert [image["kind"] for image in found["images"]] == ["cubin", "ptx"]
    for image in found["images"]:
        kernels = [{**k, "params": [[p["offset"], p["size"]] for p in k["params"]]} for k in image["kernels"]]
        assert rows(kernels, "name", "params") == rows(expected["kernels"], "name", "params")
        assert {k["symbol"] for k in expected["kernels"]} - {None} <= {k["symbol"] for k in kernels}
    assert sorted(stub.symbol for stub in result.host.stubs) == sorted(kernel.symbol for kernel in result.kernels)
    assert all(kernel.at and all(param.name for param in kernel.params) for kernel in result.kernels)
    assert all(launch.is_resolved for launch in result.launches)
    assert result.notes == ()
