"""The published peak rates of a GPU that the user named."""

import re

from inspector.model.profile import Pipe
from inspector.model.record import Record
from inspector.reference import load_table

_WORD = re.compile(r"\d+\s?gb|[a-z]*\d+(?:[gs]\b)?|[a-z]+")
_IGNORED = re.compile(r"nvidia|geforce|tesla|[rg]tx|hbm\de?|(?<=sxm)\d")
_VARIANT = re.compile(r"sxm|pcie|\d+gb")
_TENSOR_RATES: dict[Pipe, float] = {"tensor4": 4, "tensor8": 2, "tensor32": 0.5}  # relative to 16-bit inputs


class Peaks(Record):
    name: str
    bytes_per_second: float
    flops_per_second: dict[Pipe, float]  # of the units whose rate is published


def peaks_of(gpu: str) -> Peaks | None:
    """A name that fits several variants gets the fastest, so that a bound on time holds for them all."""
    typed, table = _words(gpu), load_table("peaks")["peaks"]
    for name in sorted(table, key=lambda name: -table[name]["bandwidth"]):
        if typed <= _words(name) and all(map(_VARIANT.fullmatch, _words(name) - typed)):
            rates = {pipe: rate * 1e12 for pipe, rate in table[name].items() if pipe != "bandwidth"}
            if "tensor16" in rates:
                rates |= {pipe: factor * rates["tensor16"] for pipe, factor in _TENSOR_RATES.items()}
            return Peaks(name, table[name]["bandwidth"] * 1e9, rates)
    return None


def _words(name: str) -> set[str]:
    return {word.replace(" ", "") for word in _WORD.findall(_IGNORED.sub(" ", name.lower()))}
