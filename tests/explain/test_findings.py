import json
import re
from pathlib import Path

import pytest
from support import SAMPLES, cuinspect

import inspector

MARKED = Path(__file__).with_name("findings.cu")
ARCHS = ("-a", "80,100")


def test_the_marked_lines_and_no_others_get_findings():
    findings = json.loads(cuinspect("show", MARKED, *ARCHS, "--json").stdout)["findings"]
    lines = enumerate(MARKED.read_text().splitlines(), start=1)
    expected = [(number, mark[1]) for number, line in lines if (mark := re.search(r"  // (\w+)$", line))]
    assert sorted((finding["line"], finding["kind"]) for finding in findings) == expected
    assert findings[0]["kind"] == "launch_fails"


def test_the_summary_gives_line_evidence_and_advice():
    output = cuinspect("show", MARKED, *ARCHS).stdout
    assert re.search(r"findings.cu:9: The literal 0.3 .* fma.rn.f64.* Write 0.3f", output)
    assert re.search(r"findings.cu:48: step is narrowed from double to float .* Parameter factor", output)


def test_choosing_a_kernel_leaves_out_the_findings_of_the_others():
    findings = json.loads(cuinspect("show", MARKED, *ARCHS, "-k", "histogram", "--json").stdout)["findings"]
    assert [finding["kind"] for finding in findings] == ["local_array"]


@pytest.mark.parametrize("sample", ["03_vector_add.cu", "14_variables.cu", "15_dynamic_parallelism.cu"])
def test_clean_code_gets_none(sample):
    assert inspector.inspect(SAMPLES / sample).findings == ()
