"""NVIDIA's own libraries: the counts held against cuobjdump's, and the time beside cuobjdump and cubloaty.

The first run installs five wheels and cubloaty with pip, about 2.5 GB, into cuinspect's cache folder.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import CUINSPECT, Cost, print_row, run, side_by_side
from inspector.toolchain import cache
from inspector.toolchain.toolkit import find_toolkit

LIBRARIES = {
    "cuRAND 12": ("nvidia-curand-cu12==10.3.10.19", "libcurand.so.*"),
    "cuRAND 13": ("nvidia-curand==10.4.5.76", "libcurand.so.*"),
    "cuSPARSE 12": ("nvidia-cusparse-cu12==12.5.10.65", "libcusparse.so.*"),
    "cuSPARSE 13": ("nvidia-cusparse==12.9.8.2", "libcusparse.so.*"),
    "cuBLASLt": ("nvidia-cublas==13.11.0.59", "libcublasLt.so.*"),
}
TIMED = ("cuSPARSE 13", "cuBLASLt")
TIME_TARGETS = {"resources": 0.7, "fatbin": 0.2}
MEGABYTES_TARGET = 200
WHEELS, WHEEL_TARGET = ("cuRAND 13", "cuBLASLt"), 1.3
PEER = "cubloaty==0.2.0b1"


def installed(requirement: str, *options: str) -> Path:
    folder = cache.directory().with_name("libraries") / requirement.partition("==")[0]
    if not any(folder.glob("*.dist-info")):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
        subprocess.run([*pip, *options, requirement], check=True)
    return folder


def printed(*argv: str | Path) -> str:
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def our_counts(library: Path) -> tuple[int, int, int, int]:
    """From what the command prints."""
    kinds = re.findall(r"^ *[\d,]+  (cubin|PTX) ", printed(CUINSPECT, "show", library, "--view", "fatbin"), re.M)
    registers = re.findall(r"^ {4,}(\d+) ", printed(CUINSPECT, "show", library, "--view", "resources"), re.M)
    return kinds.count("cubin"), kinds.count("PTX"), len(registers), sum(map(int, registers))


def their_counts(cuobjdump: Path, library: Path) -> tuple[int, int, int, int]:
    listing = printed(cuobjdump, "-lelf", "-lptx", library)
    # Only a kernel has parameters in constant bank 0.
    registers = re.findall(r"REG:(\d+) .*CONSTANT\[0\]", printed(cuobjdump, "-res-usage", library))
    return listing.count("ELF file"), listing.count("PTX file"), len(registers), sum(map(int, registers))


def time_library(name: str, library: Path, cuobjdump: Path) -> None:
    peer = installed(PEER)
    cubloaty = ["env", f"PYTHONPATH={peer}", sys.executable, str(peer / "bin" / "cubloaty"), "-f", "json", str(library)]
    base, rival, *ours = side_by_side(
        lambda: run([cuobjdump, "-res-usage", library]),
        lambda: run(cubloaty),
        *(lambda view=view: run([CUINSPECT, "show", library, "--view", view]) for view in TIME_TARGETS),
    )

    def against_base(cost: Cost) -> str:
        return f"CPU {cost.cpu / base.cpu:.2f}, wall {cost.wall / base.wall:.2f}, {cost.megabytes:.0f} MB"

    print(f"{name}: cuobjdump -res-usage takes {base.cpu:.1f} CPU s and {base.megabytes:.0f} MB")
    print(f"{name}: cubloaty, which does more work: {against_base(rival)}")
    for (view, target), cost in zip(TIME_TARGETS.items(), ours, strict=True):
        print_row(f"{name}: --view {view}, CPU time / cuobjdump's", cost.cpu / base.cpu, target, against_base(cost))
        print_row(f"{name}: --view {view}, peak MB", cost.megabytes, MEGABYTES_TARGET)


def downloaded(requirement: str) -> Path:
    folder = cache.directory().with_name("wheels") / requirement.partition("==")[0]
    if not any(folder.glob("*.whl")):
        subprocess.run(
            [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, requirement], check=True
        )
    return next(folder.glob("*.whl"))


def time_wheel(name: str, wheel: Path) -> None:
    """Against unzipping it, and then asking about each library."""
    with tempfile.TemporaryDirectory() as folder:

        def by_hand() -> Cost:
            unzipping = run([sys.executable, "-m", "zipfile", "-e", wheel, folder])
            showing = run(*([CUINSPECT, "show", library] for library in Path(folder).rglob("*.so*")))
            return Cost(unzipping.wall + showing.wall, unzipping.cpu + showing.cpu, showing.megabytes)

        base, ours = side_by_side(by_hand, lambda: run([CUINSPECT, "show", wheel]))
    detail = f"{ours.cpu:.1f} CPU s, {ours.megabytes:.0f} MB"
    print_row(f"{name}: its wheel, CPU time / unzipping and its libraries", ours.cpu / base.cpu, WHEEL_TARGET, detail)


def main() -> None:
    cuobjdump = find_toolkit().tool("cuobjdump") or sys.exit("This benchmark needs cuobjdump.")
    paths = {name: next(installed(wheel, "--no-deps").rglob(file)) for name, (wheel, file) in LIBRARIES.items()}
    for name in TIMED:  # first, while this process is small: a child's peak memory starts at its parent's
        time_library(name, paths[name], cuobjdump)
    for name in WHEELS:
        time_wheel(name, downloaded(LIBRARIES[name][0]))
    differing = []
    for name, library in paths.items():
        ours, theirs = our_counts(library), their_counts(cuobjdump, library)
        verdict = "equal to cuobjdump's" if ours == theirs else f"DIFFERENT from cuobjdump's {theirs}"
        print(f"{name}: cubins, PTX, kernels and register sum {ours}: {verdict}", flush=True)
        differing += [name] * (ours != theirs)
    if differing:
        sys.exit(f"The counts differ for {', '.join(differing)}.")


if __name__ == "__main__":
    main()
