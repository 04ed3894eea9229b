import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import COMMAND, NVCC, SAMPLES, cuinspect

from inspector import InspectorError, inspect
from inspector.toolchain.toolkit import find_toolkit

HELLO = SAMPLES / "01_hello.cu"
ENDLESS = '#include "pipe"\n'  # the preprocessor waits for ever on a named pipe


@pytest.fixture(scope="module")
def nvcc_alone(tmp_path_factory):
    root = tmp_path_factory.mktemp("toolkit")
    (root / "bin").mkdir()
    for entry in (*NVCC.parent.parent.iterdir(), *NVCC.parent.iterdir()):
        if entry.name not in ("bin", "nvcc", "cuobjdump", "nvdisasm"):
            (root / entry.relative_to(NVCC.parent.parent)).symlink_to(entry)
    (root / "bin" / "nvcc").write_bytes(NVCC.read_bytes())
    (root / "bin" / "nvcc").chmod(0o755)
    return root


def test_with_nvcc_alone_the_rest_is_there_and_the_gap_is_named(nvcc_alone):
    shown = cuinspect(
        "show", HELLO, "--toolkit", nvcc_alone, *(f"--view={v}" for v in ("launch", "ptx", "elf", "sass"))
    )
    doctor = cuinspect("doctor", "--toolkit", nvcc_alone)
    assert (shown.returncode, doctor.returncode) == (0, 0)
    for expected in ("__cudaPopCallConfiguration", "vprintf", ".nv.info", "No SASS"):
        assert expected in shown.stdout
    for package in ("cuda-nvdisasm", "cuda-cuobjdump"):
        assert package in shown.stderr
        assert package in doctor.stdout


def test_without_nvdisasm_machine_code_is_compared_by_its_bytes(nvcc_alone):
    def status(*more):
        return cuinspect("diff", HELLO, HELLO, "--level=sass", "--toolkit", nvcc_alone, *more).returncode

    assert (status(), status("--new-flags=-G")) == (0, 1)


def test_the_order_of_search_without_the_extra(nvcc_alone, monkeypatch):
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setenv("PATH", str(NVCC.parent))
    monkeypatch.setenv("CUDA_HOME", str(nvcc_alone))
    assert find_toolkit(NVCC.parent.parent).nvcc == NVCC
    assert find_toolkit().nvcc == nvcc_alone / "bin" / "nvcc"
    monkeypatch.delenv("CUDA_HOME")
    assert find_toolkit().nvcc == NVCC
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InspectorError, match="No CUDA toolkit found"):
        find_toolkit()


def test_another_toolkits_headers_are_refused(tmp_path):
    (tmp_path / "cuda_runtime.h").write_text('#include "cuda_runtime_api.h"\n')
    (tmp_path / "cuda_runtime_api.h").write_text("#define CUDART_VERSION  12040\n")
    with pytest.raises(InspectorError, match=r"headers of CUDA 12\.4"):
        inspect(HELLO, flags=[f"-I{tmp_path}"])


@pytest.mark.parametrize(
    ("arguments", "env", "remedy"),
    [
        (["absent.cu"], {}, "No such file"),
        ([HELLO, "-a", "sm_70"], {}, "cannot build sm_70. It builds sm_75"),
        ([HELLO, "-a", "voodoo"], {}, "nvidia-smi"),
        ([HELLO, "-k", "nobody"], {}, "Its kernels: greet"),
        ([HELLO, "--toolkit", "/nowhere"], {}, "cuda extra"),
        ([HELLO], {"PATH": "/nowhere"}, "Install g++"),
        ([HELLO, "--", "--no-such-flag"], {}, "--no-such-flag"),
        ([HELLO, "--", "-ptx"], {}, "Leave out"),
    ],
)
def test_what_stops_the_job_is_one_message_with_its_remedy(arguments, env, remedy):
    result = cuinspect("show", *arguments, env=env)
    assert (result.returncode, result.stdout) == (2, "")
    assert remedy in result.stderr
    assert len(result.stderr.splitlines()) == 1


def compilers_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(folder).encode() in (process / "cmdline").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize(("ending", "status"), [(None, 2), (signal.SIGINT, 130), (signal.SIGTERM, 130)])
def test_a_timeout_or_a_signal_leaves_no_compiler_and_no_folder(tmp_path, ending, status):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    os.mkfifo(tmp_path / "pipe")
    for name in "abc":
        (tmp_path / f"{name}.cu").write_text(ENDLESS)
    # A shell's background job ignores SIGINT, and so would the command.
    argv = ["env", "--default-signal=INT", *COMMAND, "report", ".", "-o", "out", "--timeout", "60" if ending else "2"]
    environment = {**os.environ, "TMPDIR": str(scratch)}
    with subprocess.Popen(argv, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        while ending and process.poll() is None and not compilers_in(scratch):
            time.sleep(0.05)
        if ending:
            process.send_signal(ending)
        errors = process.communicate()[1]
    assert process.returncode == status
    assert ("interrupted" if ending else "--timeout") in errors
    assert (compilers_in(scratch), list(scratch.iterdir())) == ([], [])
