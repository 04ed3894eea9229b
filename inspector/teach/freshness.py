"""Whether a marker's block is still true, and if not, what moved.

A block ends in a stamp that records what it was made from. The stamp explains a stale block, and never makes one.

<!-- made with nvcc 13.4.92, source 5e1c07aa, options 91b2c3d4 -->
"""

import difflib
import re
from typing import Literal

from inspector.model.record import Record
from inspector.render.words import count, join
from inspector.teach.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.document import Document
from inspector.teach.markers import Marker
from inspector.teach.orders import Order
from inspector.teach.quoting import NoLongerFailsError, Quotation, digest, quote
from inspector.teach.rewriting import block_text

State = Literal["fresh", "stale", "skipped", "error"]

_STAMP = re.compile(r"<!-- made with nvcc (?P<version>\S+), source (?P<source>\w+), options (?P<options>\w+).* -->\Z")
_LONGEST_DIFF = 24


class Verdict(Record):
    marker: Marker
    state: State
    reason: str = ""
    diff: str = ""
    quotation: Quotation | None = None  # None where there is nothing to write
    text: str = ""  # for the block, with its stamp


def judge(order: Order, document: Document, compiler: Compiler, version: str, *, may_run: bool) -> Verdict:
    marker = order.marker
    if order.needs_run and not may_run:
        return Verdict(marker, "skipped", "It runs the program, which takes --run on the command line.")
    present = block_text(document, marker)
    stamp = _STAMP.search(present)
    present = present[: stamp.start()].rstrip() if stamp else present
    options = digest([*marker.arguments.split(), *compiler.archs, *compiler.flags])

    def cause(source: str) -> str:
        if stamp is None:
            return "It has no record of what it was made from." if present else "It was never filled."
        moved = [
            *["the source changed"] * (stamp["source"] != source),
            *["the options changed"] * (stamp["options"] != options),
            *[f"the toolkit moved from nvcc {stamp['version']} to {version}"] * (stamp["version"] != version),
        ]
        sentence = join(moved) or "it was edited by hand, or filled by another release of cuinspect"
        return f"{sentence[0].upper()}{sentence[1:]}."

    try:
        quotation = quote(order, compiler, version)
    except NoLongerFailsError as error:
        return Verdict(marker, "stale", f"{error} {cause(error.source)}")
    except SOURCE_ERRORS as error:
        return Verdict(marker, "error", str(error))
    wanted = quotation.markdown
    if wanted == present:
        return Verdict(marker, "fresh", quotation=quotation)
    text = f"{wanted}\n\n<!-- made with nvcc {version}, source {quotation.source}, options {options} -->"
    return Verdict(marker, "stale", cause(quotation.source), _small_diff(present, wanted), quotation, text)


def _small_diff(present: str, wanted: str) -> str:
    lines = list(difflib.unified_diff(present.splitlines(), wanted.splitlines(), n=1, lineterm=""))[2:]
    rest = len(lines) - _LONGEST_DIFF
    return "\n".join([*lines[:_LONGEST_DIFF], f"... and {count(rest, 'more line')}"] if rest > 0 else lines)
