"""Which CUDA release goes with a PTX version, a GPU or a driver."""

import re
from functools import cache

from inspector.errors import InputError
from inspector.model.architecture import Arch
from inspector.model.loading import Version
from inspector.reference import load_table

_FIRST_BRANCH = 100  # a major number this high is a driver version, not a CUDA version
_OLDEST_LISTED = 60


def version_of(text: str) -> Version:
    major, minor = [*re.findall(r"\d{1,9}", text), "0", "0"][:2]
    return Version(int(major), int(minor))


def newest_release() -> Version:
    return version_of(load_table("releases")["releases"][-1]["cuda"])


@cache
def first_release_for_ptx(version: str) -> Version | None:
    """None if the version is newer than the table."""
    rows = load_table("releases")["releases"]
    return next((version_of(row["cuda"]) for row in rows if version_of(row["ptx"]) >= version_of(version)), None)


@cache
def first_release_for_gpu(gpu: Arch) -> Version | None:
    rows = load_table("releases")["releases"]
    return next((version_of(row["cuda"]) for row in rows if gpu.number in row.get("gpus", ())), None)


def present_number(arch: Arch) -> int:
    return int(load_table("releases")["renamed"].get(str(arch.number), arch.number))


@cache
def first_release_to_share(cubin: Arch, gpu: Arch) -> Version | None:
    """The first release in which a cubin also runs on another GPU of its major version. None if there is none."""
    table = load_table("releases")
    numbers = (cubin.number, gpu.number) if cubin.number != gpu.number else ()
    if any(number in table["always_apart"] for number in numbers):
        return None
    return max((version_of(table["apart_until"].get(str(number), "0")) for number in numbers), default=Version(0, 0))


def known_gpus() -> set[Arch]:
    """The GPUs to list when the user names none."""
    table = load_table("releases")
    numbers = {number for row in table["releases"] for number in row.get("gpus", ())}
    numbers |= set(map(int, load_table("gpus")["products"]))
    numbers -= {*table["always_apart"], *map(int, table["renamed"])}
    return {Arch(number) for number in numbers if number >= _OLDEST_LISTED}


def parse_driver(text: str) -> Version:
    """The CUDA version that nvidia-smi prints, or the driver's own number beside it."""
    if re.fullmatch(r"(?:cuda\s*|[rv])?\d{1,3}(?:\.\d{1,3}){0,2}", text.strip(), re.I | re.A):
        version, rows = version_of(text), load_table("releases")["releases"]
        if version.major < _FIRST_BRANCH:
            return version
        if rows[0]["branch"] <= version.major <= rows[-1]["branch"]:
            return max(version_of(row["cuda"]) for row in rows if row["branch"] <= version.major)
    raise InputError(f"--driver {text!r} is not known. Give the CUDA version that nvidia-smi prints, such as 12.4.")
