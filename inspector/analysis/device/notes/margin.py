"""The notes of one function, from the annotator for its kind of code."""

from collections.abc import Iterable

from inspector.analysis.device.notes.annotator import Annotation
from inspector.analysis.device.notes.ptx import PtxAnnotator
from inspector.analysis.device.notes.sass import SassAnnotator
from inspector.ir.function import Function
from inspector.model.code import PtxFunction
from inspector.model.program import Kernel
from inspector.model.source import FixedLocal


def annotate(function: Function, kernel: Kernel | None, fixed_locals: Iterable[FixedLocal]) -> dict[int, Annotation]:
    """By position, for each instruction that can be reached."""
    annotator = PtxAnnotator if isinstance(function.routine, PtxFunction) else SassAnnotator
    return annotator(function, kernel, fixed_locals).annotate()
