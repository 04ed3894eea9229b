"""Whether anything could make the sides lay out a kernel's parameters differently. Only then is a report probed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from inspector.analysis.signatures import parameter_types
from inspector.formats.scalars import scalar_named
from inspector.model.capture import Capture
from inspector.model.layouts import LayoutRisk
from inspector.model.program import Kernel
from inspector.source.outline import Outline
from inspector.source.syntax import text_of
from inspector.source.tree import iter_descendants
from inspector.source.type_closure import TypeClosure, words_in

_LAYOUT_FLAG = re.compile(
    r"(?<!\S)-(?:fshort-(?:enums|wchar)|fpack-struct(?:=\d+)?|fms-extensions|mms-bitfields|mlong-double-64)(?!\S)"
)
_PACKING = re.compile(r"^\s*#\s*pragma\s+pack\b.*", re.M)


def find_layout_risks(capture: Capture, outlines: list[Outline], kernels: Iterable[Kernel]) -> tuple[LayoutRisk, ...]:
    if capture.failed or len(outlines) < 2:
        return ()
    takers: defaultdict[str, set[str]] = defaultdict(set)
    for kernel in kernels:
        for written in filter(None, (*parameter_types(kernel), *(param.type for param in kernel.params))):
            if not is_fundamental(written):
                takers[written].add(kernel.symbol)
    everyone = frozenset().union(*takers.values())
    return (*_iter_differing(takers, outlines), *_iter_settings(capture, everyone)) if takers else ()


@lru_cache(maxsize=1024)
def is_fundamental(written: str) -> bool:
    bare = re.sub(r"\b(?:const|volatile|_*restrict_*)\b|[*&]", "", written).strip()
    return bare == "void" or scalar_named(bare) is not None


def texts_behind(written: str, outline: Outline) -> list[str]:
    """A lambda's type does not say what it captures, so every type near a device lambda stands in for that."""
    if "'lambda" not in written:
        return [written]
    holders = {d.node.function for d in outline.definitions if d.function.name is None and d.is_qualified}
    nodes = (node for holder in holders if holder for node in iter_descendants(holder))
    return [written, *sorted({text_of(node) for node in nodes if node.type == "type_identifier"})]


def _iter_differing(takers: dict[str, set[str]], outlines: list[Outline]) -> Iterator[LayoutRisk]:
    texts = {written: texts_behind(written, outlines[0]) for written in takers}
    host, *devices = [TypeClosure(outline.scopes, chain.from_iterable(texts.values())) for outline in outlines]
    differing = [n for n in host.declarations if any(device.text_of(n) != host.text_of(n) for device in devices)]
    words = {written: words_in(behind) for written, behind in texts.items()}
    for name, holders in host.holders_of(differing).items():
        symbols = (symbol for w in takers if not holders.isdisjoint(words[w]) for symbol in takers[w])
        at = host.syntax.locate(host.declarations[name][0].name.start_byte)
        yield LayoutRisk("definition", name, frozenset(symbols), at, holders)


def _iter_settings(capture: Capture, kernels: frozenset[str]) -> Iterator[LayoutRisk]:
    commands = " ".join(step.command for step in capture.steps if step.stage == "host")
    for flag in dict.fromkeys(_LAYOUT_FLAG.findall(commands)):
        yield LayoutRisk("flag", flag, kernels)
    packings = {tuple(_PACKING.findall(text or "")) for text in (p.preprocessed for p in capture.passes)}
    if packings != {tuple(_PACKING.findall(capture.host_preprocessed or ""))}:
        yield LayoutRisk("pack", "pack", kernels)
