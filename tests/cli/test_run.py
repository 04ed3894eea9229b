"""cuinspect run, as a process."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from support import COMMAND, ROOT, cuinspect

PROGRAMS = ROOT / "tests" / "runtime"
SIZED_BY_ARGUMENT = """#include <cstdio>
#include <cstdlib>
__global__ void fill(float *p, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) p[i] = 1;
}
int main(int, char **argv) {
    int n = atoi(argv[1]);
    float *p;
    cudaMalloc(&p, n * sizeof(float));
    fill<<<(n + 127) / 128, 128>>>(p, n);
    printf("filled %d", n);
    return cudaDeviceSynchronize();
}
"""
SUBMISSION = """#include <cstdio>
__global__ void square(int *x) { *x *= *x; }
int main() {
    int *x;
    cudaMallocManaged(&x, sizeof(int));
    scanf("%d", x);
    square<<<1, 1>>>(x); WAIT;
    printf("%d\\n", *x);
}
"""


def command(name, *words):
    return [*COMMAND, "run", PROGRAMS / name, "-a", "sm_90", *words]


def test_arguments_input_and_both_output_streams_pass_through():
    result = subprocess.run(
        command("features.cu", "--arg=-é x"), input="7", capture_output=True, text=True, check=False
    )
    assert result.returncode == 0
    assert result.stdout.endswith("printf 25.0\nno error\n")
    assert result.stderr.startswith("-é x 7\n")


def test_the_exit_status_tells_a_finding_from_a_program_that_cannot_be_simulated():
    found, stopped = (
        cuinspect(*command("mistakes.cu", "--json", "--arg", name)[3:]) for name in ("big_block", "graph")
    )
    run = json.loads(found.stdout)
    assert (found.returncode, run["status"], run["findings"][0]["kind"]) == (1, 0, "launch_fails")
    (launch,) = run["launches"]
    assert (launch["kernel"], launch["block"], launch["error"]) == ("fill", [2048, 1, 1], "cudaErrorInvalidValue")
    assert [(each["name"], each["type"]) for each in launch["arguments"]] == [("p", "int*"), ("value", "int")]
    run = json.loads(stopped.stdout)
    assert (stopped.returncode, run["status"], run["unsupported"]) == (2, None, "cudaGraphCreate")


def test_output_arrives_while_the_program_runs_and_ctrl_c_leaves_no_process():
    with subprocess.Popen(command("mistakes.cu", "--arg", "endless_host"), stdout=subprocess.PIPE) as process:
        program = int(process.stdout.readline())
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert not Path(f"/proc/{program}").exists()


def test_the_report_of_a_run_has_the_real_launch_and_assumes_nothing(tmp_path, open_page):
    (tmp_path / "k.cu").write_text(SIZED_BY_ARGUMENT)
    assert cuinspect("run", "k.cu", "--arg", "777", "-o", "k.html", cwd=tmp_path).returncode == 0
    page = open_page((tmp_path / "k.html").read_text())
    cards = page.locator("#launch .card:visible").all_inner_texts()
    assert ["777" in card for card in cards] == [True, True, False, True]
    assert "<<<7, 128>>>" in cards[2]
    assert "filled 777" in page.text_content("#output")
    assert "3,108 bytes" in page.text_content("#timeline")
    assert "Assumed" not in page.text_content("main")


def test_the_manuals_grading_script_grades(tmp_path):
    (tmp_path / "submissions").mkdir()
    for name, wait in {"ada": "cudaDeviceSynchronize()", "bob": "", "cy": "oops"}.items():
        (tmp_path / "submissions" / f"{name}.cu").write_text(SUBMISSION.replace("WAIT", wait))
    (script,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs" / "running.md").read_text())
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={**os.environ, "PATH": path}, check=True)
    assert list(csv.reader((tmp_path / "grades.csv").read_text().splitlines())) == [
        ["ada", "pass", ""],
        ["bob", "fail", "missing_sync on line 8"],
        ["cy", "error", 'identifier "oops" is undefined'],
    ]
