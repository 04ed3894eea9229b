"""Explanations of CUDA terms, special registers, directives, cubin sections, fatbin fields and calls in the stub."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Literal

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.reference import load_table
from inspector.reference.instructions import Explanation

_UNKNOWN = Explanation("Unknown: cuinspect has no entry for this.", is_known=False)


class Concept(Record):
    """A standard CUDA term, such as "bank conflict"."""

    name: str
    pattern: str  # matches the term's forms in a sentence; valid in both Python and JavaScript
    definition: str


def concepts() -> list[Concept]:
    return [Concept(**entry) for entry in load_table("concepts")["concepts"]]


@lru_cache(maxsize=1024)
def explain_register(name: str) -> Explanation:
    """`name` is like `%tid` or `SR_TID`, without `.x`."""
    table = load_table("glossary")
    key = _key_for(name, table["registers"])
    if key is None:
        return _UNKNOWN
    if not name.startswith("%"):
        return Explanation(table["registers"][key], load_table("sass")["page"])
    anchor = table["register_anchors"].get(key, key.strip("%*").replace("_", "-"))
    since = Arch(90) if "cluster" in name or name == "%aggr_smem_size" else None
    return Explanation(table["registers"][key], f"{load_table('ptx')['page']}#special-registers-{anchor}", since)


def explain_directive(name: str) -> Explanation:
    for anchor, sentences in load_table("glossary")["directives"].items():
        if name in sentences:
            since = Arch(90) if "cluster" in name else None
            return Explanation(sentences[name], f"{load_table('ptx')['page']}#{anchor}", since)
    return _UNKNOWN


def explain_name(topic: Literal["sections", "fields", "runtime"], name: str) -> tuple[str, Explanation]:
    """The matching entry's key, such as `.text.*` for any code section, and its explanation."""
    sentences = load_table("glossary")[topic]
    key = _key_for(name, sentences)
    return (key, Explanation(sentences[key])) if key else (name, _UNKNOWN)


def bank_layout(param_base: int | None) -> dict[str, int]:
    """The offsets of what the driver puts in constant bank 0, for a kernel whose parameters start at `param_base`."""
    return dict(load_table("glossary")["bank"].get(f"{param_base or 0:#x}", {}))


@cache
def bank_names(param_base: int | None) -> dict[int, str]:
    """Names the values in constant bank 0 by offset, for a kernel whose parameters start at `param_base`."""
    layout = bank_layout(param_base)
    if not layout:
        return {}
    names = {layout[name] + 4 * i: f"{name}.{axis}" for name in ("blockDim", "gridDim") for i, axis in enumerate("xyz")}
    return names | {layout["stack"]: "stack pointer", layout.get("descriptor", -1): "memory descriptor"}


def _key_for(name: str, sentences: dict[str, str]) -> str | None:
    return name if name in sentences else next((key for key in sentences if fnmatchcase(name, key)), None)
