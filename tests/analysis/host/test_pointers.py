import json

from support import CASES

import inspector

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
    assert all("HMM or ATS" in f.message for f in inspection.findings if f.kind == "host_pointer")
