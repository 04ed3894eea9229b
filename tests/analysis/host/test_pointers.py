import json
from pathlib import Path

from support import CASES

import inspector
from inspector.analysis.selection import select_kernels
from inspector.render.views.findings import shown_findings

KINDS = {
    "cudaErrorIllegalAddress": ["host_pointer"],
    "cudaErrorInvalidValue": ["bad_copy"],
    "SIGSEGV": ["device_pointer_on_host"],
    "cudaSuccess": [],
}


def test_findings_are_what_an_h100_did():
    inspection = inspector.inspect(CASES / "gpu" / "pointers.cu")
    cases = json.loads((CASES / "gpu" / "pointers.json").read_text())["cases"]
    lines = {function.name: function.at.line for function in inspection.functions}
    found = {c["function"]: [f.kind for f in inspection.findings if f.at.line == lines[c["function"]]] for c in cases}
    assert found == {case["function"]: KINDS[case["result"]] for case in cases}
    assert all("HMM or ATS" in f.message for f in shown_findings(inspection) if f.kind == "host_pointer")


def test_a_device_variable_is_no_address_on_the_host_and_a_bad_copy_belongs_to_no_kernel():
    source = Path(__file__).with_name("symbols.cu")
    inspection = inspector.inspect(source)
    lines = enumerate(source.read_text().splitlines(), start=1)
    marked = [(number, line.partition("// ")[2]) for number, line in lines if "// " in line]
    assert sorted((f.at.line, f.kind) for f in inspection.findings) == [(7, "host_pointer"), (12, "bad_copy"), *marked]
    shown = shown_findings(select_kernels(inspection, ["named"]))
    assert {f.kind for f in shown} == {"bad_copy", "device_pointer_on_host"}
